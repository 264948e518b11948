#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/number.hpp"

// State whose size depends on the market lies in blocks from a pool: a window's rings, or the keys of a
// `per`.
namespace tapewarp {

/// Lies in a symbol's state, and starts as zero bytes.
struct Block {
  std::uint64_t* words;
  std::uint64_t capacity;  ///< in steps or keys; a power of two, or 0
};

/// A block has a word for each item in each of its `rings`, and then `item_words` for each item.
/// With no rings it is a table of keys, which also has their index.
struct BlockShape {
  std::uint32_t rings = 0;
  std::uint32_t item_words = 0;

  TAPEWARP_SHARED bool is_table() const { return rings == 0; }
  TAPEWARP_SHARED std::size_t words(std::size_t capacity) const {
    return capacity * (item_words + (is_table() ? 1 : rings));
  }
};

/// Asks for a block of another capacity, with the items from `first` to before `end` of the old one.
struct Resize {
  Block* owner;
  Block old;
  BlockShape shape;
  std::uint64_t capacity;  ///< 0 gives the block back
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

/// Fills the new block of a `Resize`. `lanes` threads may share the work.
TAPEWARP_SHARED void move_block(const Resize& resize, std::uint64_t* to, std::size_t lane,
                                std::size_t lanes) {
  const std::uint64_t* from = resize.old.words;
  const std::size_t before = resize.old.capacity;
  const std::size_t after = resize.capacity;
  const auto [rings, width] = resize.shape;
  if (lane == 0) *resize.owner = {to, after};
  if (resize.shape.is_table()) {
    // New keys start from zero bytes, and the index is made again.
    for (std::size_t i = lane; i < resize.shape.words(after); i += lanes)
      to[i] = i < resize.end * width ? from[i] : 0;
    return;
  }
  for (std::uint64_t step = resize.first + lane; step < resize.end; step += lanes) {
    const std::size_t source = step & (before - 1);
    const std::size_t target = step & (after - 1);
    for (std::size_t ring = 0; ring < rings; ++ring) to[ring * after + target] = from[ring * before + source];
    for (std::size_t i = 0; i < width; ++i)
      to[rings * after + target * width + i] = from[rings * before + source * width + i];
  }
}

}  // namespace tapewarp
