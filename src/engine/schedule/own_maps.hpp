#pragma once

#include <optional>
#include <set>
#include <vector>

#include "formula/plan.hpp"

namespace tapewarp {

/// A sweep's positions mostly end in a little arithmetic of their own on a few series that they share, as
/// 1,000 comparisons do on 65 averages.
struct OwnMaps {
  /// The maps that nothing else needs, in the frame's order, so that the position is the last. There are none
  /// if the position itself is among the `inputs`.
  std::vector<std::vector<NodeId>> of_position;
  /// What those read, other than constants.
  std::set<NodeId> inputs;
};

/// For a frame with `scoring`. Empty unless the inputs are fewer than the positions. The nodes that are
/// `needed_elsewhere` are no position's own.
std::optional<OwnMaps> find_own_maps(const Frame& frame, const std::set<NodeId>& needed_elsewhere);

}  // namespace tapewarp
