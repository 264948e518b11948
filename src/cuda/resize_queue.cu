#include "cuda/resize_queue.cuh"
#include "cuda/stream.cuh"

namespace tapewarp::cuda {
namespace {

/// The second dimension shares out each block.
__global__ void move_kernel(const Resize* queue, std::uint64_t* const* new_blocks, std::uint32_t* queued) {
  const Resize resize = queue[blockIdx.x];
  move_block(resize, new_blocks[blockIdx.x], blockIdx.y * blockDim.x + threadIdx.x, gridDim.y * blockDim.x);
  if (blockIdx.x + blockIdx.y + threadIdx.x == 0) *queued = 0;
}

}  // namespace

Resizer ResizeQueue::resizer(Allocator& device) {
  if (resizer_.queue == nullptr) {
    resizer_.queued = queued_.reserve(device, 1);
    resizer_.is_pending = is_pending_.reserve(device, 1);
    *resizer_.is_pending = 0;
    resizer_.queue = queue_.reserve_exactly(device, Resizer::max_queued);
  }
  return resizer_;
}

bool ResizeQueue::finish(Allocator& device) {
  TAPEWARP_CUDA_CHECK(cudaStreamSynchronize(device.stream()));
  if (std::exchange(*resizer_.is_pending, 0) == 0) return false;
  std::uint32_t count = 0;
  device.download(&count, resizer_.queued, sizeof count);
  taken_.resize(std::min(count, std::uint32_t{Resizer::max_queued}));
  device.download(taken_.data(), resizer_.queue, taken_.size() * sizeof(Resize));

  std::vector<std::uint64_t*> blocks;
  std::size_t largest = 0;
  for (const Resize& resize : taken_) {
    blocks.push_back(resizer_.pool->take(resize));
    largest = std::max<std::size_t>(
        largest, resize.shape.is_table() ? resize.shape.words(resize.capacity) : resize.end - resize.first);
  }
  // Only now, as the old blocks are read while the new ones are written.
  for (const Resize& resize : taken_) resizer_.pool->give_back(resize);
  constexpr unsigned threads = 128;
  const std::uint32_t shares = std::clamp<std::uint32_t>(blocks_for(largest, 16 * threads), 1,
                                                         4 * Resizer::max_queued / taken_.size());
  std::uint64_t* const* on_card = new_blocks_.assign(device, blocks);
  launch(move_kernel, {dim3(taken_.size(), std::min(shares, 256U)), threads, device.stream()}, resizer_.queue,
         on_card, resizer_.queued);
  return true;
}

}  // namespace tapewarp::cuda
