#include <algorithm>
#include <atomic>

#include "cuda/backend.hpp"
#include "cuda/card.hpp"
#include "cuda/stream.cuh"

namespace tapewarp::cuda {
namespace {

constexpr int no_card = -1;
std::atomic<int> chosen_card{no_card};

__global__ void probe_kernel() {}

}  // namespace

std::string unavailable_reason(unsigned card) {
  int number = 0;
  if (cudaDriverGetVersion(&number) != cudaSuccess || number == 0) return "no NVIDIA driver is installed";
  cudaError_t status = cudaGetDeviceCount(&number);
  if (status == cudaSuccess && card >= static_cast<unsigned>(number))
    return "there is no device " + std::to_string(card) + ": the last is " + std::to_string(number - 1);
  if (status == cudaSuccess) status = cudaSetDevice(static_cast<int>(card));
  // This fails too if the program has no code for the card.
  cudaFuncAttributes attributes{};
  if (status == cudaSuccess) status = cudaFuncGetAttributes(&attributes, probe_kernel);
  cudaGetLastError();
  return status == cudaSuccess ? "" : cudaGetErrorString(status);
}

void choose_card(unsigned number) {
  int earlier = no_card;
  if (!chosen_card.compare_exchange_strong(earlier, static_cast<int>(number)) &&
      earlier != static_cast<int>(number)) {
    throw Error("this process uses device " + std::to_string(earlier) +
                ", and another needs a process of its own");
  }
  turn_to_card();
}

bool has_early_launches() {
  static const bool has_them = [] {
    cudaFuncAttributes attributes{};
    TAPEWARP_CUDA_CHECK(cudaFuncGetAttributes(&attributes, probe_kernel));
    return attributes.ptxVersion >= 90;
  }();
  return has_them;
}

void turn_to_card() {
  TAPEWARP_CUDA_CHECK(cudaSetDevice(std::max(chosen_card.load(), 0)));
}

}  // namespace tapewarp::cuda
