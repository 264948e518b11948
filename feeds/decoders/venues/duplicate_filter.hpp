#pragma once

#include <boost/container/static_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <list>
#include <optional>
#include <string>

#include "core/packed_bytes.hpp"
#include "feeds/decoders/venues/venue.hpp"

namespace tapewarp {

/// A time, or `no_time`, in a saved position.
void put_time(std::string& out, Nanos time);
Nanos take_time(PackedReader& saved);

/// The ids that one symbol's trades have had.
struct TradeIds {
  /// Ids that were passed over and may yet come, `first` to `last`.
  struct Hole {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
  };
  static constexpr std::size_t max_holes = 16;

  std::uint64_t highest = 0;  ///< or the fingerprint of the latest trade
  Nanos latest = no_time;     ///< `no_time` before the first trade
  Nanos restarted = no_time;  ///< the latest time before the ids last started again
  boost::container::static_vector<Hole, max_holes> holes;
};

/// The time up to which a trade with this one's id is a repeat of it. A REST API may round times otherwise
/// than the stream does.
inline Nanos repeats_until(const VenueEvent& trade) {
  return trade.is_fetched ? floor_to(trade.tick.time, millisecond) + millisecond - 1 : trade.tick.time;
}

/// Tells a venue's repeats from its new events by their ids, never by their contents. An id that recurs with
/// a later time than any before it is new: the venue has started to count again.
class DuplicateFilter {
 public:
  /// How many fingerprints are remembered, for all symbols together.
  static constexpr std::size_t window = std::size_t{1} << 16;

  struct Symbol {
    std::string name;
    TradeIds trades;
    std::uint64_t quote_id = 0;
    Nanos quote_time = no_time;
    bool has_quote = false;
    bool changed = false;
    // For the filter's user; not saved.
    std::optional<SymbolId> id;
    std::uint64_t history_frame = 0;
  };

  struct Verdict {
    bool is_new = true;
    std::uint64_t missed = 0;  ///< trades between this one and the one before
  };

  /// Null if it has not been added. Symbols stay where they are.
  Symbol* find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }
  Symbol& add(std::string_view name);
  const std::list<Symbol>& symbols() const { return symbols_; }
  /// Those whose changes have yet to be saved stay.
  template <class Test>
  void remove_if(const Test& is_gone) {
    for (auto symbol = symbols_.begin(); symbol != symbols_.end();) {
      if (is_gone(*symbol) && !symbol->changed) {
        by_name_.erase(symbol->name);
        symbol = symbols_.erase(symbol);
      } else {
        ++symbol;
      }
    }
  }
  bool remembers(std::uint64_t fingerprint) const { return fingerprints_.contains(fingerprint); }

  Verdict admit(Symbol& symbol, const VenueEvent& event);

  bool has_changes() const { return !changed_.empty() || unsaved_fingerprints_ > 0; }
  /// `load` takes what either appends. Changes count from the last `save_changes`.
  void save_changes(std::string& out);
  void save_all(std::string& out) const;
  void load(PackedReader& saved);

 private:
  bool admit_fingerprint(Symbol& symbol, const VenueEvent& trade);
  bool remember(std::uint64_t fingerprint);
  void save_fingerprints(std::string& out, std::size_t count) const;

  std::list<Symbol> symbols_;
  boost::unordered_flat_map<std::string_view, Symbol*> by_name_;
  std::vector<Symbol*> changed_;
  boost::unordered_flat_set<std::uint64_t> fingerprints_;
  std::vector<std::uint64_t> ring_;  ///< the same, in the order in which they came
  std::uint64_t remembered_ = 0;
  std::size_t unsaved_fingerprints_ = 0;
};

}  // namespace tapewarp
