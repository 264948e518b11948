#pragma once

#include "engine/pool/block.hpp"
#include "ops/span.hpp"

namespace tapewarp {

/// The least power of two that is at least `count`, which is not 0.
TAPEWARP_SHARED std::uint64_t power_of_two_for(std::uint64_t count) {
  std::uint64_t power = 1;
  while (power < count) power *= 2;
  return power;
}

/// Of a window or look-back that keeps its own history. The block has rings of `a`, of `b` if it is read,
/// and of stamps if there is a duration, and then a window's suffixes. A window's prefix follows this.
struct WindowState {
  static constexpr std::uint64_t least_capacity = 8;

  ops::Span span;
  Block block;
  /// While this is 0, what is derived from the history has to be made again. A window has the step here that
  /// may go on from its prefix.
  std::uint64_t derived;

  TAPEWARP_SHARED std::uint64_t mask() const { return block.capacity - 1; }
  template <class T = double>
  TAPEWARP_SHARED T* ring(std::uint32_t index) const {
    return reinterpret_cast<T*>(block.words + index * block.capacity);
  }
  template <class Sum>
  TAPEWARP_SHARED Sum& prefix() {
    return *reinterpret_cast<Sum*>(this + 1);
  }

  /// How many of the newest steps matter, up to `most`. A `delay` reads the one before the window.
  TAPEWARP_SHARED std::uint64_t kept(std::uint64_t most) const {
    const std::uint64_t count = span.steps - (span.front > 0 ? span.front - 1 : 0);
    return count < most ? count : most;
  }

  /// Whether the rings have room for `steps`, and not far more.
  TAPEWARP_SHARED bool suits(std::uint64_t steps) const {
    return steps <= block.capacity && (3 * steps >= block.capacity || block.capacity <= least_capacity);
  }

  TAPEWARP_SHARED Resize resized(BlockShape shape, std::uint64_t steps, std::uint64_t most) {
    const std::uint64_t capacity = power_of_two_for(steps > least_capacity ? steps : least_capacity);
    return {&block, block, shape, capacity, span.steps - (block.capacity > 0 ? kept(most) : 0), span.steps};
  }
};

}  // namespace tapewarp
