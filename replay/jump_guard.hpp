#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "events/event_source.hpp"
#include "replay/held_event.hpp"

namespace tapewarp {

/// Keeps one wrong timestamp from making all that follows late. An event more than `max_jump` ahead of the
/// clock waits for the next. It is accepted if that one is that far ahead too, and rejected otherwise. A bar
/// or a row with further numbers judges the event that waits like any other, but never waits itself.
class JumpGuard {
 public:
  /// All that a checkpoint needs.
  struct State {
    std::optional<Nanos> clock;
    std::optional<HeldEvent> held;
  };

  JumpGuard(Nanos grace, Nanos max_jump, const State& state = {})
      : grace_(grace), max_jump_(max_jump), state_(state) {}

  /// Guards the rows of `buffer` from `first` on, leaves those that it accepts at the front, and returns how
  /// many they are. `first` is at least 1 if an event is held, which may come out before them. Appends what
  /// it rejects to `rejected`.
  std::size_t sift(EventSpan buffer, std::size_t first, std::vector<Event>& rejected);

  /// Accepts the event that waits, as the end of the input does. Writes it to the front of `to`, and returns
  /// 1, or 0 if none waits.
  std::size_t release(EventSpan to);

  /// A warning if the last of these accepted ticks is more than `max_jump` behind the clock, as all are after
  /// a wrong first time, which nothing can refute.
  std::optional<std::string> lag_warning(EventSpan ticks) const;
  /// The same, but only until it has given one.
  std::optional<std::string> first_lag_warning(EventSpan ticks);

  const State& state() const { return state_; }
  void keep_held(IdleSymbols& idle) const {
    if (state_.held && state_.held->kind != EventKind::clock) idle.keep(state_.held->symbol);
  }

 private:
  /// Accepts leading events that plainly are no jumps, and returns how many.
  std::size_t pass(EventSpan events);
  bool is_jump(Nanos time) const { return state_.clock && time - *state_.clock > max_jump_; }
  void move_clock(Nanos time) {
    if (!state_.clock || time > *state_.clock) state_.clock = time;
  }

  Nanos grace_;
  Nanos max_jump_;
  State state_;
  bool warned_of_lag_ = false;
};

/// Counts what it rejects, and warns about the first and about the first lag. `name` is the input's. Set
/// `has_unasked_columns` if `source` may have further columns that its reader passes over.
std::unique_ptr<EventSource> guard_jumps(std::unique_ptr<EventSource> source, Nanos grace, Nanos max_jump,
                                         std::string name, ReadContext& context,
                                         bool has_unasked_columns = false);

}  // namespace tapewarp
