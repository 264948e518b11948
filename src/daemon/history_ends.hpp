#pragma once

#include <string>
#include <vector>

#include "events/idle_symbols.hpp"
#include "events/symbol_table.hpp"

namespace tapewarp {

/// Where each symbol's history ends, so that a feed that delivers a part of it again adds nothing.
class HistoryEnds {
 public:
  /// For the events of the warm-up, which were known at the wall clock's time `now`.
  void follow(EventSpan events, Nanos now);
  /// Removes the live events that the history has, and returns those that are left.
  EventSpan drop_repeats(EventSpan events);
  std::uint64_t dropped() const { return dropped_; }
  void forget(const IdleSymbols& idle);

  std::string save(const SymbolTable& symbols) const;
  void restore(std::string_view saved, SymbolTable& symbols);

 private:
  /// Of a series: one symbol's trades, its quotes or its further numbers.
  struct End {
    Nanos time = -never;
    /// Of the last bar, if that has a period or is stamped with its start.
    Nanos bar_end = -never;
    /// What tells apart the events at `time` that no feed has delivered yet.
    std::vector<std::uint64_t> prints;
    bool has_repeated = false;
  };

  bool is_repeat(const Event& event);

  std::vector<End> ends_;  // by symbol, and then by series
  Nanos latest_ = -never;
  std::uint64_t dropped_ = 0;
};

}  // namespace tapewarp
