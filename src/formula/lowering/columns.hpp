#pragma once

#include "formula/definitions.hpp"
#include "formula/lowering/graph.hpp"

namespace tapewarp::formula {

/// A further column of the input, at the steps of `frame`. Like quotes, it has an unnamed frame of its own.
NodeId lower_column(Graph& graph, FrameId frame, const ColumnDefinition& column);

}  // namespace tapewarp::formula
