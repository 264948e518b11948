#pragma once

#include <vector>

#include "formula/plan.hpp"

namespace tapewarp {

/// The nodes of one stage, each list in the frame's order.
struct StageNodes {
  std::vector<NodeId> maps;  ///< and constants that need a column
  std::vector<NodeId> tasks;
  /// Nodes that go row by row together: a loop, or one node with a duration or a slot.
  std::vector<std::vector<NodeId>> serials;
};

/// Orders the nodes that `results` need into few stages. A map runs as late as it can, so that long chains
/// fuse. Windows and recurrences wait for each other, since each stage of them pays for the busiest symbol.
std::vector<StageNodes> order_into_stages(const Frame& frame, const std::vector<NodeId>& results);

/// Calls `use` with each node of the same frame that `node` reads.
template <class Use>
void for_each_argument(const Node& node, Use use) {
  if (class_of(node.op) == OpClass::source) return;
  for (const NodeId argument : node.arguments) {
    if (argument != no_node) use(argument);
  }
  if (node.slot != no_node) use(node.slot);
}

}  // namespace tapewarp
