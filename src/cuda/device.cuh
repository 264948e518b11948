#pragma once

#include "cuda/chores.cuh"
#include "cuda/inbox.cuh"
#include "cuda/program.cuh"
#include "cuda/risk.hpp"
#include "cuda/sort_and_scan.cuh"
#include "engine/state_budget.hpp"

namespace tapewarp::cuda {

template <class Body>
__global__ void for_each_kernel(std::uint32_t count, Body body) {
  const std::uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

/// The card, in the form that engine/device.hpp describes. All of it runs on one stream, in order.
class Device final : public Allocator {
 public:
  using Program = cuda::Program;
  using Inbox = cuda::Inbox;

  Device() {
    cudaDeviceProp properties{};
    TAPEWARP_CUDA_CHECK(cudaGetDeviceProperties(&properties, 0));
    name_ = properties.name;
    std::size_t total_bytes = 0;
    TAPEWARP_CUDA_CHECK(cudaMemGetInfo(&free_bytes_, &total_bytes));
    number_.reserve(*this, 1);
  }

  std::string name() const { return "cuda (" + name_ + ")"; }
  /// Growing the state needs room for its old copy too.
  StateBudget state_budget() const { return {(free_bytes_ - 2 * column_budget()) / 2, "the GPU"}; }
  std::size_t column_budget() const { return free_bytes_ / 8; }
  static std::size_t whole_columns(const Schedule& schedule) { return schedule.columns; }

  cudaStream_t stream() override {
    chores_.launch_all();
    return stream_;
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    UploadChore chore{static_cast<std::byte*>(to), bytes};
    if (bytes > sizeof chore.bytes) return Allocator::upload(to, from, bytes);
    std::memcpy(chore.bytes, from, bytes);
    chores_.add(chore);
  }

  template <class Body>
  void for_each(std::uint32_t count, const Body& body, unsigned threads = 256) {
    if (count > 2 * chore_threads) {
      launch(for_each_kernel<Body>, {blocks_for(count, threads), threads, stream()}, count, body);
    } else if (count > 0) {
      chores_.add(LoopChore<Body>{count, body});
    }
  }

  template <class Body>
  void for_each_heavy(std::uint32_t count, const Body& body) {
    for_each(count, body, 32);
  }

  void exclusive_sum(std::uint32_t* numbers, std::uint32_t count) {
    if (count <= 24 * chore_threads) return chores_.add(ScanChore{numbers, count});
    cub_exclusive_sum(*this, library_scratch_, numbers, count);
  }

  void sort(std::uint32_t* keys, std::uint32_t* values, std::uint32_t* sorted_keys,
            std::uint32_t* sorted_values, std::uint32_t count, int bits) {
    if (count <= chore_threads)
      return chores_.add(SortChore{keys, values, sorted_keys, sorted_values, count});
    cub_sort(*this, library_scratch_, keys, values, sorted_keys, sorted_values, count, bits);
  }

  std::uint32_t read(const std::uint32_t* number) {
    chores_.add(ReadChore{number_.data(), number});
    wait();
    return *number_.data();
  }

  void wait() { TAPEWARP_CUDA_CHECK(cudaStreamSynchronize(stream())); }

 private:
  std::string name_;
  std::size_t free_bytes_ = 0;
  Stream stream_;
  Chores chores_{stream_};
  Array<std::uint32_t, Place::host> number_;
  Array<std::byte> library_scratch_;
};

}  // namespace tapewarp::cuda
