#pragma once

#include <vector>

#include "cuda/compiled/kernel.cuh"
#include "cuda/compiled/loop_job.hpp"
#include "cuda/pooling_allocator.cuh"

namespace tapewarp::cuda {

/// The loops of one stage that can be compiled.
class CompiledLoops {
 public:
  /// Takes them out of `serials`.
  CompiledLoops(Memory& memory, const Schedule& schedule, std::vector<Serial>& serials);

  /// To be interpreted while they are not ready.
  const std::vector<Serial>& serials() const { return serials_; }
  /// False if there are none.
  bool are_ready();

  /// Before `run`, which cannot wait for room as the interpreter does. It waits for the card if a loop holds
  /// a window or a look-back.
  void fit_rings(PoolingAllocator& device, const FrameView& view) const;
  void run(cudaStream_t stream, const FrameView& view) const;
  /// Gives back the room that windows by duration had for a large batch.
  void trim_rings(PoolingAllocator& device, const FrameView& view) const;

 private:
  /// A few shapes share a kernel, so that they run side by side.
  struct Group {
    CompiledKernel kernel;
    std::uint32_t first;
    std::uint32_t count;
  };

  void resize_rings(PoolingAllocator& device, const FrameView& view, bool for_batch) const;

  std::vector<Serial> serials_;
  std::vector<Group> groups_;
  Array<Loop> loops_;
  Array<std::uint64_t> words_;
  Array<ColumnId> columns_;
  Array<SerialStep> ring_steps_;
  std::uint32_t ring_count_ = 0;
  bool has_durations_ = false;
};

}  // namespace tapewarp::cuda
