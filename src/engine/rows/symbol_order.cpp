#include "engine/rows/symbol_order.hpp"

#include <algorithm>

namespace tapewarp {

const SymbolId* SymbolOrder::sorted(Memory& memory, std::uint32_t symbols) {
  std::vector<SymbolId> changed;
  new_names_.visit(symbols, [&](SymbolId id, std::string_view /*name*/) { changed.push_back(id); });
  if (changed.empty()) return copy_.data();

  std::vector<bool> is_changed(symbols);
  std::erase_if(changed, [&](SymbolId id) {
    const bool is_repeat = is_changed[id];
    is_changed[id] = true;
    return is_repeat;
  });
  const auto has_changed = [&](SymbolId id) { return is_changed[id]; };
  std::vector<SymbolId> vacant(order_.begin() + static_cast<std::ptrdiff_t>(named_), order_.end());
  order_.resize(named_);
  std::erase_if(order_, has_changed);
  std::erase_if(vacant, has_changed);
  const auto known = static_cast<std::ptrdiff_t>(order_.size());
  // A vacant number may gain a name at any moment, so those take no part in the sorting.
  for (const SymbolId id : changed) (table_.name(id).empty() ? vacant : order_).push_back(id);

  const auto by_name = [&](SymbolId a, SymbolId b) { return table_.name(a) < table_.name(b); };
  std::sort(order_.begin() + known, order_.end(), by_name);
  std::inplace_merge(order_.begin(), order_.begin() + known, order_.end(), by_name);
  named_ = order_.size();
  order_.insert(order_.end(), vacant.begin(), vacant.end());
  return copy_.assign(memory, order_);
}

}  // namespace tapewarp
