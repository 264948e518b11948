#pragma once

#include <memory>

#include "engine/rows/step_rows.hpp"
#include "engine/scoring/score_job.hpp"

namespace tapewarp {

/// Such a device runs `Schedule::own_maps` as it scores, and so never stores those positions. Any other comes
/// with a function `add_scores(device, job, scratch)`.
template <class Device>
concept ProgramScores = requires(typename Device::Program program, Device device, ScoreJob job) {
  program.add_scores(device, job);
};

/// Scores a sweep's positions where they were computed, since they are too many to copy back.
class Scorer {
 public:
  Scorer(Memory& memory, const Frame& frame, const Schedule& schedule)
      : scoring_(frame.scoring.value_or(Scoring{})),
        price_(schedule.column_of[frame.values.front().node]),
        positions_(static_cast<std::uint32_t>(frame.values.size() - 1)),
        price_offset_(schedule.held_offset),
        has_market_row_(frame.has_market_row) {
    std::vector<ColumnId> columns;
    for (std::size_t i = 1; i < frame.values.size(); ++i)
      columns.push_back(schedule.column_of[frame.values[i].node]);
    columns_.assign(memory, columns);
    scores_.reserve_exactly(memory, positions_);
    steps_.reserve_exactly(memory, 1);
  }

  template <class Device>
  void score(Device& device, typename Device::Program& program, const FrameView& view, SymbolId market) {
    market_ = has_market_row_ ? market : no_symbol;
    const StepRows steps = lister_.list(device, view.rows, market_);
    const StepKind* kinds = count_steps(device, view.rows, steps);
    const double* moves = find_moves(device, view);
    const std::size_t held_offset = price_offset_ + sizeof(double);
    const ScoreJob job{view,           steps,      kinds,       moves,        columns_.data(),
                       scores_.data(), positions_, held_offset, scoring_.cost};
    if constexpr (ProgramScores<Device>) {
      program.add_scores(device, job);
    } else {
      add_scores(device, job, scratch_);
    }
  }

  /// A step counts if a symbol has a row in it: the market has one where nobody traded, too.
  template <class Device>
  const StepKind* count_steps(Device& device, const Rows& rows, const StepRows& steps) {
    StepKind* kinds = kinds_.reserve(device, rows.steps);
    const Nanos split = scoring_.split;
    device.for_each(
        rows.steps, TAPEWARP_BODY(std::uint32_t step) {
          const std::uint32_t first = steps.begin(step);
          const std::uint32_t count = steps.end(step, rows) - first;
          if (count == 0 || (count == 1 && rows.symbol[steps.row(first)] == steps.market)) {
            kinds[step] = StepKind::empty;
          } else if (split == never) {
            kinds[step] = StepKind::unsplit;
          } else {
            kinds[step] = rows.step_time[step] > split ? StepKind::after : StepKind::before;
          }
        });
    ScoredSteps* counted = steps_.data();
    device.for_each(
        1, TAPEWARP_BODY(std::uint32_t) {
          Sampler sampler = counted->sampler;
          std::uint64_t after_split = counted->after_split;
          for (std::uint32_t step = 0; step < rows.steps; ++step) {
            if (kinds[step] == StepKind::empty) continue;
            const Nanos time = rows.step_time[step];
            if (sampler.seen == 0) counted->first = time;
            counted->last = time;
            after_split += kinds[step] == StepKind::after ? 1 : 0;
            sampler.add(counted->times, time);
          }
          counted->sampler = sampler;
          counted->after_split = after_split;
        });
    return kinds;
  }

  /// A symbol's price starts as 0, so its first move is undefined, and counts as none.
  template <class Device>
  const double* find_moves(Device& device, const FrameView& view) {
    double* moves = moves_.reserve(device, view.rows.count);
    const double* price = view.column(price_);
    const std::size_t offset = price_offset_;
    device.for_each(
        view.rows.count, TAPEWARP_BODY(std::uint32_t row) {
          const SymbolId symbol = view.rows.symbol[row];
          const bool goes_on = row > 0 && view.rows.symbol[row - 1] == symbol;
          const double move =
              price[row] / (goes_on ? price[row - 1] : *view.state_at<double>(symbol, offset)) - 1;
          moves[row] = ops::is_defined(move) ? move : 0;
        });
    device.for_each(
        view.rows.segments, TAPEWARP_BODY(std::uint32_t segment) {
          const std::uint32_t last = view.rows.first[segment + 1] - 1;
          *view.state_at<double>(view.rows.symbol[last], offset) = price[last];
        });
    return moves;
  }

  /// `view` lends the state of `symbols`.
  template <class Device>
  std::shared_ptr<const Scores> read(Device& device, const FrameView& view, std::uint32_t symbols) {
    const SymbolId market = market_;
    Array<std::uint32_t> stepped;
    sum_offsets(
        device, stepped.reserve(device, symbols + 1), symbols,
        TAPEWARP_BODY(SymbolId symbol)->std::uint32_t { return symbol != market && view.steps(symbol) > 0; });
    const auto scores = std::make_shared<Scores>();
    scores->symbols = device.read(stepped.data() + symbols);
    scores->positions.resize(positions_);
    device.download(&scores->steps, steps_.data(), sizeof(ScoredSteps));
    device.download(scores->positions.data(), scores_.data(), positions_ * sizeof(Score));
    return scores;
  }

 private:
  Scoring scoring_;
  ColumnId price_;
  std::uint32_t positions_;
  std::size_t price_offset_;
  bool has_market_row_;
  SymbolId market_ = no_symbol;
  StepLister lister_;
  Array<ColumnId> columns_;
  Array<StepKind> kinds_;
  Array<double> moves_;
  Array<double> scratch_;
  Array<Score, Place::state> scores_;
  Array<ScoredSteps, Place::state> steps_;
};

}  // namespace tapewarp
