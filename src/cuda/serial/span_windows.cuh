#pragma once

#include <span>

#include "cuda/pooling_allocator.cuh"
#include "cuda/serial/lone_node.hpp"

namespace tapewarp::cuda {

/// Windows and look-backs that keep their own history, over many rows of each symbol at once.
class SpanWindows {
 public:
  struct Task {
    LoneNode node;
    std::size_t scratch_at;  ///< in words for each row
  };
  /// What one pass tells a later one about a task's segment.
  struct Note {
    unsigned long long dropped;
    bool is_out_of_order;
    bool is_waiting;
  };
  /// All of a program's stages share it.
  struct Scratch {
    Array<std::uint64_t> rows;
    Array<Note> notes;
    Array<std::uint32_t> blocks;
  };

  /// Up to this many rows take one launch.
  static constexpr std::uint32_t few_rows = 2048;

  SpanWindows(Memory& memory, std::span<const LoneNode> nodes);

  static std::size_t scratch_words(const SerialStep& step) { return 2 + step.shape.item_words; }
  /// Waits for the card.
  void run(PoolingAllocator& device, const FrameView& view, Scratch& scratch) const;

 private:
  Array<Task> tasks_;
  std::size_t count_ = 0;
  std::size_t scratch_words_ = 0;
};

}  // namespace tapewarp::cuda
