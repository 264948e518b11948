#pragma once

#include "cuda/allocator.cuh"
#include "engine/pool/state_pool.hpp"

namespace tapewarp::cuda {

/// The blocks that kernels have asked the pool for. The host chooses them, and the card moves their contents.
class ResizeQueue {
 public:
  struct Move {
    Resize resize;
    std::uint64_t* to;
  };

  /// The pool outlives its use.
  void use(StatePool& pool) { resizer_.pool = &pool; }
  Resizer resizer(Allocator& device);
  /// Waits for the kernels, and returns whether any of them awaits a block.
  bool finish(Allocator& device);

 private:
  Resizer resizer_;
  Array<Resize, Place::host> queue_;  // it ends at the first without an owner
  Array<std::uint32_t, Place::state> queued_;
  Array<std::uint32_t, Place::host> is_awaited_;
  Array<Move, Place::host> moves_;
};

}  // namespace tapewarp::cuda
