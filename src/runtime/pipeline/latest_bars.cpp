#include "runtime/pipeline/latest_bars.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/limits.hpp"
#include "core/packed_bytes.hpp"

namespace tapewarp {
namespace {

/// Calls `use` with each cell of a bar but those whose numbers last for one run only.
template <class MaybeConstEvent, class Use>
void for_each_saved_cell(MaybeConstEvent& bar, const Use& use) {
  EventColumns::for_each([&]<class C>(C, std::size_t number) {
    const bool is_known = number == column_number<&Event::symbol> ||
                          number == column_number<&Event::source> || number == column_number<&Event::kind>;
    if ((C::kinds & kind_set(EventKind::bar)) != 0 && !is_known) use(bar.*C::member);
  });
}

}  // namespace

LatestBars::LatestBars(const Plan& plan, const PipelineOptions& options, SymbolTable& symbols,
                       BarClock& clock, PipelineCounts& counts)
    : symbols_(symbols),
      clock_(clock),
      counts_(counts),
      warn_(options.warn),
      grace_(options.grace),
      is_on_(options.is_pushed || options.late.max_wait > 0),
      steps_at_once_(std::ranges::any_of(plan.frames, [](const Frame& frame) {
        return frame.events == EventGroup::trades && frame.cadence != Cadence::time;
      })) {}

LatestBars::Read LatestBars::read(EventSource& source, const EventSpan& out, bool lets_go) {
  if (ready_.empty() && !source_has_ended_) {
    const EventSpan events = out.first(source.read(out));
    source_has_ended_ = events.count == 0;
    if (source_has_ended_ && lets_go) release_due(never);
    if (!source_has_ended_ && can_pass(events)) return {events.count};
    for (std::size_t i = 0; i < events.count; ++i) take({events, i});
  }
  if (ready_.empty()) return {0, std::exchange(source_has_ended_, false)};
  const std::size_t count = std::min(ready_.size(), out.count);
  for (std::size_t i = 0; i < count; ++i, ready_.pop_front()) ready_.front().write(out, i);
  return {count};
}

bool LatestBars::can_pass(const EventSpan& events) const {
  if (is_on_ && events.column<&Event::close>() != nullptr && (events.kinds() & kind_set(EventKind::bar)) != 0)
    return false;
  for (std::size_t i = 0; has_waiting() && i < events.count; ++i) {
    const SymbolId symbol = events.symbol()[i];
    if (reach_of(events.kind(i), events.time()[i]) >= due_) return false;
    if (events.kind(i) != EventKind::clock && symbol < latest_.size() && latest_[symbol].waiting)
      return false;
  }
  return true;
}

void LatestBars::take(HeldEvent event) {
  if (const Nanos reach = reach_of(event.kind, event.time); reach >= due_) release_due(reach);
  if (event.kind == EventKind::bar) return take_bar(std::move(event));
  if (event.kind != EventKind::clock) release(event.symbol);
  ready_.push_back(std::move(event));
}

void LatestBars::take_bar(HeldEvent bar) {
  if (bar.symbol >= latest_.size()) latest_.resize(bar.symbol + 1);
  Latest& latest = latest_[bar.symbol];
  // The first bars of a stream have no period, and count at their stamps. So do the first after a restart.
  if (bar.period == 0 && latest.period != 0) {
    if (bar.time < latest.start) return drop_repeat(bar);
    if (bar.time == latest.start || bar.time == latest.time) {
      bar.time = latest.time;
      bar.period = latest.period;
      bar.start = latest.start;
    }
  }
  const bool is_alike =
      bar.period == 0 ? bar.start == bar.time : bar.period == latest.period || latest.period == 0;
  const bool has_same_end = bar.time == latest.time && (bar.period == 0 || bar.period >= day ||
                                                        latest.period == 0 || bar.start == latest.start);
  const bool is_repeat = is_alike && (has_same_end || (latest.period == 0 && bar.start == latest.time));
  if (is_repeat ? !latest.waiting : is_alike && bar.time < latest.time) return drop_repeat(bar);

  if (is_repeat) {
    ++counts_.replaced;
  } else {
    release(bar.symbol);
  }
  latest.time = bar.time;
  latest.period = bar.period;
  latest.start = bar.start;
  if (steps_at_once_) return ready_.push_back(std::move(bar));
  if (std::exchange(closed_by_, {bar.time, bar.watermark}) != std::pair(bar.time, bar.watermark)) {
    // This closes what the bar would have closed, and goes no further than the clock.
    Event closer = skipped_event(bar.time, bar.symbol);
    closer.watermark = bar.watermark;
    ready_.emplace_back(closer);
  }
  keep(std::move(bar));
}

void LatestBars::drop_repeat(const Event& bar) {
  ++counts_.late;
  if (std::exchange(has_warned_, true)) return;
  warn_(fmt::format(
      "the bar of {} at {} came after a later one, or came again once a frame had stepped on it. Such a bar "
      "counts as late, and changes nothing",
      symbols_.name(bar.symbol), format_time(bar.period != 0 ? bar.start : bar.time)));
}

void LatestBars::keep(HeldEvent bar) {
  Latest& latest = latest_[bar.symbol];
  latest.due = steps_at_once_ ? -never : clock_.in_time_until(bar.time);
  latest.waiting = std::move(bar);
  due_ = std::min(due_, latest.due);
}

void LatestBars::release(SymbolId symbol) {
  if (symbol >= latest_.size()) return;
  if (std::optional<HeldEvent> bar = std::exchange(latest_[symbol].waiting, std::nullopt))
    ready_.push_back(std::move(*bar));
}

void LatestBars::release_due(Nanos reach) {
  const std::size_t first = ready_.size();
  due_ = never;
  for (SymbolId symbol = 0; symbol < latest_.size(); ++symbol) {
    if (latest_[symbol].due <= reach) release(symbol);
    if (latest_[symbol].waiting) due_ = std::min(due_, latest_[symbol].due);
  }
  // Symbols may have other numbers in a replay.
  std::ranges::sort(ready_.begin() + first, ready_.end(), {},
                    [&](const HeldEvent& bar) { return std::pair(bar.time, symbols_.name(bar.symbol)); });
}

void LatestBars::forget(std::span<const SymbolId> symbols) {
  for (const SymbolId symbol : symbols) {
    if (symbol < latest_.size()) latest_[symbol] = {};
  }
}

std::string LatestBars::save() const {
  std::string out;
  for (SymbolId symbol = 0; symbol < latest_.size(); ++symbol) {
    const Latest& latest = latest_[symbol];
    if (latest.time == -never) continue;
    put_text(out, symbols_.name(symbol));
    for (const Nanos number : {latest.time, latest.period, latest.start}) put_array(out, &number, 1);
    put_number(out, latest.waiting ? 1 : 0);
    if (!latest.waiting) continue;
    const HeldEvent& bar = *latest.waiting;
    for_each_saved_cell(bar, [&](const auto& cell) { put_array(out, &cell, 1); });
    put_number(out, bar.further.size());
    put_array(out, bar.further.data(), bar.further.size());
  }
  return out;
}

void LatestBars::restore(std::string_view saved) {
  for (PackedReader in(saved, "the saved state of ready-made bars"); !in.done();) {
    const SymbolId symbol = symbols_.intern(in.text());
    if (symbol >= latest_.size()) latest_.resize(symbol + 1);
    Latest& latest = latest_[symbol];
    for (Nanos* number : {&latest.time, &latest.period, &latest.start}) in.array(number, 1);
    if (in.number() == 0) continue;
    HeldEvent bar(Event{.symbol = symbol, .kind = EventKind::bar});
    for_each_saved_cell(bar, [&](auto& cell) { in.array(&cell, 1); });
    bar.further.resize(in.count());
    in.array(bar.further.data(), bar.further.size());
    if (bar.time < min_time || bar.time >= max_time || !std::isfinite(bar.close) ||
        bar.further.size() > max_further_columns)
      in.fail();
    keep(std::move(bar));
  }
}

}  // namespace tapewarp
