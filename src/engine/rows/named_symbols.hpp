#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/frame_view.hpp"

namespace tapewarp {

/// The numbers of the symbols that a plan names, or `no_symbol` until they appear. They never expire.
class NamedSymbols {
 public:
  NamedSymbols(const Plan& plan, const SymbolTable& table) : plan_(plan), new_names_(table) {
    ids_.emplace(market_symbol, no_symbol);
    for (const std::string& name : plan.named_symbols) ids_.emplace(name, no_symbol);
  }

  void look_among(std::uint32_t symbols) {
    new_names_.visit(symbols, [&](SymbolId id, std::string_view name) {
      if (const auto named = ids_.find(name); named != ids_.end()) named->second = id;
    });
  }

  SymbolId market() const { return ids_.at(market_symbol); }
  SymbolId operator[](std::size_t index) const { return ids_.at(plan_.named_symbols[index]); }

 private:
  const Plan& plan_;
  NewNames new_names_;
  std::unordered_map<std::string_view, SymbolId> ids_;
};

}  // namespace tapewarp
