#pragma once

#include <span>

#include "cuda/pooling_allocator.cuh"
#include "cuda/serial/lone_node.hpp"

namespace tapewarp::cuda {

/// Gives many rows of each symbol their slots at once. Only new keys are taken in turn.
class SlotFinder {
 public:
  /// The nodes are `Op::slot`s.
  SlotFinder(Memory& memory, std::span<const LoneNode> nodes) : count_(nodes.size()) {
    nodes_.assign(memory, nodes);
  }

  /// Waits for the card.
  void run(PoolingAllocator& device, const FrameView& view);

 private:
  Array<LoneNode> nodes_;
  std::size_t count_;
  Array<bool, Place::state> has_new_keys_;  // by node and segment, and false between batches
};

}  // namespace tapewarp::cuda
