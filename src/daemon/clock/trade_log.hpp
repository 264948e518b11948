#pragma once

#include <deque>
#include <vector>

#include "events/idle_symbols.hpp"
#include "feeds/live/feed_notice.hpp"

namespace tapewarp {

/// The trades of the open bars, from the feeds that may correct them. A bar cannot take a trade back out of
/// its high or its sums, so it is built again from those that stand.
class TradeLog {
 public:
  void add(const Event& trade);
  /// Forgets the trades before `time`, and knows that it lacks them.
  void begin_at(Nanos time);
  /// Appends the marks that put the open bars right, the oldest of which starts at `oldest_start`.
  void correct(SourceId source, const notice::Corrected& correction, Nanos oldest_start,
               std::vector<Event>& marks);
  void keep_symbols(IdleSymbols& idle) const {
    for (const Trade& trade : trades_) idle.keep(trade.symbol);
  }

 private:
  struct Trade {
    Nanos time;
    double price;
    double size;
    TradeId id;
    SymbolId symbol;
    SourceId source;
    Side side;
    Condition condition;
  };

  std::deque<Trade> trades_;
  Nanos whole_from_ = min_time;
};

}  // namespace tapewarp
