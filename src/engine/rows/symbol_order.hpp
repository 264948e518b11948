#pragma once

#include <vector>

#include "engine/memory.hpp"
#include "events/symbol_table.hpp"

namespace tapewarp {

/// The symbols in the order of their bytes, which does not depend on who traded first. Vacant numbers
/// come last.
class SymbolOrder {
 public:
  explicit SymbolOrder(const SymbolTable& table) : table_(table), new_names_(table) {}

  /// The first `symbols` of the table, where the back end reads them.
  const SymbolId* sorted(Memory& memory, std::uint32_t symbols);

  /// What `sorted` last gave, on the host.
  std::span<const SymbolId> on_host() const { return order_; }

 private:
  const SymbolTable& table_;
  NewNames new_names_;
  std::vector<SymbolId> order_;
  std::size_t named_ = 0;  // at the front of that
  Array<SymbolId> copy_;
};

}  // namespace tapewarp
