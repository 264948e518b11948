#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "formula/plan.hpp"

namespace tapewarp::formula {

/// Whose number a node is.
struct Reach {
  enum class Kind : std::uint8_t {
    anyone,  ///< made of constants, times and `of`, so that it takes the side of what uses it
    market,  ///< made of those and at least one aggregate of the whole market
    symbol,
  };

  Kind kind = Kind::anyone;
  /// Whether it depends on the steps that its own row has taken. Only the market's row takes every step.
  bool remembers = false;

  bool is_market() const { return kind == Kind::market; }
};

/// By frame and node.
using Reaches = std::vector<std::vector<Reach>>;

/// Of a group from `group_loops`, given those of the groups before it and of the frames that it reads.
Reach reach_of(const Plan& plan, FrameId frame, std::span<const NodeId> group, const Reaches& known);

}  // namespace tapewarp::formula
