// A warp for each run and group, which is the minima or the maxima of one column. They share a table, as in
// cpu/vectors/extremes.hpp: a window is two overlapping ones of a power of two.
#include "cuda/stages/kernels.cuh"
#include "cuda/stages/runs.cuh"
#include "engine/task_views.hpp"

namespace tapewarp::cuda {
namespace {

constexpr unsigned warps = 4;
constexpr std::uint32_t run_rows = 256;
/// A block has 48 KiB of shared memory on any card.
constexpr int longest_window = 48 * 1024 / sizeof(double) / warps - run_rows;

/// `tasks` go by length. table[i] is the extreme of `span` samples from the i-th on.
template <class W>
__device__ void run_group(const FrameView& view, const Task* __restrict__ tasks, std::uint32_t count, Run run,
                          typename W::Sum* table) {
  const int lane = threadIdx.x % 32;
  const Segment segment = view.segment(run.segment);
  const ops::Series a = series_of(tasks[0].a, segment, view);
  const int reach = static_cast<int>(tasks[count - 1].parameters.length) - 1;
  const int rows = run.end - run.begin;
  const int size = reach + rows;
#pragma unroll 4
  for (int i = lane; i < size; i += 32) table[i] = W::add(W::empty(), {a[run.begin - reach + i]}, {}, 0);
  __syncwarp();

  int span = 1;
  for (const Task* task = tasks; task != tasks + count; ++task) {
    const int n = static_cast<int>(task->parameters.length);
    for (; 2 * span < n; span *= 2) {
      const int last = size - 2 * span;
      for (int first = 0; first <= last; first += 32) {
        const int i = min(first + lane, last);
        const typename W::Sum longer = W::join(table[i], table[i + span]);
        __syncwarp();
        if (first + lane <= last) table[i] = longer;
      }
      __syncwarp();
    }
    double* out = view.column(task->out) + segment.first + run.begin;
    for (int i = lane; i < rows; i += 32)
      out[i] = W::join(table[reach + i + 1 - n], table[reach + i + 1 - span]).at[0];
  }
}

__global__ void __launch_bounds__(32 * warps)
    extremes_kernel(const FrameView view, const Task* __restrict__ tasks,
                    const TaskGroup* __restrict__ groups, std::uint32_t table_size) {
  extern __shared__ ops::Sums<1> tables[];
  const Run run = find_run(view.rows, std::size_t{blockIdx.x} * warps + threadIdx.x / 32, run_rows);
  if (run.end == 0) return;
  const TaskGroup group = groups[blockIdx.y];
  ops::Sums<1>* table = tables + threadIdx.x / 32 * table_size;
  group.op == Op::window_max
      ? run_group<ops::Extreme<true>>(view, tasks + group.first, group.count, run, table)
      : run_group<ops::Extreme<false>>(view, tasks + group.first, group.count, run, table);
}

}  // namespace

bool fits_table(const Task& task) {
  return is_extreme(task.op) && task.parameters.length <= longest_window;
}

bool tables_pay(const Rows& rows, const GroupedTasks& extremes) {
  // A table reads its whole history again for each run, where a window alone keeps its sums in the cache.
  return extremes.count > 0 && extremes.host_groups.size() <= max_tasks_per_launch &&
         rows.count / rows.segments >= std::max(8U, extremes.longest / 16);
}

void launch_extremes(cudaStream_t stream, const FrameView& view, const GroupedTasks& extremes) {
  const std::uint32_t table_size = run_rows + extremes.longest;
  launch(extremes_kernel,
         {dim3(blocks_for(runs_of(view.rows, run_rows), warps), extremes.host_groups.size()), 32 * warps,
          stream, warps * table_size * sizeof(double)},
         view, extremes.tasks.data(), extremes.groups.data(), table_size);
}

}  // namespace tapewarp::cuda
