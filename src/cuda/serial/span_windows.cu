#include "cuda/serial/span_fold.cuh"
#include "cuda/stages/kernels.cuh"

namespace tapewarp::cuda {
namespace {

constexpr unsigned threads = 128;

__device__ std::uint32_t thread_index() {
  return blockIdx.x * threads + threadIdx.x;
}

template <class Pass>
__device__ void for_segment(const SpanJob& job, unsigned lanes, const Pass& pass) {
  if (thread_index() / lanes < job.view.rows.segments) pass(SpanRows(job, thread_index() / lanes));
}

template <class Pass>
__device__ void for_row(const SpanJob& job, const Pass& pass) {
  if (thread_index() >= job.view.rows.count) return;
  const SpanRows rows(job, job.view.rows.segment[thread_index()]);
  pass(rows, thread_index() - rows.segment.first);
}

__global__ void fit_kernel(const __grid_constant__ SpanJob job) {
  if (thread_index() == 0) job.blocks[blockIdx.y] = 0;
  for_segment(job, 1, [](const SpanRows& rows) { rows.fit(); });
}
__global__ void append_kernel(const __grid_constant__ SpanJob job) {
  for_row(job, [](const SpanRows& rows, std::uint32_t i) { rows.append(i); });
}
__global__ void order_kernel(const __grid_constant__ SpanJob job) {
  for_segment(job, 32, [](const SpanRows& rows) { rows.put_in_order(); });
}
__global__ void fronts_kernel(const __grid_constant__ SpanJob job) {
  for_row(job, [](const SpanRows& rows, std::uint32_t i) { rows.find_front(i); });
}
__global__ void blocks_kernel(const __grid_constant__ SpanJob job) {
  for_segment(job, 1, [](const SpanRows& rows) { rows.cut_blocks(); });
}
__global__ void results_kernel(const __grid_constant__ SpanJob job) {
  for_row(job, [](const SpanRows& rows, std::uint32_t i) { rows.write_result(i); });
}
__global__ void commit_kernel(const __grid_constant__ SpanJob job) {
  for_segment(job, 1, [](const SpanRows& rows) { rows.commit(); });
}

/// One copy of this long code serves both kernels.
__device__ __noinline__ void fold(const SpanJob& job, std::uint32_t row, bool begins_block, bool forwards) {
  __shared__ FoldRoom rooms[threads / 32];
  fold_blocks(job, row, begins_block, forwards, rooms[threadIdx.x / 32]);
}

__device__ std::uint32_t* block_list(const SpanJob& job) {
  const std::size_t count = job.view.rows.count;
  return reinterpret_cast<std::uint32_t*>(job.scratch + job.tasks[blockIdx.y].scratch_at * count) + 3 * count;
}

/// Few rows begin a block, so they are listed, in any order.
__global__ void list_blocks_kernel(const __grid_constant__ SpanJob job) {
  for_row(job, [&](const SpanRows& rows, std::uint32_t i) {
    if (rows.block_ends()[i] != 0) block_list(job)[atomicAdd(job.blocks + blockIdx.y, 1)] = thread_index();
  });
}

/// The first dimension has the two directions, and the third shares out the list. Its neighbours go to
/// different warps, since they may all be long.
__global__ void __launch_bounds__(32) folds_kernel(const __grid_constant__ SpanJob job) {
  const std::uint32_t count = job.blocks[blockIdx.y];
  for (std::uint32_t first = blockIdx.z; first < count; first += 32 * gridDim.z) {
    const std::uint32_t i = first + threadIdx.x * gridDim.z;
    fold(job, i < count ? block_list(job)[i] : 0, i < count, blockIdx.x == 0);
  }
}

/// All passes, with a warp for each segment. When it `resumes`, only those go on that waited for room.
__global__ void __launch_bounds__(threads)
    all_passes_kernel(const __grid_constant__ SpanJob job, bool resumes) {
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
    const SpanJob job{view,
                      tasks_.data() + first,
                      scratch.rows.reserve(device, scratch_words_ * view.rows.count),
                      scratch.notes.reserve(device, count * view.rows.segments),
                      scratch.blocks.reserve(device, count),
                      device.resizer()};
    const auto pass = [&](void (*kernel)(SpanJob), std::uint32_t blocks) {
      launch(kernel, {dim3(blocks, count), threads, device.stream()}, job);
    };
    const std::uint32_t by_segment = blocks_for(view.rows.segments, threads);
    const std::uint32_t by_warp = blocks_for(view.rows.segments, threads / 32);
    const std::uint32_t by_row = blocks_for(view.rows.count, threads);
    if (view.rows.count <= few_rows) {
      for (bool resumes = false; !resumes || device.finish_resizes(); resumes = true)
        launch(all_passes_kernel, {dim3(by_warp, count), threads, device.stream()}, job, resumes);
      return;
    }
    do {
      pass(fit_kernel, by_segment);
    } while (device.finish_resizes());
    pass(append_kernel, by_row);
    pass(order_kernel, by_warp);
    pass(fronts_kernel, by_row);
    pass(blocks_kernel, by_segment);
    pass(list_blocks_kernel, by_row);
    launch(folds_kernel, {dim3(2, count, std::min(4 * by_row, 1024U)), 32, device.stream()}, job);
    pass(results_kernel, by_row);
    pass(commit_kernel, by_segment);
    device.finish_resizes();
  });
}

}  // namespace tapewarp::cuda
