#include <sys/mman.h>

#include <new>

#include "core/affordable_threads.hpp"
#include "cuda/allocator.cuh"
#include "cuda/card.hpp"
#include "engine/state_budget.hpp"

namespace tapewarp::cuda {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

/// The driver's own pinned memory has small pages, and takes twice as long to get as huge ones. Kernels read
/// a block at the host's address, which under Windows they can do only with the driver's.
bool takes_huge_pages(std::size_t bytes) {
  static const bool shares_addresses = [] {
    int card = 0;
    int can = 0;
    cudaGetDevice(&card);
    cudaDeviceGetAttribute(&can, cudaDevAttrCanUseHostPointerForRegisteredMem, card);
    return can != 0;
  }();
  return bytes >= 2 * huge_page && shares_addresses;
}

constexpr std::size_t in_huge_pages(std::size_t bytes) {
  return (bytes + huge_page - 1) / huge_page * huge_page;
}

void* pin_huge_pages(std::size_t bytes) {
  bytes = in_huge_pages(bytes);
  ThreadPool zeroers(affordable_threads(0, std::min<std::size_t>(bytes / huge_page, 8)));
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  madvise(block, bytes, MADV_HUGEPAGE);
  madvise(block, bytes, MADV_DONTFORK);
  // Most of the time goes to zeroing the pages, as they are first touched.
  const auto touch = [block](std::size_t page, unsigned) { static_cast<char*>(block)[page * huge_page] = 0; };
  zeroers.run(bytes / huge_page, std::cref(touch));
  const cudaError_t pinning = cudaHostRegister(block, bytes, cudaHostRegisterDefault);
  if (pinning != cudaSuccess) munmap(block, bytes);
  TAPEWARP_CUDA_CHECK(pinning);
  return block;
}

}  // namespace

void* Allocator::grow(void* block, std::size_t old_bytes, std::size_t bytes, Place place) {
  // Work that was held back starts here, where a failure can be thrown, and not in `release`.
  if (block != nullptr) stream();
  turn_to_card();
  void* larger = nullptr;
  if (place == Place::host && takes_huge_pages(bytes)) {
    larger = pin_huge_pages(bytes);
  } else if (place == Place::host) {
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

void Allocator::release(void* block, std::size_t bytes, Place place) noexcept {
  try {
    cudaStreamSynchronize(stream());
  } catch (const Error&) {
    // It is one of the stream's, and the next checked call reports it.
  }
  if (place == Place::host && takes_huge_pages(bytes)) {
    cudaDeviceSynchronize();  // as freeing does, for the other streams
    cudaHostUnregister(block);
    munmap(block, in_huge_pages(bytes));
  } else {
    place == Place::host ? cudaFreeHost(block) : cudaFree(block);
  }
}

void Allocator::upload(void* to, const void* from, std::size_t bytes) {
  TAPEWARP_CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream()));
}

void Allocator::download(void* to, const void* from, std::size_t bytes) {
  TAPEWARP_CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream()));
  TAPEWARP_CUDA_CHECK(cudaStreamSynchronize(stream()));
}

}  // namespace tapewarp::cuda
