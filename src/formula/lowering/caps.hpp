#pragma once

#include <cstdint>

#include "formula/lowering/graph.hpp"

// The most that a duration window or a `per` can hold: the frame's cap, or less where no market gives more.
namespace tapewarp::formula {

std::int64_t most_steps(const Frame& frame, const Session& session, Nanos duration);
std::int64_t most_keys(const Graph& graph, FrameId frame, const Session& session, NodeId key);

}  // namespace tapewarp::formula
