#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "events/event_batch.hpp"
#include "events/idle_symbols.hpp"
#include "events/symbol_table.hpp"

namespace tapewarp {

inline constexpr Nanos default_grace = 250 * millisecond;
inline constexpr Nanos default_max_jump = hour;
inline constexpr Nanos default_max_wait = 30 * second;

/// What a recording says about events that came after later ones.
struct LateRules {
  /// How far the events' watermarks may hold the clock back. It is a whole number of milliseconds.
  Nanos max_wait = 0;
  /// Tapes of version 1 were made by a rule that put a late trade in the bar that was open.
  bool books_late = false;

  bool operator==(const LateRules&) const = default;
};

/// What a source fixes about the clock. What it leaves empty is the user's to choose.
struct ClockRules {
  std::optional<Nanos> grace;
  std::optional<Nanos> max_jump;  ///< `never` accepts every jump
  LateRules late;

  static constexpr ClockRules table() { return {0, never}; }
  static constexpr ClockRules stream() { return {}; }
  bool operator==(const ClockRules&) const = default;
};

/// Events in the order in which they are to be processed.
class EventSource {
 public:
  virtual ~EventSource() = default;

  /// Fills the front of `out`, which is not empty, and returns how many ticks it wrote: all that it can
  /// without waiting, and it waits only while it has none. Returns 0 at the end, and soon after a stop.
  virtual std::size_t read(EventSpan out) = 0;
  virtual ClockRules clock_rules() const = 0;
  /// Between two reads: keeps the numbers that it may yet give without interning their names again, and
  /// forgets what it knows of the others.
  virtual void let_go(IdleSymbols& idle) { idle.keep_all(); }
};

/// Readers add to these, and any thread may look.
struct InputCounts {
  std::atomic<std::uint64_t> malformed{0};       ///< passed over under --skip-bad
  std::atomic<std::uint64_t> skipped{0};         ///< a non-finite price, a size of 0, an unknown order
  std::atomic<std::uint64_t> unknown{0};         ///< messages of a type that the decoder does not know
  std::atomic<std::uint64_t> rejected{0};        ///< unconfirmed jumps in time
  std::atomic<std::uint64_t> replaced{0};        ///< ready-made bars that came again
  std::atomic<std::uint64_t> columnar_files{0};  ///< times that Parquet or Feather was opened
  /// Progress, in any one unit. `work_total` stays 0 where it is not known.
  std::atomic<std::uint64_t> work_done{0};
  std::atomic<std::uint64_t> work_total{0};
};

/// What the sources of one run share. It outlives them.
struct ReadContext {
  InputCounts counts;
  /// Set from any thread or a signal handler: sources end early, as if the input did.
  std::atomic<bool> stop{false};
  std::function<void(std::string_view)> warn = [](std::string_view) {};
};

}  // namespace tapewarp
