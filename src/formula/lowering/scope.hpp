#pragma once

#include <string>
#include <vector>

#include "formula/definitions.hpp"

namespace tapewarp::formula {

/// A function with its arguments. Equal calls share one, and so share their locals.
struct Call {
  const Function* function = nullptr;
  NodeId slot = no_node;
  std::vector<NodeId> arguments;
  std::vector<NodeId> locals;  ///< `no_node` until they are used
};

/// Where a formula is being lowered: in a value, a signal or a call.
struct Scope {
  FrameId frame = 0;
  NodeId slot = no_node;          ///< of the innermost `per`
  std::size_t depth = 0;          ///< of the user's formulas that led here
  std::size_t library_depth = 0;  ///< of the library's calls since the last of those
  const Scope* outer = nullptr;
  const Expression* site = nullptr;  ///< the name or call in `outer` that led here

  const Binding* binding = nullptr;  ///< in a value or signal
  Call* call = nullptr;
  std::size_t locals_in_sight = 0;
  bool in_prev = false;

  bool in_library() const { return call != nullptr && call->function->built_in; }
};

/// Points at the user's text, and then at the calls of the user's functions that led there.
[[noreturn]] void fail_in(const Source& source, Place place, const Scope& inner, std::string message);

/// The values and functions that lead from the binding of `again` back to it, as `a -> f() -> a`.
std::string describe_cycle(const Definitions& definitions, const Scope& again);

}  // namespace tapewarp::formula
