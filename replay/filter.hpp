#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "events/event_source.hpp"

namespace tapewarp {

/// Keeps a range of time and a set of symbols, as if the rest of the input were absent. The inputs number
/// their symbols in `input_symbols()`, and a symbol enters the run's table only with its first tick that is
/// kept.
class EventFilter {
 public:
  /// `from` is inclusive and `to` exclusive. No `names` means all. `symbols` outlives the filter.
  EventFilter(std::optional<Nanos> from, std::optional<Nanos> to, std::vector<std::string> names,
              SymbolTable& symbols);

  SymbolTable& input_symbols() { return input_symbols_; }
  /// Moves the events that are kept to the front, renumbered, and returns how many they are.
  std::size_t apply(EventSpan events);
  /// Warns of names, or a range, that nothing matched.
  void report(const ReadContext& context) const;

  /// Releases the inputs' numbers that none of them holds any more. Of the run's numbers it holds none.
  void release_unread();
  /// The sources that read with `input_symbols()`. They see to it themselves that they are listed.
  std::vector<EventSource*> inputs;

 private:
  Nanos from_;
  Nanos to_;
  std::vector<std::string> names_;  // sorted
  SymbolTable& symbols_;
  SymbolTable input_symbols_;
  NewNames unjudged_{input_symbols_};
  std::set<std::string> seen_;                // of `names_`
  std::vector<SymbolId> ids_;                 // the run's, by the inputs'
  std::vector<SourceId> sources_{no_source};  // the same
  std::vector<std::uint32_t> kept_rows_;
  std::uint32_t releases_ = 0;  // of the run's table, when `ids_` were last right
  Nanos earliest_ = never;
  Nanos latest_ = min_time;
  bool any_in_range_ = false;
};

/// The sources of one run share `filter`. The last of them to end reports on it.
std::unique_ptr<EventSource> filter_ticks(std::unique_ptr<EventSource> source,
                                          std::shared_ptr<EventFilter> filter, const ReadContext& context);

}  // namespace tapewarp
