#include <mutex>

#include "cuda/backend.hpp"
#include "cuda/device.cuh"
#include "cuda/scoring.cuh"
#include "engine/engine.hpp"

namespace tapewarp::cuda {
namespace {

__device__ ChoreList::Run found_chore;

__global__ void probe_kernel() {}

__global__ void __launch_bounds__(chore_threads) chores_kernel(const __grid_constant__ ChoreList list) {
  for (std::uint32_t i = 0; i < list.count; ++i) {
    list.chores[i].run(list.works + list.chores[i].offset);
    __syncthreads();
  }
}

}  // namespace

void Chores::launch_all() {
  if (list_.count == 0) return;
  const ChoreList list = list_;
  list_.count = list_.used_bytes = 0;
  launch(chores_kernel, {1, chore_threads, stream_}, list);
}

ChoreList::Run Chores::find(void (*kernel)(ChoreList::Run*)) const {
  ChoreList::Run* place = nullptr;
  TAPEWARP_CUDA_CHECK(cudaGetSymbolAddress(reinterpret_cast<void**>(&place), found_chore));
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  launch(kernel, {1, 1, stream_}, place);
  ChoreList::Run run = nullptr;
  TAPEWARP_CUDA_CHECK(cudaMemcpyAsync(&run, place, sizeof run, cudaMemcpyDeviceToHost, stream_));
  TAPEWARP_CUDA_CHECK(cudaStreamSynchronize(stream_));
  return run;
}

std::string unavailable_reason() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) return "no NVIDIA driver is installed";
  // This starts the card, and fails too if the program has no code for it.
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, probe_kernel);
  cudaGetLastError();
  return status == cudaSuccess ? "" : cudaGetErrorString(status);
}

std::unique_ptr<Backend> make_backend(const Plan& plan, const SymbolTable& symbols, Nanos grace) {
  return std::make_unique<Engine<Device>>(plan, symbols, grace);
}

}  // namespace tapewarp::cuda
