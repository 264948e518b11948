#pragma once

#include <optional>
#include <vector>

#include "cuda/compiled/kernel.cuh"
#include "engine/frame_view.hpp"
#include "engine/memory.hpp"

namespace tapewarp::cuda {

/// A stage's maps over many rows. They are interpreted until they have been compiled.
class MapPass {
 public:
  MapPass(Memory& memory, std::span<const Instruction> maps);

  /// `constants` lie on the card.
  void run(cudaStream_t stream, const FrameView& view, const double* constants);

 private:
  struct Piece {
    std::span<const Instruction> on_card;
    std::optional<CompiledKernel> kernel;  ///< unless it is too long
  };

  Array<Instruction> instructions_;
  std::vector<Piece> pieces_;
  std::uint64_t rows_ = 0;  // so far
};

}  // namespace tapewarp::cuda
