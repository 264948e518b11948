#pragma once

#include "engine/actions/scaling.hpp"
#include "engine/schedule/schedule.hpp"

// Where the numbers that an action changes lie in a symbol's state.
namespace tapewarp {

/// `count` numbers, `stride` bytes apart, and so for each slot if they are kept by key.
struct ScaledCells {
  Scaling scaling;
  std::size_t offset = 0;
  std::uint32_t count = 1;
  std::uint32_t stride = sizeof(double);
  KeyedPlace keyed;
  /// Unless this is `no_ring`, they are the newest steps in that ring of the `WindowState` at `offset`.
  std::uint32_t ring = no_ring;

  static constexpr std::uint32_t no_ring = ~std::uint32_t{0};
};

/// What the frame's nodes remember.
std::vector<ScaledCells> cells_of_nodes(const Frame& frame, const Schedule& schedule,
                                        const std::vector<Scaling>& scalings);

/// Its open bars, and the last one that closed.
std::vector<ScaledCells> cells_of_bars(const Frame& frame, const Schedule& schedule, UnitChange change);

}  // namespace tapewarp
