#pragma once

#include <vector>

#include "events/event_batch.hpp"
#include "events/symbol_table.hpp"

namespace tapewarp {

/// The numbers that a table is about to release. It begins as all that have a name, and goes round those who
/// may hold some, while nothing else runs.
class IdleSymbols {
 public:
  /// `table` outlives this.
  explicit IdleSymbols(SymbolTable& table) : table_(table), is_idle_(table.size()) {
    for (SymbolId id = 0; id < table.size(); ++id) is_idle_[id] = !table.name(id).empty();
  }

  /// A surplus number is idle too.
  bool has(SymbolId id) const { return !keeps_all_ && (id >= is_idle_.size() || is_idle_[id]); }

  void keep(SymbolId id) {
    if (id < is_idle_.size()) {
      is_idle_[id] = false;
    } else {
      keep_all();
    }
  }
  void keep(const EventSpan& events) {
    for (std::size_t i = 0; i < events.count; ++i) {
      if (events.kind(i) != EventKind::clock) keep(events.symbol()[i]);
    }
  }
  void keep_all() { keeps_all_ = true; }

  /// Gives the idle symbols' entries the value of a new one.
  template <class Entry>
  void reset(std::vector<Entry>& by_symbol, const Entry& blank = {}) const {
    for (SymbolId id = 0; id < by_symbol.size(); ++id) {
      if (has(id)) by_symbol[id] = blank;
    }
  }

  /// Releases those that nobody has kept.
  void release() {
    std::vector<SymbolId> ids;
    for (SymbolId id = 0; id < is_idle_.size(); ++id) {
      if (has(id)) ids.push_back(id);
    }
    table_.release(ids);
  }

 private:
  SymbolTable& table_;
  std::vector<bool> is_idle_;
  bool keeps_all_ = false;
};

}  // namespace tapewarp
