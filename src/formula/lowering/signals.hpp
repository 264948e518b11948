#pragma once

#include "formula/definitions.hpp"
#include "formula/lowering/graph.hpp"

namespace tapewarp::formula {

/// The node that is true where `signal` fires. `condition` is its formula as 1, 0 or undefined.
NodeId lower_firing(Graph& graph, FrameId frame, const SignalDefinition& signal, NodeId condition);

}  // namespace tapewarp::formula
