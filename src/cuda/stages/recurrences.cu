// A thread for each symbol and node. The busiest symbol's steps are the one serial path of a batch, so a step
// does next to nothing, and its inputs are fetched while the steps before it run.
#include "cuda/stages/kernels.cuh"
#include "cuda/stages/warp_tile.cuh"
#include "ops/recurrence.hpp"
#include "ops/visit.hpp"

namespace tapewarp::cuda {
namespace {

constexpr unsigned threads = 64;
constexpr int ahead = WarpTile::rows;

struct WarpRoom {
  WarpTile tile;
  WarpTile::Target targets[32];
};

/// A lane with no work has a segment of no rows.
template <class Recurrence>
__device__ void run(const FrameView& view, const Task& task, const Segment& segment, WarpRoom& room) {
  const double* __restrict__ a = view.column(task.a.column) + segment.first;
  const double* __restrict__ b = view.column(task.b.column) + segment.first;
  const int count = static_cast<int>(segment.count);
  room.targets[threadIdx.x % 32] = {view.column(task.out) + segment.first, count};
  double* out = room.tile.of_lane();
  const ops::Parameters parameters = task.parameters;
  Recurrence state = *segment.state_at<Recurrence>(task.offset);

  double next_a[ahead] = {};
  double next_b[ahead] = {};
  const auto fetch = [&](int first) {
    if (first + ahead > count) return;
#pragma unroll
    for (int i = 0; i < ahead; ++i) {
      next_a[i] = __ldg(a + first + i);
      if constexpr (Recurrence::reads_b) next_b[i] = __ldg(b + first + i);
    }
  };

  fetch(0);
  for (int first = 0, most = warp_max(count); first < most; first += ahead) {
    if (first + ahead <= count && state.is_warm(parameters)) {
#pragma unroll
      for (int i = 0; i < ahead; ++i) out[i] = state.template step<true>(next_a[i], next_b[i], parameters);
    } else {
#pragma unroll 1
      for (int row = first; row < min(first + ahead, count); ++row) {
        out[row - first] = state.template step<false>(__ldg(a + row), __ldg(b + row), parameters);
      }
    }
    fetch(first + ahead);
    if (const int far = first + 8 * ahead; far < count) {
      prefetch(a + far);
      if constexpr (Recurrence::reads_b) prefetch(b + far);
    }
    room.tile.write(room.targets, first);
  }
  if (count > 0) *segment.state_at<Recurrence>(task.offset) = state;
}

__global__ void __launch_bounds__(threads)
    recurrences_kernel(const FrameView view, const Task* __restrict__ tasks,
                       const TaskGroup* __restrict__ groups, std::uint32_t group_count) {
  __shared__ WarpRoom rooms[threads / 32];
  // The first symbols tend to be the busiest, so all groups begin with them.
  const TaskGroup group = groups[blockIdx.x % group_count];
  const std::size_t item = std::size_t{blockIdx.x / group_count} * threads + threadIdx.x;
  const std::size_t items = std::size_t{view.rows.segments} * group.count;
  if (item / 32 * 32 >= items) return;
  const Task task = tasks[group.first + item % group.count];
  Segment segment = view.segment(item < items ? item / group.count : 0);
  if (item >= items) segment.count = 0;
  ops::visit<OpClass::recurrence>(task.op, [&](auto tag) {
    run<ops::Recurrence<decltype(tag)::value>>(view, task, segment, rooms[threadIdx.x / 32]);
  });
}

}  // namespace

void launch_recurrences(cudaStream_t stream, const FrameView& view, const GroupedTasks& recurrences) {
  const auto group_count = static_cast<std::uint32_t>(recurrences.host_groups.size());
  const std::uint32_t largest = std::ranges::max(recurrences.host_groups, {}, &TaskGroup::count).count;
  const std::uint32_t blocks = blocks_for(std::size_t{view.rows.segments} * largest, threads);
  launch(recurrences_kernel, {blocks * group_count, threads, stream}, view, recurrences.tasks.data(),
         recurrences.groups.data(), group_count);
}

}  // namespace tapewarp::cuda
