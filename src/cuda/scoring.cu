// A thread sums one step over its symbols, for a few positions. A warp has neighbouring steps, and so reads
// neighbouring rows. Then a thread for each position takes the steps in turn.
#include "cuda/scoring.cuh"
#include "cuda/stream.cuh"
#include "engine/scoring/score_job.hpp"

namespace tapewarp::cuda {
namespace {

constexpr unsigned threads = 128;
/// They share the reading of which row comes next, and of its move.
constexpr std::uint32_t positions_per_thread = 4;
/// Steps times positions: enough to fill the card, in 100 MB.
constexpr std::uint32_t max_sums = 1 << 22;

/// `sums` are by step from `first_step`, and then by position.
__global__ void __launch_bounds__(threads)
    sum_steps_kernel(const ScoreJob job, std::uint32_t first_step, std::uint32_t steps, StepSums* sums) {
  const std::uint32_t item = blockIdx.x * threads + threadIdx.x;
  const std::uint32_t first = item / steps * positions_per_thread;
  if (first >= job.positions) return;
  const std::uint32_t step = first_step + item % steps;
  const Rows& rows = job.view.rows;

  std::uint32_t position[positions_per_thread];
  const double* column[positions_per_thread];
  StepSums own[positions_per_thread] = {};
  for (std::uint32_t k = 0; k < positions_per_thread; ++k) {
    position[k] = min(first + k, job.positions - 1);
    column[k] = job.view.column(job.columns[position[k]]);
  }
  for (std::uint32_t i = job.steps.begin(step), end = job.steps.end(step, rows); i < end; ++i) {
    const std::uint32_t row = job.steps.row(i);
    const std::uint32_t above = row > 0 ? row - 1 : 0;
    // All of these are asked for before any is waited for.
    const SymbolId symbol = __ldg(rows.symbol + row);
    const SymbolId symbol_above = __ldg(rows.symbol + above);
    const double move = __ldg(job.moves + row);
    double now[positions_per_thread];
    double before[positions_per_thread];
    for (std::uint32_t k = 0; k < positions_per_thread; ++k) {
      now[k] = __ldg(column[k] + row);
      before[k] = __ldg(column[k] + above);
    }
    if (row == 0 || symbol_above != symbol) {
      for (std::uint32_t k = 0; k < positions_per_thread; ++k) before[k] = job.held(symbol)[position[k]];
    }
    if (symbol == job.steps.market) continue;
    for (std::uint32_t k = 0; k < positions_per_thread; ++k)
      ScoreJob::add_row(before[k], now[k], move, own[k].gross, own[k].traded, own[k].trades);
  }
  for (std::uint32_t k = 0; k < positions_per_thread; ++k)
    sums[std::size_t{step - first_step} * job.positions + position[k]] = own[k];
}

__global__ void add_steps_kernel(const ScoreJob job, std::uint32_t first_step, std::uint32_t steps,
                                 const StepSums* __restrict__ sums) {
  const std::uint32_t position = blockIdx.x * blockDim.x + threadIdx.x;
  if (position >= job.positions) return;
  job.add_steps(position, first_step, first_step + steps, [&](std::uint32_t step) {
    return sums[std::size_t{step - first_step} * job.positions + position];
  });
}

__global__ void hold_kernel(const ScoreJob job) {
  const std::uint32_t last = job.view.rows.first[blockIdx.x + 1] - 1;
  double* held = job.held(job.view.rows.symbol[last]);
  for (std::uint32_t position = threadIdx.x; position < job.positions; position += threads)
    held[position] = job.view.column(job.columns[position])[last];
}

}  // namespace

void add_scores(Allocator& device, const ScoreJob& job, Array<double>& scratch) {
  const std::uint32_t all_steps = job.view.rows.steps;
  const std::uint32_t most_steps = std::clamp(max_sums / job.positions, 1U, all_steps);
  auto* sums = reinterpret_cast<StepSums*>(
      scratch.reserve(device, std::size_t{most_steps} * job.positions * sizeof(StepSums) / sizeof(double)));
  const cudaStream_t stream = device.stream();
  for (std::uint32_t first = 0; first < all_steps; first += most_steps) {
    const std::uint32_t steps = std::min(most_steps, all_steps - first);
    const std::size_t items = std::size_t{steps} * blocks_for(job.positions, positions_per_thread);
    launch(sum_steps_kernel, {blocks_for(items, threads), threads, stream}, job, first, steps, sums);
    launch(add_steps_kernel, {blocks_for(job.positions, 32), 32, stream}, job, first, steps, sums);
  }
  launch(hold_kernel, {job.view.rows.segments, threads, stream}, job);
}

}  // namespace tapewarp::cuda
