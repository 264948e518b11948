#pragma once

#include "formula/definitions.hpp"
#include "formula/plan.hpp"

namespace tapewarp::formula {

/// Resolves the names in `definitions`, expands their functions, and gives the nodes that the outputs need.
Plan lower(const Definitions& definitions, const FunctionTable& library, const Source& source);

}  // namespace tapewarp::formula
