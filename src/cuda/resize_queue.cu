#include "cuda/resize_queue.cuh"
#include "cuda/stream.cuh"

namespace tapewarp::cuda {
namespace {

constexpr unsigned threads = 128;

/// The second dimension shares out each block.
__global__ void move_kernel(const ResizeQueue::Move* moves, std::uint32_t* queued) {
  __shared__ alignas(ResizeQueue::Move)
      std::uint64_t words[sizeof(ResizeQueue::Move) / sizeof(std::uint64_t)];
  if (threadIdx.x < std::size(words))
    words[threadIdx.x] = reinterpret_cast<const std::uint64_t*>(moves + blockIdx.x)[threadIdx.x];
  __syncthreads();
  const ResizeQueue::Move move = *reinterpret_cast<const ResizeQueue::Move*>(words);
  move_block(move.resize, move.to, blockIdx.y * threads + threadIdx.x, gridDim.y * threads);
  if (blockIdx.x + blockIdx.y + threadIdx.x == 0) *queued = 0;
}

}  // namespace

Resizer ResizeQueue::resizer(Allocator& device) {
  if (resizer_.queue == nullptr) {
    resizer_.queued = queued_.reserve(device, 1);
    resizer_.is_awaited = is_awaited_.reserve(device, 1);
    *resizer_.is_awaited = 0;
    moves_.reserve_exactly(device, Resizer::max_queued);
    resizer_.queue = queue_.reserve_exactly(device, Resizer::max_queued);
    std::fill_n(resizer_.queue, Resizer::max_queued, Resize{});
  }
  return resizer_;
}

bool ResizeQueue::finish(Allocator& device) {
  TAPEWARP_CUDA_CHECK(cudaStreamSynchronize(device.stream()));
  Move* const moves = moves_.data();
  std::uint32_t count = 0;
  std::size_t largest = 0;
  for (; count < Resizer::max_queued && resizer_.queue[count].owner != nullptr; ++count) {
    const Resize resize = std::exchange(resizer_.queue[count], {});
    moves[count] = {resize, resizer_.pool->take(resize)};
    largest = std::max<std::size_t>(
        largest, resize.shape.is_table() ? resize.shape.words(resize.capacity) : resize.end - resize.first);
  }
  if (count == 0) return false;
  // Only now, as the old blocks are read while the new ones are written.
  for (std::uint32_t i = 0; i < count; ++i) resizer_.pool->give_back(moves[i].resize);
  const std::uint32_t shares =
      std::clamp<std::uint32_t>(blocks_for(largest, 16 * threads), 1, std::clamp(8192 / count, 1U, 256U));
  launch(move_kernel, {dim3(count, shares), threads, device.stream()}, moves, resizer_.queued);
  return std::exchange(*resizer_.is_awaited, 0) != 0;
}

}  // namespace tapewarp::cuda
