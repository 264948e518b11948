#pragma once

#include <memory>
#include <vector>

#include "cuda/serial/interpreter.cuh"

namespace tapewarp::cuda {

/// The serial programs that need not go row by row: windows by duration, slots, and what is kept by key.
/// Where symbols have few rows, it is still quickest to interpret them.
class ParallelSerials {
 public:
  /// `schedule` outlives this.
  ParallelSerials(PoolingAllocator& device, const Schedule& schedule);
  ~ParallelSerials();

  static bool takes(const Schedule& schedule, const Serial& serial);
  /// The room that it needs for each row, in doubles.
  static std::size_t scratch_columns(const Schedule& schedule);

  void start_batch();
  void run(PoolingAllocator& device, std::size_t stage, const FrameView& view, bool are_sparse,
           Interpreter& interpreter);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tapewarp::cuda
