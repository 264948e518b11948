#include "runtime/rows_from.hpp"

#include <algorithm>

#include "replay/read_buffer.hpp"
#include "runtime/pipeline/signal_count.hpp"

namespace tapewarp {
namespace {

class PausingSource final : public EventSource {
 public:
  PausingSource(std::unique_ptr<EventSource> source, Nanos time, bool& has_reached)
      : source_(std::move(source)), time_(time), has_reached_(has_reached) {}

  std::size_t read(EventSpan out) override {
    if (has_reached_) return rest_.count > 0 ? move_rows(rest_, out) : source_->read(out);
    if (rest_.count == 0) {
      const EventSpan events = out.first(source_->read(out));
      const Nanos* const times = events.time();
      const std::size_t early =
          std::find_if(times, times + events.count, [&](Nanos time) { return time >= time_; }) - times;
      if (early == events.count) return early;
      held_ = EventBuffer(events.count - early);
      rest_ = held_.span();
      rest_.copy(events.from(early));
      if (early > 0) return early;
    }
    has_reached_ = true;
    return 0;
  }

  ClockRules clock_rules() const override { return source_->clock_rules(); }
  void let_go(IdleSymbols& idle) override {
    idle.keep(rest_);
    source_->let_go(idle);
  }

 private:
  std::unique_ptr<EventSource> source_;
  Nanos time_;
  bool& has_reached_;
  EventBuffer held_{0};
  EventSpan rest_;
};

/// A copy of some of a frame's rows.
class ChosenRows {
 public:
  FrameRows choose(const Frame& frame, FrameRows rows, Nanos from) {
    std::vector<std::size_t> chosen;
    for (std::size_t row = 0; row < rows.count; ++row) {
      if (rows.time[row] >= from) chosen.push_back(row);
    }
    const auto copy = [&]<class Cell>(const Cell*& cells, std::size_t columns, std::vector<Cell>& kept) {
      for (std::size_t column = 0; cells != nullptr && column < columns; ++column) {
        for (const std::size_t row : chosen) kept.push_back(cells[column * rows.count + row]);
      }
      cells = kept.data();
    };
    copy(rows.event, 1, event_);
    copy(rows.time, 1, time_);
    copy(rows.symbol, 1, symbol_);
    copy(rows.step, 1, step_);
    copy(rows.price, frame.signals.empty() ? 0 : 1, price_);
    copy(rows.values, frame.values.size(), values_);
    copy(rows.signals, (frame.signals.size() + 63) / 64, signals_);
    rows.count = chosen.size();
    return rows;
  }

 private:
  std::vector<std::uint32_t> event_;
  std::vector<Nanos> time_;
  std::vector<SymbolId> symbol_;
  std::vector<std::uint64_t> step_;
  std::vector<double> price_;
  std::vector<double> values_;
  std::vector<std::uint64_t> signals_;
};

}  // namespace

std::unique_ptr<EventSource> pause_at(std::unique_ptr<EventSource> source, Nanos time, bool& has_reached) {
  return std::make_unique<PausingSource>(std::move(source), time, has_reached);
}

void RowsFrom::write(const Results& results) {
  Results passed = results;
  std::vector<ChosenRows> copies(results.size());
  for (FrameId id = 0; id < results.size(); ++id) {
    const FrameRows& rows = results[id];
    if (std::any_of(rows.time, rows.time + rows.count, [&](Nanos time) { return time < from_; }))
      passed[id] = copies[id].choose(plan_->frames[id], rows, from_);
  }
  signals_ += count_signals(*plan_, passed);
  sink_.write(passed);
}

}  // namespace tapewarp
