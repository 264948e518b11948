#pragma once

#include <string_view>

#include "publish/recovery/recovery_answers.hpp"
#include "publish/reloadable_sink.hpp"
#include "publish/send/sequences.hpp"

// The live publisher's part of a checkpoint.
namespace tapewarp {

SavedState save_live_state(const Sequences& sequences, const Kept& kept, const SymbolTable& symbols);
/// Fills `kept`, which is new, and interns the symbols. Throws Error if `saved` is damaged.
Sequences restore_live_state(std::string_view saved, Kept& kept, SymbolTable& symbols);

}  // namespace tapewarp
