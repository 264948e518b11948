#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/steady_clock.hpp"
#include "daemon/clock/live_clock.hpp"
#include "feeds/live/feed_set.hpp"
#include "runtime/record/recorder.hpp"

namespace tapewarp {

/// The feeds' events, as the live clock lets them through, with its marks. It gives nothing that is
/// not on the tape. A `read` returns 0 at the end, and also for a pause, after which reading may go on.
class LiveSource final : public EventSource {
 public:
  /// All are called within `read`.
  struct Hooks {
    std::function<bool()> wants_pause;
    std::function<void(const FeedEvent&)> on_event;
    /// `read` is about to return `count` ticks that were taken from the feeds at `since`. If `settled`, the
    /// tape, the clock and the feeds' positions all stand just behind them.
    std::function<void(std::size_t count, Nanos since, bool settled)> on_ticks;
    /// May remove events in place before they are taped, and returns those that are left.
    std::function<EventSpan(EventSpan)> sift = [](EventSpan events) { return events; };
    /// Asked after a stop, until it lets the feeds be drained.
    std::function<bool()> may_stop = [] { return true; };
  };

  /// `feeds` have started, and `recorder` may be null. It and the references outlive the source.
  /// `context.stop` drains the feeds.
  LiveSource(FeedSet& feeds, LiveClock& clock, Recorder* recorder, SymbolTable& symbols, ReadContext& context,
             Hooks hooks);

  /// Lets a warm-up last until the first live tick. The source then gives the clock row that closes the
  /// history's last bars, and pauses with `first_tick_waits` before it gives or tapes that tick.
  void await_first_tick() { awaiting_ = true; }
  bool first_tick_waits() const { return first_tick_waits_; }
  void let_first_tick_in() { first_tick_waits_ = false; }

  /// While it is paused. It throws as `FeedSet::reconfigure` does.
  void reconfigure(const std::vector<FeedConfig>& configs) {
    tell_clock_of_feeds(feeds_.reconfigure(configs));
  }

  /// Keeps asking the feeds in place of sleeping.
  void spin() { spins_ = true; }

  bool ended() const { return drained_ && !untaped_ && ready_.count == 0; }

  std::size_t read(EventSpan out) override;
  ClockRules clock_rules() const override { return {}; }
  /// For the events that it has taken from the clock. That and the feeds hold numbers of their own.
  void let_go(IdleSymbols& idle) override;

 private:
  struct Fetched {
    EventSpan ticks;
    std::string delivery;
  };

  void tell_clock_of_feeds(std::span<const SourceId> replaced);
  void advance();
  Fetched fetch();
  std::size_t read_feeds(EventSpan out, Nanos patience);
  void give(std::string_view delivery, EventSpan ticks);
  void give_clock_row(Nanos time);
  void take_feed_events();
  void report_findings();

  FeedSet& feeds_;
  LiveClock& clock_;
  Recorder* recorder_;
  SymbolTable& symbols_;
  ReadContext& context_;
  Hooks hooks_;

  EventBuffer buffer_;
  EventBuffer clock_row_{1};
  std::optional<Fetched> untaped_;
  EventSpan ready_;
  std::vector<FeedEvent> feed_events_;  // not yet reported
  std::vector<SourceId> sources_;
  bool was_full_ = false;
  bool spins_ = false;
  bool awaiting_ = false;
  bool first_tick_waits_ = false;
  bool stopping_ = false;
  bool drained_ = false;
  Nanos last_fetch_ = steady_now();
  Nanos next_rejection_warning_ = 0;
};

}  // namespace tapewarp
