// Reads and writes the rings of earlier values, a thread for each row.
#include "cuda/stages/kernels.cuh"
#include "engine/task_views.hpp"
#include "ops/look_back.hpp"
#include "ops/visit.hpp"

namespace tapewarp::cuda {
namespace {

constexpr unsigned threads = 256;

__global__ void look_backs_kernel(const FrameView view, const Task* __restrict__ tasks) {
  const std::uint32_t row = blockIdx.x * threads + threadIdx.x;
  if (row >= view.rows.count) return;
  const Task task = tasks[blockIdx.y];
  const std::uint32_t index = view.rows.segment[row];
  // Most delays stay inside the batch, and need not wait for the loads that find the symbol's state.
  if (task.op == Op::delay && task.parameters.length <= row) {
    const std::uint32_t earlier = row - task.parameters.length;
    const double value = view.column(task.a.column)[earlier];
    if (view.rows.segment[earlier] == index) {
      view.column(task.out)[row] = value;
      return;
    }
  }
  const Segment segment = view.segment(index);
  ops::visit<OpClass::look_back>(task.op, [&](auto tag) {
    view.column(task.out)[row] = ops::look_back<decltype(tag)::value>(series_of(task.a, segment, view),
                                                                      view.column(task.b.column)[row],
                                                                      row - segment.first, task.parameters);
  });
}

__global__ void rings_kernel(const FrameView view, const History* __restrict__ rings) {
  const std::uint32_t row = blockIdx.x * threads + threadIdx.x;
  if (row >= view.rows.count) return;
  const History ring = rings[blockIdx.y];
  const Segment segment = view.segment(view.rows.segment[row]);
  if (row - segment.first >= first_remembered(ring, segment))
    remember(ring, segment, view, row - segment.first);
}

}  // namespace

void launch_look_backs(cudaStream_t stream, const FrameView& view, std::span<const Task> tasks) {
  launch(look_backs_kernel, {dim3(blocks_for(view.rows.count, threads), tasks.size()), threads, stream}, view,
         tasks.data());
}

void launch_rings(cudaStream_t stream, const FrameView& view, std::span<const History> rings) {
  launch(rings_kernel, {dim3(blocks_for(view.rows.count, threads), rings.size()), threads, stream}, view,
         rings.data());
}

}  // namespace tapewarp::cuda
