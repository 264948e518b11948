#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "events/event_source.hpp"
#include "events/symbol_table.hpp"
#include "feeds/live/feed_config.hpp"
#include "feeds/live/feed_notice.hpp"
#include "feeds/live/feed_status.hpp"

namespace tapewarp {

/// What a feed is given to work with. It outlives the feed.
class FeedPort {
 public:
  virtual ~FeedPort() = default;

  // For the feed's own thread. `tag` means what the feed likes. A message may be empty, and is at most a
  // quarter of the queue.

  /// Queues a copy of `message`, or returns false if there is no room; the caller counts what it drops.
  virtual bool try_push(std::uint32_t tag, std::string_view message) = 0;
  /// Sleeps until there is room, so that the sender is pushed back.
  virtual void push(std::uint32_t tag, std::string_view message) = 0;
  virtual bool stopping() const = 0;
  /// Readable from the moment of `stopping` on. Poll it; do not read or close it.
  virtual int stop_descriptor() const = 0;

  /// For the ingest thread. From `accept` it comes before the message's events, and from `deliver` after the
  /// events of that call.
  virtual void notify(const FeedNotice& notice) = 0;

  // For either thread.

  /// Makes an event if the state, or the cause of being down, has changed.
  virtual void set_state(FeedState state, std::string_view detail) = 0;
  /// Makes an event, of kind `gap` or `warning`. A flood of them is thinned out. It counts nothing.
  virtual void report(FeedEvent::Kind kind, std::string_view detail) = 0;

  /// `ticks` is counted for the feed. The rest are the feed's to count, `messages` too.
  FeedCounts<std::atomic<std::uint64_t>> counts;
};

/// All of these outlive the feed. `symbols` is for the ingest thread alone.
struct FeedSetup {
  const FeedConfig& config;
  FeedPort& port;
  SymbolTable& symbols;
  ReadContext& context;
};

/// One type of live feed. `receive` runs on a thread of its own and queues raw messages. All else runs on the
/// ingest thread, so the feed's position agrees with the ticks that it has delivered.
class Feed {
 public:
  virtual ~Feed() = default;

  /// Whether it says when its channels are `Alive`, `Interrupted` and `Resumed`. Of other feeds, the clock
  /// can only guess what silence means.
  virtual bool vouches() const { return false; }
  /// That of the message last accepted. Channels count from 0, and a new one is announced as `Interrupted`.
  virtual Channel channel() const { return 0; }
  /// Whether it may notify of `Corrected` trades, so that its trades must be remembered.
  virtual bool corrects() const { return false; }

  /// Takes up the configuration's new `symbols` while it runs. False if it has to be made anew for that.
  virtual bool change_symbols() { return false; }

  /// As `EventSource::let_go`, straight after a `take_cursor`.
  virtual void let_go(IdleSymbols& idle) { idle.keep_all(); }

  /// Binds sockets, after any `restore` and `advance` and before `receive`. Throws Error.
  virtual void open() {}
  /// Returns at the feed's end, or soon after the port is `stopping`. What it throws ends the run.
  virtual void receive() = 0;

  /// Takes the next queued message, which stays valid until `deliver` leaves room in `out`.
  virtual void accept(std::uint32_t tag, std::string_view message) = 0;
  /// Writes the ticks that are ready, with the prefix on their symbols, and returns how many. It is called
  /// after each `accept`, and again for as long as it fills `out`, which is not empty. An event with
  /// `no_time` gets the time that its channel has reached.
  virtual std::size_t deliver(EventSpan out) = 0;

  /// Appends how the position has moved since the last call, through exactly the ticks delivered; nothing if
  /// it has not. The bytes are kept in tapes, so they start with a version of the feed's own.
  virtual void take_cursor(std::string& /*out*/) {}
  /// Appends the whole position, straight after a `take_cursor`.
  virtual void snapshot(std::string& /*out*/) {}
  /// These get what the two above appended, never empty. They throw Error for what they cannot read.
  virtual void advance(std::string_view /*cursor*/) {}
  virtual void restore(std::string_view /*snapshot*/) {}
};

}  // namespace tapewarp
