#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "events/symbol_table.hpp"

namespace tapewarp {

/// Finds the symbols of a table in a list of names, as they appear.
class SymbolList {
 public:
  static constexpr std::uint32_t absent = ~std::uint32_t{0};

  /// `names` and `table` outlive this.
  SymbolList(std::span<const std::string> names, const SymbolTable& table) : new_names_(table) {
    for (std::uint32_t place = 0; place < names.size(); ++place) place_of_.emplace(names[place], place);
  }

  /// For at least the first `symbols` of the table: the place in the list, or `absent`.
  std::span<const std::uint32_t> places(std::uint32_t symbols) {
    new_names_.visit(symbols, [&](SymbolId id, std::string_view name) {
      const auto found = place_of_.find(name);
      const std::uint32_t place = found != place_of_.end() ? found->second : absent;
      if (id == places_.size()) places_.push_back(place);
      revisions_ += std::exchange(places_[id], place) != place ? 1 : 0;
    });
    return places_;
  }
  /// Counts the places that have changed after `places` gave them, as a number went to another symbol.
  std::uint64_t revisions() const { return revisions_; }

 private:
  NewNames new_names_;
  std::uint64_t revisions_ = 0;
  std::unordered_map<std::string_view, std::uint32_t> place_of_;
  std::vector<std::uint32_t> places_;
};

}  // namespace tapewarp
