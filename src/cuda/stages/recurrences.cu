// A thread for each symbol and node. Its inputs and results pass through shared memory.
#include "cuda/stages/kernels.cuh"
#include "cuda/stages/warp_inputs.cuh"
#include "ops/recurrence.hpp"
#include "ops/visit.hpp"

namespace tapewarp::cuda {
namespace {

constexpr unsigned threads = 64;
constexpr int tile_rows = WarpTile::rows;

struct WarpRoom {
  InputRoom inputs;
  WarpTile tile;
  WarpTile::Target targets[32];
};

/// Takes a tile's steps of a warm recurrence, or returns false. Averages check all inputs at once, and leave
/// the rare tile that fails to the caller.
template <class Recurrence>
__device__ bool step_tile(Recurrence& state, const double* from_a, const double* from_b,
                          ops::Parameters parameters, double* out) {
  double a[tile_rows];
  double b[tile_rows];
#pragma unroll
  for (int i = 0; i < tile_rows; i += 2) {
    const double2 two_a = *reinterpret_cast<const double2*>(from_a + i);
    const double2 two_b = Recurrence::reads_b ? *reinterpret_cast<const double2*>(from_b + i) : double2{};
    a[i] = two_a.x, a[i + 1] = two_a.y, b[i] = two_b.x, b[i + 1] = two_b.y;
  }
  if constexpr (requires { state.template step_accepted<true>(0, 0, parameters); }) {
    double sizes[4] = {};
#pragma unroll
    for (int i = 0; i < tile_rows; ++i) {
      sizes[i % 4] += fabs(a[i]);
      if constexpr (Recurrence::reads_b) sizes[(i + 2) % 4] += fabs(b[i]);
    }
    if (!ops::Recurrence<Op::smooth>::accepts((sizes[0] + sizes[1]) + (sizes[2] + sizes[3]))) return false;
#pragma unroll
    for (int i = 0; i < tile_rows; ++i) out[i] = state.template step_accepted<true>(a[i], b[i], parameters);
  } else {
#pragma unroll
    for (int i = 0; i < tile_rows; ++i) out[i] = state.template step<true>(a[i], b[i], parameters);
  }
  return true;
}

/// A lane with no work has a segment of no rows.
template <class Recurrence>
__device__ void run(const FrameView& view, const Task& task, const Segment& segment, WarpRoom& room) {
  const int count = static_cast<int>(segment.count);
  room.targets[threadIdx.x % 32] = {view.column(task.out) + segment.first, count};
  double* out = room.tile.of_lane();
  const ops::Parameters parameters = task.parameters;
  Recurrence state = *segment.state_at<Recurrence>(task.offset);
  const WarpInputs<Recurrence::reads_b> inputs(
      room.inputs,
      {view.column(task.a.column) + segment.first, view.column(task.b.column) + segment.first, count});

  for (int first = 0, most = warp_max(count); first < most; first += tile_rows) {
    const auto [a, b] = inputs.tile_at(first);
    if (first + tile_rows > count || !state.is_warm(parameters) || !step_tile(state, a, b, parameters, out)) {
#pragma unroll 1
      for (int i = 0; i < min(tile_rows, count - first); ++i)
        out[i] = state.template step<false>(a[i], Recurrence::reads_b ? b[i] : 0, parameters);
    }
    room.tile.write(room.targets, first);
  }
  if (count > 0) *segment.state_at<Recurrence>(task.offset) = state;
}

__global__ void __launch_bounds__(threads)
    recurrences_kernel(const FrameView view, const Task* __restrict__ tasks,
                       const TaskGroup* __restrict__ groups, std::uint32_t group_count,
                       std::uint32_t long_rows) {
  __shared__ WarpRoom rooms[threads / 32];
  // The first symbols tend to be the busiest, so all groups begin with them.
  const TaskGroup group = groups[blockIdx.x % group_count];
  const std::size_t item = std::size_t{blockIdx.x / group_count} * threads + threadIdx.x;
  const std::size_t items = std::size_t{view.rows.segments} * group.count;
  if (item / 32 * 32 >= items) return;
  const Task task = tasks[group.first + item % group.count];
  Segment segment = view.segment(item < items ? item / group.count : 0);
  if (item >= items || segment.count >= long_rows) segment.count = 0;
  ops::visit<OpClass::recurrence>(task.op, [&](auto tag) {
    run<ops::Recurrence<decltype(tag)::value>>(view, task, segment, rooms[threadIdx.x / 32]);
  });
}

}  // namespace

void launch_recurrences(cudaStream_t stream, const FrameView& view, const GroupedTasks& recurrences,
                        std::uint32_t long_rows) {
  const auto group_count = static_cast<std::uint32_t>(recurrences.host_groups.size());
  const std::uint32_t largest = std::ranges::max(recurrences.host_groups, {}, &TaskGroup::count).count;
  const std::uint32_t blocks = blocks_for(std::size_t{view.rows.segments} * largest, threads);
  launch(recurrences_kernel, {blocks * group_count, threads, stream}, view, recurrences.tasks.data(),
         recurrences.groups.data(), group_count, long_rows);
}

}  // namespace tapewarp::cuda
