#pragma once

#include "cuda/allocator.cuh"
#include "engine/frame_view.hpp"
#include "engine/rows/bar_tiles.hpp"

namespace tapewarp::cuda {

/// Fills the tiles of a time frame's `ticks`. `view` lends the open bars, of which a symbol has up to
/// `capacity`.
template <class Bar>
void sum_bar_tiles(Allocator& device, Array<std::byte>& scratch, const FrameView& view,
                   std::uint32_t capacity, const Rows& ticks, const Booking<Bar>* bookings,
                   typename BarTiles<Bar>::Tile* tiles);

}  // namespace tapewarp::cuda
