#pragma once

#include <map>
#include <span>
#include <vector>

#include "core/packed_bytes.hpp"
#include "events/idle_symbols.hpp"
#include "feeds/live/arrival.hpp"

namespace tapewarp {

/// A channel of any feed, as the live clock numbers them.
using LaneId = std::uint16_t;

/// Knows which channel brings each symbol, and so turns what befalls a channel into events of its symbols:
/// marks of coverage, and quotes without sides.
class GapMarker {
 public:
  explicit GapMarker(const SymbolTable& symbols) : table_(symbols) {}

  /// What the calls so far have made. The caller empties it. Marks have no time yet.
  std::vector<Event> made;

  /// Retires the symbols that their feed no longer lists, and gives those of no feed to one that does.
  void set_feeds(std::span<const FeedTraits> feeds, Nanos time);
  /// They are numbered from 0.
  void add_lane(SourceId source) { lanes_.push_back({source}); }
  /// Its symbols are left to whichever channel of that source brings them next.
  void drop_lane(LaneId lane);

  void see_trade(SymbolId symbol, LaneId lane) {
    if (symbol >= symbols_.size() || symbols_[symbol].trade_lane != lane) assign(symbol, lane);
  }
  void see_quote(SymbolId symbol, LaneId lane, Nanos time);

  bool is_open(LaneId lane) const { return lanes_[lane].open_from != never; }
  /// Trades may be missing from then on.
  void open(LaneId lane, Nanos from);
  /// They were missing until then, which may be before the start. `clock` is where bars have closed.
  void close(LaneId lane, Nanos until, Nanos clock);
  /// The symbols that it brings for the first time from now on have missed their trades until then.
  void exclude_newcomers_until(LaneId lane, Nanos until) { lanes_[lane].gaps.push_back({min_time, until}); }
  void add_gap(SymbolId symbol, Nanos from, Nanos until);
  /// Makes the channel's quotes undefined.
  void withdraw_quotes(LaneId lane, Nanos time);

  /// Learns from events that are on the tape.
  void follow(const EventSpan& events);
  /// Ends the gaps that an earlier run left open. What follows `clock` is for the feeds to say anew.
  /// Returns the feeds that the clock had left behind, and since when.
  std::map<SourceId, Nanos> settle_earlier_gaps(Nanos clock);
  /// After the engine has dropped all its state.
  void forget();
  /// As `EventSource::let_go`. A symbol that comes back is then a newcomer.
  void let_go(IdleSymbols& idle);
  void save(std::string& out) const;
  void restore(PackedReader& in, SymbolTable& symbols);

 private:
  static constexpr LaneId no_lane = 0xffff;

  struct Span {
    Nanos from;
    Nanos until;
  };
  struct Lane {
    SourceId source;
    Nanos open_from = never;
    std::vector<Span> gaps;  // for the symbols that it has yet to bring
  };
  struct Symbol {
    Nanos quoted_at = -never;  // of its quote, while that stands
    Nanos open_from = never;   // of its gap that has no end yet
    SourceId source = no_source;
    LaneId trade_lane = no_lane;
    LaneId quote_lane = no_lane;
    bool is_retired = false;

    bool is_open() const { return open_from != never; }
  };

  Symbol& state_of(SymbolId symbol);
  void assign(SymbolId symbol, LaneId lane);
  void set_open(SymbolId symbol, Nanos from);
  void set_resumed(SymbolId symbol);
  void withdraw_quote(SymbolId symbol, Nanos time);
  void mark(SymbolId symbol, Coverage coverage, Nanos from = never, Nanos until = never);
  /// After a start it is not known which of its feed's channels brings a symbol, so any of them may.
  bool may_bring(LaneId lane, const Symbol& symbol, LaneId known) const {
    return known == lane || (known == no_lane && symbol.source == lanes_[lane].source && !symbol.is_retired);
  }

  const SymbolTable& table_;
  std::vector<Lane> lanes_;
  std::vector<Symbol> symbols_;
};

}  // namespace tapewarp
