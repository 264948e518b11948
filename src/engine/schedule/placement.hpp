#pragma once

#include <vector>

#include "engine/schedule/schedule.hpp"
#include "engine/schedule/staging.hpp"

namespace tapewarp {

/// Where each node's values lie while a batch is computed.
struct Placement {
  std::vector<Operand> of_node;
  ColumnId kept_columns = 0;
  ColumnId columns = 0;
};

/// Whether a node's column is filled before the first stage.
constexpr bool is_loaded(Op op) {
  return class_of(op) == OpClass::source && op != Op::constant;
}

/// Keeps what it can inside its pass of maps, and reuses a column once its last reader has run.
Placement place_nodes(const Frame& frame, const std::vector<StageNodes>& stages,
                      const std::vector<NodeId>& results);

}  // namespace tapewarp
