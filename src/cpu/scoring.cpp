// A thread takes a few positions down a chunk of rows side by side, and adds each row to its step's sums.
#include "cpu/scoring.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "cpu/kernels.hpp"
#include "cpu/position_columns.hpp"

namespace tapewarp::cpu {
namespace {

/// Groups take turns on each chunk, whose inputs are then in cache, as long as their sums are too.
constexpr std::size_t cached_sums_bytes = std::size_t{384} << 10;

void add_without_vectors(const ScoreJob& job, const ScoreChunk& chunk) {
  const Rows& rows = job.view.rows;
  for (std::uint32_t row = chunk.begin; row < chunk.end; ++row) {
    if (rows.symbol[row] == job.steps.market) continue;
    double* held = job.held(rows.symbol[row]) + chunk.first_position;
    GroupSums& sums = chunk.sums[rows.step[row]];
    for (std::uint32_t i = 0; i < chunk.positions; ++i) {
      const double now = chunk.columns[i][row - chunk.begin];
      ScoreJob::add_row(std::exchange(held[i], now), now, job.moves[row], sums.gross[i], sums.traded[i],
                        sums.trades[i]);
    }
  }
}

}  // namespace

class ScoreAdder::Room {
 public:
  explicit Room(const ScoreAdder& adder)
      : columns_(adder.schedule_, adder.own_maps_, adder.kernels_, positions_per_group),
        add_chunk_(adder.kernels_ != nullptr ? adder.kernels_->add_scores : add_without_vectors) {}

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
        ScoreChunk chunk{group,         std::min(end - group, positions_per_group), begin, begin + length, {},
                         sums_of(group)};
        for (std::uint32_t i = 0; i < positions_per_group; ++i) {
          chunk.columns[i] = i < chunk.positions ? columns_.rows_of(group + i, job.view, begin, length, i)
                                                 : chunk.columns[i - 1];
        }
        add_chunk_(job, chunk);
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
  decltype(Kernels::add_scores) add_chunk_;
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
