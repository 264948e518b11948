#pragma once

#include "engine/device.hpp"
#include "ops/bar.hpp"

namespace tapewarp {

/// A tick, and the end of the period that it goes to, or `never` if it goes to none.
template <class Bar>
struct alignas(16) Booking {
  Nanos end;
  typename Bar::Entry entry;
};

/// A thread of a GPU is slow to walk a busy symbol's ticks. So a card cuts the bookings into tiles, and works
/// out beforehand what a bar comes to after each tile that is all of one symbol and period.
template <class Bar>
struct BarTiles {
  static constexpr std::uint32_t rows = 32;

  struct Tile {
    std::uint32_t run_end;  ///< the first later tile that is not of the same bar; 0 if this one is mixed
    Bar bar;
  };

  const Tile* tiles = nullptr;  ///< null if there are none
  const Booking<Bar>* bookings = nullptr;
  std::uint32_t count = 0;

  /// The end of the whole tiles of one bar that begin at `row`, or else `row`.
  TAPEWARP_SHARED std::uint32_t run_end(std::uint32_t row) const {
    if (tiles == nullptr || row % rows != 0 || row / rows >= count || tiles[row / rows].run_end == 0)
      return row;
    return tiles[row / rows].run_end * rows;
  }
  /// `row` is the end of a whole tile.
  TAPEWARP_SHARED const Bar& bar_before(std::uint32_t row) const { return tiles[row / rows - 1].bar; }
};

}  // namespace tapewarp
