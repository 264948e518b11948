#pragma once

#include <deque>
#include <map>
#include <span>

#include "engine/batch.hpp"

namespace tapewarp {

/// The spans of time in which each symbol's trades are missing, as the marks of coverage give them.
class GapBook {
 public:
  /// `clock` is the time up to which all bars have closed.
  void add(const Gap& gap, Nanos clock);
  /// Takes back the symbol's gap that has no end yet, and its retirement.
  void resume(SymbolId symbol);
  void forget(std::span<const SymbolId> symbols);

  /// The end of the symbol's last gap, or `-never` if it has none or has left its feed.
  Nanos missing_until(SymbolId symbol) const;
  bool is_empty() const { return by_symbol_.empty(); }
  /// Null if there are none. It stays the same object until they change.
  const std::shared_ptr<const std::vector<Gap>>& gaps();
  /// Of those that `gaps` last gave.
  Nanos latest_end() const { return latest_end_; }

  std::deque<Nanos> save() const;
  /// `ids` are the saved symbols, as they are numbered now. False if the numbers are damaged.
  bool restore(const std::deque<Nanos>& saved, std::span<const SymbolId> ids);

 private:
  std::map<SymbolId, std::vector<Gap>> by_symbol_;  // each by `until`
  std::shared_ptr<const std::vector<Gap>> all_;
  Nanos latest_end_ = -never;
};

}  // namespace tapewarp
