#include "engine/rows/symbol_order.hpp"

#include <algorithm>
#include <numeric>

namespace tapewarp {

const SymbolId* SymbolOrder::sorted(Memory& memory, std::uint32_t symbols) {
  const auto known = static_cast<SymbolId>(order_.size());
  if (symbols == known) return copy_.data();
  const auto by_name = [&](SymbolId a, SymbolId b) { return table_.name(a) < table_.name(b); };
  order_.resize(symbols);
  const auto added = order_.begin() + known;
  std::iota(added, order_.end(), known);
  std::sort(added, order_.end(), by_name);
  std::inplace_merge(order_.begin(), added, order_.end(), by_name);
  return copy_.assign(memory, order_);
}

}  // namespace tapewarp
