// A thread takes a few positions down a chunk of rows side by side, and adds each row to its step's sums.
#include "cpu/scoring.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "cpu/instruction_set.hpp"
#include "cpu/position_columns.hpp"

namespace tapewarp::cpu {
namespace {

/// What a symbol holds of these fills a cache line.
constexpr std::uint32_t positions_per_group = 8;
/// Groups take turns on each chunk, whose inputs are then in cache, as long as their sums are too.
constexpr std::size_t cached_sums_bytes = std::size_t{256} << 10;

using Lanes = std::array<double, positions_per_group>;
using Columns = std::array<const double*, positions_per_group>;

/// The sums of one step, for each position of a group.
struct alignas(64) GroupSums {
  Lanes gross;
  Lanes traded;
  Lanes trades;
};

void add_group_row(const Lanes& before, const Lanes& now, double move, GroupSums& __restrict sums) {
#pragma GCC unroll 1
  for (std::size_t i = 0; i < positions_per_group; ++i)
    ScoreJob::add_row(before[i], now[i], move, sums.gross[i], sums.traded[i], sums.trades[i]);
}

/// Rows [begin, end) of `count` positions from `first` on. `columns` start at `begin`.
void add_chunk(const ScoreJob& job, std::uint32_t first, std::uint32_t count, const Columns& columns,
               std::uint32_t begin, std::uint32_t end, GroupSums* sums) {
  const Rows rows = job.view.rows;
  const auto copy_held = [&](const double* from, double* to) {
    // A constant length needs no call.
    count == positions_per_group ? std::copy_n(from, positions_per_group, to) : std::copy_n(from, count, to);
  };
  for (std::uint32_t segment = rows.segment[begin]; rows.first[segment] < end; ++segment) {
    const SymbolId symbol = rows.symbol[rows.first[segment]];
    if (symbol == job.steps.market) continue;
    double* held = job.held(symbol) + first;
    Lanes before{};
    copy_held(held, before.data());
    const std::uint32_t last = std::min(rows.first[segment + 1], end);
    for (std::uint32_t row = std::max(rows.first[segment], begin); row < last; ++row) {
      Lanes now{};
      for (std::size_t i = 0; i < positions_per_group; ++i) now[i] = columns[i][row - begin];
      add_group_row(before, now, job.moves[row], sums[rows.step[row]]);
      before = now;
    }
    copy_held(before.data(), held);
  }
}

}  // namespace

class ScoreAdder::Room {
 public:
  explicit Room(const ScoreAdder& adder)
      : columns_(adder.schedule_, adder.own_maps_, adder.kernels_, positions_per_group) {}

  /// Positions [first, end).
  void score(const ScoreJob& job, std::uint32_t first, std::uint32_t end) {
    const Rows& rows = job.view.rows;
    const std::size_t steps = rows.steps;
    sums_.assign((end - first + positions_per_group - 1) / positions_per_group * steps, {});
    const auto sums_of = [&](std::uint32_t position) {
      return sums_.data() + (position - first) / positions_per_group * steps;
    };
    for (std::uint32_t begin = 0; begin < rows.count; begin += PositionColumns::most_rows) {
      const std::uint32_t length = std::min(rows.count - begin, PositionColumns::most_rows);
      for (std::uint32_t group = first; group < end; group += positions_per_group) {
        const std::uint32_t count = std::min(end - group, positions_per_group);
        Columns columns{};
        // A group that is not full repeats its last position.
        for (std::uint32_t i = 0; i < positions_per_group; ++i)
          columns[i] = i < count ? columns_.rows_of(group + i, job.view, begin, length, i) : columns[i - 1];
        run_tuned([&] { add_chunk(job, group, count, columns, begin, begin + length, sums_of(group)); });
      }
    }
    for (std::uint32_t position = first; position < end; ++position) {
      const GroupSums* sums = sums_of(position);
      const std::size_t i = position % positions_per_group;
      job.add_steps(position, 0, rows.steps, [&](std::uint32_t step) {
        return StepSums{sums[step].gross[i], sums[step].traded[i], sums[step].trades[i]};
      });
    }
  }

 private:
  PositionColumns columns_;
  std::vector<GroupSums> sums_;  // by group, and then by step
};

ScoreAdder::ScoreAdder(const Schedule& schedule, const Kernels* kernels, unsigned threads)
    : schedule_(schedule), kernels_(kernels), rooms_(threads) {
  for (const Stage& stage : schedule.own_maps) own_maps_.push_back(cut_into_runs(schedule, stage));
}

ScoreAdder::~ScoreAdder() = default;

void ScoreAdder::add(ThreadPool& pool, const ScoreJob& job) {
  const std::size_t groups = (job.positions + positions_per_group - 1) / positions_per_group;
  const std::size_t cached_groups =
      std::max<std::size_t>(cached_sums_bytes / (sizeof(GroupSums) * job.view.rows.steps), 1);
  // Threads stay far apart in what a symbol holds: neighbours would take the same cache lines from one
  // another.
  const std::size_t shares = std::min<std::size_t>(groups, std::size_t{2} * pool.size());
  const auto first_of = [&](std::size_t group) {
    return static_cast<std::uint32_t>(std::min<std::size_t>(group * positions_per_group, job.positions));
  };
  const auto run_share = [&](std::size_t share, unsigned thread) {
    if (!rooms_[thread]) rooms_[thread] = std::make_unique<Room>(*this);
    const std::size_t end = groups * (share + 1) / shares;
    for (std::size_t group = groups * share / shares; group < end; group += cached_groups)
      rooms_[thread]->score(job, first_of(group), first_of(std::min(group + cached_groups, end)));
  };
  pool.run(shares, std::cref(run_share));
}

}  // namespace tapewarp::cpu
