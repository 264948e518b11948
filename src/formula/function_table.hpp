#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formula/syntax/syntax.hpp"

namespace tapewarp::formula {

/// Functions by name, in any letter case.
class FunctionTable {
 public:
  /// Fails in `source` if the name is taken.
  void add(Function function, const Source& source);
  /// Null if there is none. Valid until the next `add`.
  const Function* find(std::string_view name) const;
  /// In the order in which they were added.
  const std::vector<Function>& all() const { return functions_; }

 private:
  std::vector<Function> functions_;
  std::unordered_map<std::string, std::size_t> indices_;
};

/// False for the library's helpers, whose names start with `_`.
bool is_public(const Function& function);

/// Such as `ema(x, n = 30)`.
std::string signature(const Function& function);

/// The names of the outputs that are read as `call(...).field`.
std::vector<std::string_view> field_names(const Function& function);

}  // namespace tapewarp::formula
