#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "daemon/clock/event_writer.hpp"
#include "daemon/clock/lane.hpp"
#include "daemon/clock/trade_log.hpp"
#include "events/calendar.hpp"
#include "feeds/live/feed_status.hpp"
#include "formula/plan.hpp"
#include "runtime/record/notes.hpp"

namespace tapewarp {

/// Decides how far the live feeds have come, and so when bars may close and which of them lack trades. It
/// says so in the events themselves, as watermarks and marks, so a replay needs none of this. It reads no
/// clock of its own: `at` and `now` are by the steady clock, and `wall` is the host's time of day.
class LiveClock {
 public:
  struct Rules {
    Nanos grace = 0;
    Nanos max_wait = default_max_wait;
    std::optional<Nanos> max_jump;
  };

  /// One read of the feeds.
  struct Read {
    EventSpan events;
    std::span<const Arrival> arrivals;
    Nanos now = 0;  ///< every message that came before this has been read
    Nanos wall = 0;
    bool moves_when_quiet = true;
  };

  /// What has been found since the caller last emptied it.
  struct Findings {
    std::vector<Event> rejected;
    std::map<SourceId, std::uint64_t> late;
    std::map<SourceId, std::uint64_t> untimed;  ///< dropped, because there was no time to give them
    std::vector<std::pair<SourceId, std::string>> warnings;
  };

  struct Lag {
    Nanos behind = 0;  ///< the feed that is furthest on
    bool is_given_up = false;
  };

  /// `symbols` outlives this.
  explicit LiveClock(SymbolTable& symbols) : symbols_(symbols), marker_(symbols) {}

  void set_rules(const Plan& plan, const Rules& rules);
  Nanos grace() const { return rules_.grace; }

  // The past, before the first `set_feeds`.
  void restore(std::string_view saved);
  /// For the events of a tape or a warm-up.
  void follow(EventSpan events);
  void follow(const HeldEvents& held);

  /// Feeds that are in `replaced`, or were not there before, begin a new connection.
  void set_feeds(std::span<const FeedTraits> feeds, std::span<const SourceId> replaced, Nanos now);
  /// After the events that came before the change.
  void set_state(SourceId source, FeedState state);
  /// No feed will give any more, so the next `take` decides about all events that wait.
  void end();

  /// The events to tape and compute. They last until the next call, or as long as those that were read.
  EventSpan take(const Read& read);
  /// The events that wait, if they have changed since the last call.
  std::optional<HeldEvents> take_held();
  std::string save() const;
  /// As `EventSource::let_go`, but for the events that `take` has given.
  void let_go(IdleSymbols& idle);

  /// How much more quiet may make a mark of the clock due.
  Nanos quiet_until_due() const;
  /// Whether this feed is best left unread for now.
  bool holds_back(SourceId source) const;
  Lag lag(SourceId source) const;

  /// Whether the clock has run ahead of every feed, so that no bar can close until `start_afresh`.
  bool has_gone_wrong() const { return has_gone_wrong_; }
  /// For when the engine has dropped its state and its clock.
  void start_afresh();

  Findings findings;

 private:
  /// What, beside a timestamp itself, says that its channel has come so far.
  enum class Proof : std::uint8_t { none, real_time, sure };

  // Lanes and notices, in live_clock_lanes.cpp.
  Lane& add_lane(SourceId source, Channel channel);
  Lane& lane_of(SourceId source, Channel channel);
  void take_notice(const Arrival& arrival, const FeedNotice& notice);
  void take_alive(Lane& lane, Nanos at, bool is_sequenced);
  void interrupt(Lane& lane);
  void give_up(Lane& lane);
  void end_loss(Lane& lane, Nanos until);
  void close_gap_if_over(Lane& lane);
  void review_lanes();
  void pass_time(Nanos now);
  /// Everything of the lane up to this time has been taken.
  Nanos reached(const Lane& lane) const;
  Nanos reached_by_accepted(const Lane& lane) const;
  /// Where the channel that is furthest on must be by now.
  Nanos leader(Nanos at) const;
  /// The least that the lanes which are waited for have reached, or `never`.
  Nanos slowest(const Lane* except = nullptr) const;

  // Events, in live_clock.cpp.
  bool take_whole_bar(Lane& lane, const EventSpan& events, std::size_t row);
  void note_bar(Nanos time, Nanos period);
  void take_events(Lane& lane, const EventSpan& events, std::size_t first, std::size_t end);
  bool must_wait(const Lane& lane, Nanos time) const;
  void accept_time(Lane& lane, Nanos time, Proof proof);
  void look_for_end_of_loss(Lane& lane, Nanos time);
  /// Returns its watermark.
  Nanos book(Lane& lane, const Event& event);
  void write_marks();
  Nanos watermark_for(Nanos time, Nanos slowest_lane);
  Nanos due() const;
  Nanos oldest_start() const;

  // Times that are in doubt, in live_clock_jumps.cpp.
  /// For an event that may have to wait, or has.
  void offer(Lane& lane, HeldEvent event);
  void hold(Lane& lane, HeldEvent event, bool is_backlog);
  void judge(Lane& lane);
  void refute(Lane& lane, HeldEvent event);
  /// Lets in the refuted events up to that time.
  void review_refuted(Lane& lane, Nanos reached_time);
  Quarantine::Evidence evidence_for(const Lane& lane) const;
  Proof proof_of(const Lane& lane, Nanos time) const;
  bool is_jump(const Lane& lane, Nanos time) const;
  void watch_for_wrong_clock(Lane& lane, Nanos time);
  bool is_near_wall(Nanos time) const { return std::abs(time - wall_) <= rules_.max_wait; }
  Nanos slack() const { return rules_.grace / 4; }

  // What outlasts a restart, in live_clock_state.cpp.
  void offer_restored();
  HeldEvents all_held() const;

  SymbolTable& symbols_;
  Rules rules_;
  Nanos hold_ = default_max_wait;  // what the engine has room for
  std::vector<Nanos> periods_;
  bool fills_ = false;
  mutable Calendar calendar_{Session{}};

  Nanos clock_ = min_time;                 // as BarClock will have it
  Period latest_bar_{min_time, min_time};  // of the ready-made ones, which may end in the future
  Nanos latest_booked_ = min_time;         // no bar that starts after it is open
  Nanos now_ = 0;
  Nanos paused_until_ = 0;
  std::optional<Nanos> first_event_at_;
  Nanos wall_ = 0;
  std::optional<Nanos> started_;
  bool has_gone_wrong_ = false;

  std::vector<FeedTraits> feeds_;
  std::deque<Lane> lanes_;
  std::map<SourceId, Nanos> earlier_run_;
  std::map<SourceId, Nanos> left_behind_;  // feeds that bars were closing without, and since when
  GapMarker marker_;
  TradeLog log_;
  EventWriter out_;

  std::vector<HeldEvent> restored_;  // until the next `take`
  std::size_t restored_refuted_ = 0;
  HeldEvents unnoted_;
  bool held_has_shrunk_ = false;
};

}  // namespace tapewarp
