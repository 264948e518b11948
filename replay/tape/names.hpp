#pragma once

#include <optional>
#include <span>
#include <vector>

#include "replay/tape/format.hpp"

namespace tapewarp {

/// Stands for a symbol whose name was in a damaged block.
inline constexpr SymbolId lost_symbol = ~SymbolId{0};
/// The kinds of event that have no symbol. A tape holds 0 for it.
inline constexpr KindSet kinds_without_symbol = kind_set(EventKind::clock);

/// What a tape has named so far, by its own numbers. Functions return what is wrong, or null.
class TapeNames {
 public:
  /// How many there were at some point.
  struct Counts {
    std::size_t symbols;
    std::size_t sources;
    std::size_t further;
  };

  explicit TapeNames(SymbolTable& table) : table_(table) {}

  /// Takes a block that names symbols, sources or further columns, and passes over any other.
  const char* take(const BlockHeader& header, std::string_view payload);
  /// From now on a number without a name is no fault: a symbol becomes `lost_symbol`, a source none, and a
  /// further column is passed over.
  void note_damage() { some_lost_ = true; }
  bool some_lost() const { return some_lost_; }

  Counts counts() const { return {symbols_.size(), sources_.size(), further_.size()}; }
  void go_back_to(const Counts& counts);

  /// Null if it has no name.
  const FurtherColumn* further(std::size_t number) const {
    return number < further_.size() && further_[number] ? &*further_[number] : nullptr;
  }
  /// Turns the tape's numbers into the run's. `known` is what had been named before the events.
  const char* renumber(const EventSpan& events, const Counts& known) const;
  /// The run's numbers, by the tape's.
  std::span<const SymbolId> symbols() const { return symbols_; }
  /// Empty for a number that is a fault.
  std::optional<SymbolId> symbol(std::uint32_t number) const;

 private:
  SymbolTable& table_;
  std::vector<SymbolId> symbols_;
  std::vector<SourceId> sources_{no_source};
  std::vector<std::optional<FurtherColumn>> further_;
  bool some_lost_ = false;
};

}  // namespace tapewarp
