#pragma once

#include <vector>

#include "cuda/allocator.cuh"
#include "engine/pool/state_pool.hpp"

namespace tapewarp::cuda {

/// The blocks that kernels have asked the pool for. The host chooses them, and the card moves their contents.
class ResizeQueue {
 public:
  /// The pool outlives its use.
  void use(StatePool& pool) { resizer_.pool = &pool; }
  Resizer resizer(Allocator& device);
  /// Waits for the kernels, and returns whether they asked for any.
  bool finish(Allocator& device);

 private:
  Resizer resizer_;
  Array<Resize> queue_;
  Array<std::uint32_t, Place::state> queued_;
  Array<std::uint32_t, Place::host> is_pending_;
  Array<std::uint64_t*> new_blocks_;
  std::vector<Resize> taken_;
};

}  // namespace tapewarp::cuda
