#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "events/event_source.hpp"
#include "events/symbol_table.hpp"
#include "feeds/live/arrival.hpp"
#include "feeds/live/feed_config.hpp"
#include "feeds/live/feed_status.hpp"

namespace tapewarp {

/// Several live feeds as one stream of events, each with its feed's name as its source. Methods belong to the
/// thread that calls `read`, the ingest thread, unless they say otherwise.
///
/// To resume after a crash, store each `take_cursor` atomically with the ticks read before it. Then `restore`
/// a snapshot, or none, and `advance` by each later cursor: no stored trade is delivered again.
class FeedSet {
 public:
  virtual ~FeedSet() = default;

  /// Both come before `start`, accept an empty string, and pass over feeds that are no longer configured with
  /// that name and type. They throw Error for damage or an unknown version.
  virtual void restore(std::string_view snapshot) = 0;
  virtual void advance(std::string_view cursor) = 0;

  /// For a hand-over, before `start`: connects the feeds that can tell a repeat, and lets their messages
  /// queue. `advance` may still follow. Returns whether they are all up, and throws as `start` does.
  virtual bool listen_ahead() { return true; }
  /// Before `start`: the positions cover all that those feeds had received by this time of the steady clock.
  virtual void cover_until(Nanos /*time*/) {}

  /// Throws Error if a socket cannot be bound. It does not wait for connections. The feeds' threads inherit
  /// the caller's signal mask.
  virtual void start() = 0;
  /// After `start`, and straight after a `take_cursor`. A feed whose table has changed goes on from its
  /// position as after a restart, unless it can change its symbols as it runs. Returns the feeds that were
  /// made anew. If it throws UsageError, nothing has changed.
  virtual std::vector<SourceId> reconfigure(const std::vector<FeedConfig>& wanted) = 0;
  virtual std::vector<FeedTraits> traits() const = 0;

  /// Fills the front of `out`, which is not empty, with what has come, in arrival order. With nothing to give
  /// it sleeps up to `patience` and returns 0; sooner for a notice, a new event, a `wake` or the end. Throws
  /// Error if a feed has failed for good, once its ticks are delivered. It does not look at
  /// `ReadContext::stop`.
  virtual std::size_t read(EventSpan out, Nanos patience) = 0;
  /// Where the events of the last read came from, with the notices between them.
  virtual std::span<const Arrival> arrivals() const = 0;
  /// By the steady clock: every message that came before this has been read.
  virtual Nanos read_through() const = 0;
  /// The host's time of day.
  virtual Nanos wall_time() const = 0;

  /// What the clock has found out about a feed.
  struct Standing {
    Nanos lag = 0;
    bool is_given_up = false;
    bool is_held_back = false;  ///< its messages are to stay in its queue for now
    std::uint64_t late = 0;     ///< these two are added to its counts
    std::uint64_t skipped = 0;
  };
  virtual void set_standing(SourceId source, const Standing& standing) = 0;
  virtual void warn(SourceId source, std::string_view detail) = 0;

  /// What the reads since the last call changed in the feeds' positions. Empty if nothing. A read that gave
  /// no tick may have changed them too.
  virtual std::string take_cursor() = 0;
  /// The feeds' whole positions. Call it straight after `take_cursor`.
  virtual std::string snapshot() = 0;

  /// As `EventSource::let_go`. Call it straight after `take_cursor`, or before `start`.
  virtual void let_go(IdleSymbols& idle) { idle.keep_all(); }

  /// Oldest first. Cheap when there are none.
  virtual std::vector<FeedEvent> take_events() = 0;
  /// Every feed has finished for good, by itself or after `stop`, and `read` has delivered everything.
  virtual bool ended() const = 0;

  /// From any thread: receives no more. To drain what was already taken, `read` until `ended`.
  virtual void stop() = 0;
  /// From any thread: makes the current or next `read` return without sleeping.
  virtual void wake() = 0;
  /// From any thread, in the order of `configs`.
  virtual std::vector<FeedStats> stats() const = 0;

  /// `read` leaves out the events of symbols past `max_symbols`, and gives them to `take`.
  virtual void on_surplus(const std::function<void(EventSpan)>& /*take*/) {}
  /// Their count, for any thread.
  virtual std::uint64_t surplus_ticks() const { return 0; }
};

}  // namespace tapewarp
