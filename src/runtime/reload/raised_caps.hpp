#pragma once

#include <optional>

#include "formula/plan.hpp"
#include "runtime/pipeline/snapshot.hpp"

namespace tapewarp {

/// A node's key includes its cap, and the first release had lower ones by default. This gives the state that
/// was made under those the keys of `plan`, but for nodes that some symbol has run into the cap of, and all
/// that read them. Nothing if there is no such state.
std::optional<SavedState> with_raised_caps(const SavedState& before, const Plan& plan);

}  // namespace tapewarp
