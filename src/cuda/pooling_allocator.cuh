#pragma once

#include "cuda/allocator.cuh"
#include "engine/pool/state_pool.hpp"

namespace tapewarp::cuda {

/// One whose kernels may ask for blocks of the pool, as engine/device.hpp describes.
class PoolingAllocator : public Allocator {
 public:
  virtual Resizer resizer() = 0;
  virtual bool finish_resizes() = 0;
};

}  // namespace tapewarp::cuda
