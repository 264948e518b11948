#include <mutex>

#include "cuda/backend.hpp"
#include "cuda/device.cuh"
#include "cuda/scoring.cuh"
#include "engine/engine.hpp"

namespace tapewarp::cuda {
namespace {

__device__ ChoreList::Run found_chore;

__global__ void __launch_bounds__(chore_threads) chores_kernel(const __grid_constant__ ChoreList list) {
  for (std::uint32_t i = 0; i < list.count; ++i) {
    const ChoreList::Chore& chore = list.chores[i];
    if (i > 0 && chore.turn == 0) meet();
    chore.run(list.works + chore.offset, chore.turn);
  }
}

}  // namespace

Chores::Chores(cudaStream_t stream) : stream_(stream) {
  int card = 0;
  int processors = 0;
  TAPEWARP_CUDA_CHECK(cudaGetDevice(&card));
  TAPEWARP_CUDA_CHECK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, card));
  most_blocks_ = std::min<unsigned>(processors, max_chore_blocks);
}

void Chores::launch_all() {
  if (list_.count == 0) return;
  ChoreList list = list_;
  list_.count = list_.used_bytes = 0;
  const unsigned blocks = need_many_blocks() ? std::min(most_blocks_, blocks_for(threads_, 32)) : 1;
  threads_ = 0;
  turn_to_card();
  if (blocks == 1) return launch(chores_kernel, {1, chore_threads, stream_}, list);
  // Blocks that wait for each other must all be running.
  void* arguments[] = {&list};
  TAPEWARP_CUDA_CHECK(
      cudaLaunchCooperativeKernel(chores_kernel, blocks, chore_threads, arguments, 0, stream_));
}

ChoreList::Run Chores::find(void (*kernel)(ChoreList::Run*)) const {
  turn_to_card();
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

std::unique_ptr<Backend> make_backend(const Plan& plan, const SymbolTable& symbols, Nanos grace,
                                      unsigned card) {
  choose_card(card);
  return std::make_unique<Engine<Device>>(plan, symbols, grace);
}

}  // namespace tapewarp::cuda
