#include "cuda/serial/span_fold.cuh"
#include "cuda/stages/kernels.cuh"

namespace tapewarp::cuda {
namespace {

constexpr unsigned threads = 128;

__device__ std::uint32_t thread_index() {
  return blockIdx.x * threads + threadIdx.x;
}

template <void (SpanRows::*pass)() const, unsigned lanes = 1>
__global__ void segments_kernel(const __grid_constant__ SpanJob job) {
  if (thread_index() / lanes < job.view.rows.segments) (SpanRows(job, thread_index() / lanes).*pass)();
}

template <void (SpanRows::*pass)(std::uint32_t) const>
__global__ void rows_kernel(const __grid_constant__ SpanJob job) {
  if (thread_index() >= job.view.rows.count) return;
  const SpanRows rows(job, job.view.rows.segment[thread_index()]);
  (rows.*pass)(thread_index() - rows.segment.first);
}

/// One copy of this long code serves both kernels.
__device__ __noinline__ void fold(const SpanJob& job, std::uint32_t row, bool begins_block, bool forwards) {
  __shared__ FoldRoom rooms[threads / 32];
  fold_blocks(job, row, begins_block, forwards, rooms[threadIdx.x / 32]);
}

/// The first rows tend to be the busiest symbols', whose blocks take longest. So the tasks and the two
/// directions take turns, by the first dimension, and the third has the rows.
__global__ void __launch_bounds__(threads) folds_kernel(const __grid_constant__ SpanJob job) {
  const SpanWindows::Task& task = job.tasks[blockIdx.y];
  if (!ops::is_in<OpClass::window>(task.node.step.op)) return;
  const std::uint32_t count = job.view.rows.count;
  const std::uint32_t* block_ends =
      reinterpret_cast<const std::uint32_t*>(job.scratch + task.scratch_at * count) + 2 * std::size_t{count};
  for (std::uint32_t first = blockIdx.z * threads; first < count; first += gridDim.z * threads) {
    const std::uint32_t row = first + threadIdx.x;
    const bool begins_block = row < count && block_ends[row] != 0;
    if (__any_sync(all_lanes, begins_block)) fold(job, row, begins_block, blockIdx.x == 0);
  }
}

/// All passes, with a warp for each segment. When it `resumes`, only those go on that waited for room.
__global__ void __launch_bounds__(threads) few_rows_kernel(const __grid_constant__ SpanJob job, bool resumes) {
  if (thread_index() / 32 >= job.view.rows.segments) return;
  const SpanRows rows(job, thread_index() / 32);
  const std::uint32_t lane = threadIdx.x % 32;
  const std::uint32_t count = rows.segment.count;
  if (resumes && !rows.note.is_waiting) return;
  __syncwarp();
  if (lane == 0) rows.fit();
  __syncwarp();
  if (rows.note.is_waiting) return;
  for (std::uint32_t i = lane; i < count; i += 32) rows.append(i);
  __syncwarp();
  rows.put_in_order();
  __syncwarp();
  for (std::uint32_t i = lane; i < count; i += 32) rows.find_front(i);
  __syncwarp();
  if (lane == 0) rows.cut_blocks();
  __syncwarp();
  for (std::uint32_t i = lane; rows.is_window() && i - lane < count; i += 32) {
    const bool begins_block = i < count && rows.block_ends()[i] != 0;
    for (const bool forwards : {true, false}) fold(job, rows.segment.first + i, begins_block, forwards);
  }
  __syncwarp();
  for (std::uint32_t i = lane; i < count; i += 32) rows.write_result(i);
  __syncwarp();
  if (lane == 0) rows.commit();
}

}  // namespace

SpanWindows::SpanWindows(Memory& memory, std::span<const LoneNode> nodes) : count_(nodes.size()) {
  std::vector<Task> tasks;
  for (const LoneNode& node : nodes) {
    tasks.push_back({node, scratch_words_});
    scratch_words_ += scratch_words(node.step);
  }
  tasks_.assign(memory, tasks);
}

void SpanWindows::run(PoolingAllocator& device, const FrameView& view, Scratch& scratch) const {
  for_each_launch(count_, [&](std::size_t first, std::size_t count) {
    const SpanJob job{view, tasks_.data() + first, scratch.rows.reserve(device, scratch_words_ * view.rows.count),
                  scratch.notes.reserve(device, count * view.rows.segments), device.resizer()};
    const auto pass = [&](void (*kernel)(SpanJob), std::uint32_t blocks) {
      launch(kernel, {dim3(blocks, count), threads, device.stream()}, job);
    };
    const std::uint32_t by_segment = blocks_for(view.rows.segments, threads);
    const std::uint32_t by_warp = blocks_for(view.rows.segments, threads / 32);
    const std::uint32_t by_row = blocks_for(view.rows.count, threads);
    if (view.rows.count <= few_rows) {
      for (bool resumes = false; !resumes || device.finish_resizes(); resumes = true)
        launch(few_rows_kernel, {dim3(by_warp, count), threads, device.stream()}, job, resumes);
      return;
    }
    do {
      pass(segments_kernel<&SpanRows::fit>, by_segment);
    } while (device.finish_resizes());
    pass(rows_kernel<&SpanRows::append>, by_row);
    pass(segments_kernel<&SpanRows::put_in_order, 32>, by_warp);
    pass(rows_kernel<&SpanRows::find_front>, by_row);
    pass(segments_kernel<&SpanRows::cut_blocks>, by_segment);
    launch(folds_kernel, {dim3(2, count, std::min(by_row, 65'535U)), threads, device.stream()}, job);
    pass(rows_kernel<&SpanRows::write_result>, by_row);
    pass(segments_kernel<&SpanRows::commit>, by_segment);
    device.finish_resizes();
  });
}

}  // namespace tapewarp::cuda
