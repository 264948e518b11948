// A thread takes a few positions down their columns side by side, and adds each row to its step's sums.
#include "cpu/scoring.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "cpu/device.hpp"
#include "cpu/instruction_set.hpp"
#include "engine/scoring/score_job.hpp"

namespace tapewarp::cpu {
namespace {

/// What a symbol holds of these fills a cache line.
constexpr std::uint32_t positions_per_group = 8;
constexpr std::size_t sums_per_step = sizeof(StepSums) / sizeof(double);

/// What a symbol holds lies far from the last one's, so it is asked for this many segments early.
constexpr std::uint32_t segments_ahead = 4;

using Lanes = std::array<double, positions_per_group>;

/// The sums of one step, for each position of a group.
struct GroupSums {
  Lanes gross;
  Lanes traded;
  Lanes trades;
};

void add_group_row(const Lanes& before, const Lanes& now, double move, GroupSums& __restrict sums) {
#pragma GCC unroll 1
  for (std::size_t i = 0; i < positions_per_group; ++i)
    ScoreJob::add_row(before[i], now[i], move, sums.gross[i], sums.traded[i], sums.trades[i]);
}

void score_positions(const ScoreJob& job, std::uint32_t first, std::uint32_t end, GroupSums* sums) {
  const Rows rows = job.view.rows;
  std::fill_n(sums, rows.steps, GroupSums{});
  // A group that is not full repeats its last position.
  std::array<const double*, positions_per_group> columns{};
  for (std::uint32_t i = 0; i < positions_per_group; ++i)
    columns[i] = job.view.column(job.columns[std::min(first + i, end - 1)]);

  for (std::uint32_t segment = 0; segment < rows.segments; ++segment) {
    const double* later =
        job.held(rows.symbol[rows.first[std::min(segment + segments_ahead, rows.segments - 1)]]);
    __builtin_prefetch(later + first, 1);
    __builtin_prefetch(later + end - 1, 1);
    const SymbolId symbol = rows.symbol[rows.first[segment]];
    if (symbol == job.steps.market) continue;
    double* held = job.held(symbol) + first;
    const auto copy_held = [&](const double* from, double* to) {
      // A constant length needs no call.
      end - first == positions_per_group ? std::copy_n(from, positions_per_group, to)
                                         : std::copy_n(from, end - first, to);
    };
    Lanes before{};
    copy_held(held, before.data());
    for (std::uint32_t row = rows.first[segment]; row < rows.first[segment + 1]; ++row) {
      Lanes now{};
      for (std::size_t i = 0; i < positions_per_group; ++i) now[i] = columns[i][row];
      add_group_row(before, now, job.moves[row], sums[rows.step[row]]);
      before = now;
    }
    copy_held(before.data(), held);
  }

  for (std::uint32_t i = 0; i < end - first; ++i) {
    job.add_steps(first + i, 0, rows.steps, [&](std::uint32_t step) {
      return StepSums{sums[step].gross[i], sums[step].traded[i], sums[step].trades[i]};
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
                        reinterpret_cast<GroupSums*>(sums + thread * per_thread));
      }
    });
  };
  device.pool().run(shares, std::cref(run_share));
}

}  // namespace tapewarp::cpu
