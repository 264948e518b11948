#pragma once

#include <cstdint>

#include "formula/lowering/graph.hpp"

// How much room the state of a duration window or of a `per` gets: the frame's cap, or less if less will do.
namespace tapewarp::formula {

std::int64_t most_steps(const Frame& frame, const Session& session, Nanos duration);
std::int64_t most_keys(const Graph& graph, FrameId frame, const Session& session, NodeId key);

}  // namespace tapewarp::formula
