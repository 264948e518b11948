// A thread takes a few positions down their columns, symbol by symbol, and adds each row to its step's sums.
#include "cpu/scoring.hpp"

#include <algorithm>
#include <functional>

#include "cpu/device.hpp"
#include "cpu/instruction_set.hpp"
#include "engine/score_job.hpp"

namespace tapewarp::cpu {
namespace {

/// What a symbol holds of these fills a cache line.
constexpr std::uint32_t positions_per_group = 8;
constexpr std::size_t sums_per_step = sizeof(StepSums) / sizeof(double);

/// `step_of(i)` is the step of the segment's row `i`.
template <class StepOf>
void add_segment(double held, const double* __restrict position, const double* __restrict moves,
                 std::size_t count, StepOf step_of, double* __restrict gross, double* __restrict traded,
                 double* __restrict trades) {
  const auto add = [&](double before, std::size_t i) {
    const std::size_t step = step_of(i);
    ScoreJob::add_row(before, position[i], moves[i], gross[step], traded[step], trades[step]);
  };
  add(held, 0);
  for (std::size_t i = 1; i < count; ++i) add(position[i - 1], i);
}

void score_positions(const ScoreJob& job, std::uint32_t first, std::uint32_t end, double* sums) {
  const Rows& rows = job.view.rows;
  const std::size_t steps = rows.steps;
  const auto sums_of = [&](std::uint32_t position) {
    return sums + (position - first) * sums_per_step * steps;
  };
  std::fill(sums, sums_of(end), 0.0);

  for (std::uint32_t segment = 0; segment < rows.segments; ++segment) {
    const std::uint32_t row = rows.first[segment];
    const std::uint32_t count = rows.first[segment + 1] - row;
    if (rows.symbol[row] == job.steps.market) continue;
    double* held = job.held(rows.symbol[row]);
    const std::uint32_t* step = rows.step + row;
    const std::size_t first_step = step[0];
    const bool misses_none = step[count - 1] - first_step == count - 1;
    for (std::uint32_t position = first; position < end; ++position) {
      const double* column = job.view.column(job.columns[position]) + row;
      double* own = sums_of(position);
      const auto add = [&](auto step_of) {
        add_segment(held[position], column, job.moves + row, count, step_of, own, own + steps,
                    own + 2 * steps);
      };
      // The first vectorises.
      misses_none ? add([first_step](std::size_t i) { return first_step + i; })
                  : add([step](std::size_t i) { return step[i]; });
      held[position] = column[count - 1];
    }
  }

  for (std::uint32_t position = first; position < end; ++position) {
    const double* own = sums_of(position);
    job.add_steps(position, 0, rows.steps, [&](std::uint32_t step) {
      return StepSums{own[step], own[steps + step], own[2 * steps + step]};
    });
  }
}

}  // namespace

void add_scores(Device& device, const ScoreJob& job, Array<double>& scratch) {
  // Threads stay a page apart in their sums, and far apart in what a symbol holds: neighbours would take the
  // same cache lines from one another at every symbol.
  constexpr std::size_t page = 4096 / sizeof(double);
  const std::size_t per_thread = positions_per_group * sums_per_step * job.view.rows.steps + page;
  double* sums = scratch.reserve(device, per_thread * device.pool().size());
  const std::uint32_t groups = (job.positions + positions_per_group - 1) / positions_per_group;
  const std::uint32_t shares = std::min(groups, 2 * device.pool().size());
  const auto run_share = [&](std::size_t share, unsigned thread) {
    run_tuned([&] {
      for (std::size_t group = groups * share / shares; group < groups * (share + 1) / shares; ++group) {
        const auto first = static_cast<std::uint32_t>(group * positions_per_group);
        score_positions(job, first, std::min(first + positions_per_group, job.positions),
                        sums + thread * per_thread);
      }
    });
  };
  device.pool().run(shares, std::cref(run_share));
}

}  // namespace tapewarp::cpu
