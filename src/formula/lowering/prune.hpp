#pragma once

#include <vector>

#include "formula/plan.hpp"

namespace tapewarp::formula {

/// By frame and node: whether an output depends on it.
std::vector<std::vector<bool>> find_needed(const Plan& plan);

/// Drops the nodes that no output needs, and the unnamed frames that this leaves empty.
void prune(Plan& plan);

}  // namespace tapewarp::formula
