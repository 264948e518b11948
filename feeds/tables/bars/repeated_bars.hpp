#pragma once

#include <memory>
#include <vector>

#include "events/event_source.hpp"

namespace tapewarp {

/// Finds the ready-made bars that come again for the same symbol and period.
class RepeatedBars {
 public:
  enum class Input : std::uint8_t {
    sorted,    ///< by time. It must not have bars of two lengths for the same symbol and time
    unsorted,  ///< such as a pipe
    live,      ///< the pipeline may still replace a bar that has passed
  };

  explicit RepeatedBars(Input input) : input_(input) {}

  /// Moves the events that stay to the front, and returns how many they are. Of two bars among `events` the
  /// later stays. One that an earlier call has let pass cannot be taken back, so then its repeat goes,
  /// unless it is live and differs. If that has no period, its `start` becomes its time to mark it.
  std::size_t sift(const EventSpan& events, const SymbolTable& symbols);
  void forget(const IdleSymbols& idle) { idle.reset(latest_); }

 private:
  struct Latest {
    Nanos time = -never;
    Nanos period = 0;
    Nanos start = 0;
    double open = 0;
    double close = 0;
    double high = 0;
    double low = 0;
    double volume = 0;
    std::uint64_t place = 0;  ///< among all events
  };

  Input input_;
  std::vector<Latest> latest_;  ///< by symbol
  std::uint64_t passed_ = 0;
  std::vector<std::uint32_t> kept_;
};

/// `source` with each bar replaced by one that comes again for it, which `context` counts. A bar is held back
/// until an event of another time comes, or the end. `symbols` and `context` outlive it.
std::unique_ptr<EventSource> replace_repeated_bars(std::unique_ptr<EventSource> source,
                                                   std::shared_ptr<RepeatedBars> repeats,
                                                   const SymbolTable& symbols, ReadContext& context);

}  // namespace tapewarp
