#pragma once

#include "engine/frame_view.hpp"
#include "engine/scoring/scores.hpp"

namespace tapewarp {

enum class StepKind : std::uint8_t { empty, unsplit, before, after };

/// One batch of a scored frame, and the arithmetic that each device's `add_scores` loops over.
struct ScoreJob {
  FrameView view;
  StepRows steps;
  const StepKind* kinds;  ///< by step
  const double* moves;    ///< by row: the price's return since the symbol's last step
  const ColumnId* columns;
  Score* scores;
  std::uint32_t positions;
  std::size_t held_offset;
  double cost;

  /// By position: what the symbol held as this batch began, until `add_scores` brings it up to date.
  TAPEWARP_SHARED double* held(SymbolId symbol) const { return view.state_at<double>(symbol, held_offset); }

  TAPEWARP_SHARED static double or_flat(double position) { return ops::is_defined(position) ? position : 0; }

  /// Adds one row to the sums of its step.
  TAPEWARP_SHARED static void add_row(double before, double now, double move, double& gross, double& traded,
                                      double& trades) {
    before = or_flat(before);
    now = or_flat(now);
    gross += before * move;
    traded += std::fabs(now - before);
    trades += now != before ? 1.0 : 0.0;
  }

  /// Takes the steps in [first, end) into one position's score.
  template <class SumsAt>
  TAPEWARP_SHARED void add_steps(std::uint32_t position, std::uint32_t first, std::uint32_t end,
                                 const SumsAt& sums_at) const {
    Score& score = scores[position];
    Tally whole = score.whole;
    Tally before = score.before;
    Tally after = score.after;
    Sampler sampler = score.sampler;
    for (std::uint32_t step = first; step < end; ++step) {
      const StepKind kind = kinds[step];
      const StepSums sums = sums_at(step);
      if (kind == StepKind::empty) continue;
      whole.add(sums, cost);
      if (kind == StepKind::before) before.add(sums, cost);
      if (kind == StepKind::after) after.add(sums, cost);
      sampler.add(score.equity, whole.total);
    }
    score.whole = whole;
    score.before = before;
    score.after = after;
    score.sampler = sampler;
  }
};

}  // namespace tapewarp
