#include "cuda/allocator.cuh"
#include "cuda/card.hpp"
#include "engine/state_budget.hpp"

namespace tapewarp::cuda {

void* Allocator::grow(void* block, std::size_t old_bytes, std::size_t bytes, Place place) {
  // Work that was held back starts here, where a failure can be thrown, and not in `release`.
  if (block != nullptr) stream();
  turn_to_card();
  void* larger = nullptr;
  if (place == Place::host) {
    TAPEWARP_CUDA_CHECK(cudaMallocHost(&larger, bytes));
  } else {
    const cudaError_t result = cudaMalloc(&larger, bytes);
    if (result == cudaErrorMemoryAllocation) {
      // Or the next launch would report it.
      cudaGetLastError();
      throw StateTooLarge(
          "the GPU is out of memory for the state and a batch; choose fewer symbols or a smaller batch");
    }
    TAPEWARP_CUDA_CHECK(result);
  }
  if (place == Place::state) {
    TAPEWARP_CUDA_CHECK(cudaMemsetAsync(larger, 0, bytes, stream()));
    if (block != nullptr) {
      TAPEWARP_CUDA_CHECK(cudaMemcpyAsync(larger, block, old_bytes, cudaMemcpyDeviceToDevice, stream()));
    }
  }
  if (block != nullptr) release(block, old_bytes, place);
  return larger;
}

void Allocator::release(void* block, std::size_t, Place place) noexcept {
  try {
    cudaStreamSynchronize(stream());
  } catch (const Error&) {
    // It is one of the stream's, and the next checked call reports it.
  }
  place == Place::host ? cudaFreeHost(block) : cudaFree(block);
}

void Allocator::upload(void* to, const void* from, std::size_t bytes) {
  TAPEWARP_CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream()));
}

void Allocator::download(void* to, const void* from, std::size_t bytes) {
  TAPEWARP_CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream()));
  TAPEWARP_CUDA_CHECK(cudaStreamSynchronize(stream()));
}

}  // namespace tapewarp::cuda
