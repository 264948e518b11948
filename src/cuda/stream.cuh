#pragma once

#include <cstdint>
#include <utility>

#include "cuda/check.cuh"

namespace tapewarp::cuda {

class Stream {
 public:
  /// Blocks of a lower `priority` start first.
  explicit Stream(int priority = 0) {
    TAPEWARP_CUDA_CHECK(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, priority));
  }
  Stream(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(stream_); }

  operator cudaStream_t() const { return stream_; }
  void wait() const { TAPEWARP_CUDA_CHECK(cudaStreamSynchronize(stream_)); }

 private:
  cudaStream_t stream_ = nullptr;
};

/// A point in one stream that others can wait for.
class StreamEvent {
 public:
  StreamEvent() { TAPEWARP_CUDA_CHECK(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming)); }
  StreamEvent(const StreamEvent&) = delete;
  ~StreamEvent() { cudaEventDestroy(event_); }

  void record(cudaStream_t stream) { TAPEWARP_CUDA_CHECK(cudaEventRecord(event_, stream)); }
  void hold_back(cudaStream_t stream) const { TAPEWARP_CUDA_CHECK(cudaStreamWaitEvent(stream, event_)); }

 private:
  cudaEvent_t event_ = nullptr;
};

/// For work beside that of another stream. Its blocks start first.
class SideStream {
 public:
  /// What is added to it comes after `start`.
  cudaStream_t fork(const StreamEvent& start) {
    start.hold_back(stream_);
    is_forked_ = true;
    return stream_;
  }

  void join(cudaStream_t main) {
    if (!std::exchange(is_forked_, false)) return;
    done_.record(stream_);
    done_.hold_back(main);
  }

 private:
  Stream stream_{-1};
  StreamEvent done_;
  bool is_forked_ = false;
};

constexpr std::uint32_t blocks_for(std::size_t items, std::size_t per_block) {
  return static_cast<std::uint32_t>((items + per_block - 1) / per_block);
}

struct Grid {
  dim3 blocks;
  unsigned threads;
  cudaStream_t stream;
  std::size_t shared_bytes = 0;
};

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, const Arguments&... arguments) {
  kernel<<<grid.blocks, grid.threads, grid.shared_bytes, grid.stream>>>(arguments...);
  TAPEWARP_CUDA_CHECK(cudaGetLastError());
}

template <class Body>
__global__ void for_each_kernel(std::uint32_t count, Body body) {
  const std::uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

/// Whether the card runs this program's code for Hopper or later.
bool has_early_launches();

/// A kernel that `launch_early` starts calls this before it touches what other kernels do.
__device__ inline void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

/// The card prepares this kernel while the one before it ends, which spares a few microseconds.
template <class... Parameters, class... Arguments>
void launch_early(void (*kernel)(Parameters...), const Grid& grid, const Arguments&... arguments) {
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid.blocks, grid.threads, grid.shared_bytes,
                                  grid.stream, &early,       has_early_launches() ? 1U : 0U};
  TAPEWARP_CUDA_CHECK(cudaLaunchKernelEx(&config, kernel, arguments...));
}

}  // namespace tapewarp::cuda
