#include "daemon/clock/gap_marker.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "core/spelling.hpp"

namespace tapewarp {

void GapMarker::set_feeds(std::span<const FeedTraits> feeds, Nanos time) {
  std::map<std::string, SourceId> listed;
  std::map<SourceId, std::set<std::string>> lists;  // without the feeds that take any symbol
  std::set<SourceId> sources;
  for (const FeedTraits& feed : feeds) {
    sources.insert(feed.source);
    if (std::ranges::count(feed.symbols, "*") > 0) continue;
    for (const std::string& symbol : feed.symbols) {
      listed.emplace(lower_case(feed.prefix + symbol), feed.source);
      lists[feed.source].insert(lower_case(feed.prefix + symbol));
    }
  }
  const bool takes_any = lists.size() < sources.size();
  symbols_.resize(table_.size());
  for (SymbolId id = 0; id < symbols_.size(); ++id) {
    Symbol& symbol = symbols_[id];
    const std::string name = lower_case(table_.name(id));
    if (sources.contains(symbol.source) &&
        (!lists.contains(symbol.source) || lists[symbol.source].contains(name)))
      continue;
    symbol.trade_lane = symbol.quote_lane = no_lane;
    if (const auto found = listed.find(name); found != listed.end()) {
      symbol.source = found->second;
    } else if (symbol.source != no_source && !symbol.is_retired) {
      withdraw_quote(id, time);
      // A feed that was only renamed brings it again, and its bars go on.
      if (takes_any && !sources.contains(symbol.source)) symbol.source = no_source;
      mark(id, Coverage::retired, time);
      symbol.is_retired = true;
    }
  }
}

void GapMarker::drop_lane(LaneId lane) {
  lanes_[lane] = {no_source};
  for (Symbol& symbol : symbols_) {
    if (symbol.trade_lane == lane) symbol.trade_lane = no_lane;
    if (symbol.quote_lane == lane) symbol.quote_lane = no_lane;
  }
}

GapMarker::Symbol& GapMarker::state_of(SymbolId symbol) {
  if (symbol >= symbols_.size()) symbols_.resize(symbol + 1);
  return symbols_[symbol];
}

void GapMarker::assign(SymbolId id, LaneId lane) {
  Symbol& symbol = state_of(id);
  const bool was_told = may_bring(lane, symbol, symbol.trade_lane) && !symbol.is_open();
  const bool is_moved = symbol.trade_lane != no_lane;
  symbol.trade_lane = lane;
  symbol.source = lanes_[lane].source;
  // A symbol that two feeds bring would otherwise be marked at each turn.
  if (!was_told && !is_moved) {
    for (const Span& gap : lanes_[lane].gaps) add_gap(id, gap.from, gap.until);
  }
  if (symbol.is_retired || !is_open(lane)) set_resumed(id);
  if (is_open(lane)) set_open(id, lanes_[lane].open_from);
}

void GapMarker::see_quote(SymbolId id, LaneId lane, Nanos time) {
  Symbol& symbol = state_of(id);
  if (symbol.source == no_source) assign(id, lane), symbol.trade_lane = no_lane;
  symbol.quote_lane = lane;
  symbol.quoted_at = std::max(symbol.quoted_at, time);
}

void GapMarker::open(LaneId lane, Nanos from) {
  if (is_open(lane)) return;
  lanes_[lane].open_from = from;
  for (SymbolId id = 0; id < symbols_.size(); ++id) {
    if (may_bring(lane, symbols_[id], symbols_[id].trade_lane)) set_open(id, from);
  }
}

void GapMarker::close(LaneId lane, Nanos until, Nanos clock) {
  // A channel that was behind the clock has lost trades from before the gap was opened.
  const Nanos from = std::min(std::exchange(lanes_[lane].open_from, never), std::max(until - 1, min_time));
  std::vector<Span>& gaps = lanes_[lane].gaps;
  if (until > from) gaps.push_back({from, until});
  while (gaps.size() > 1 && gaps[1].until <= clock) gaps.erase(gaps.begin());
  const bool is_feed_open = std::ranges::any_of(lanes_, [&](const Lane& other) {
    return other.source == lanes_[lane].source && other.open_from != never;
  });
  for (SymbolId id = 0; id < symbols_.size(); ++id) {
    if (!may_bring(lane, symbols_[id], symbols_[id].trade_lane)) continue;
    add_gap(id, from, until);
    if (symbols_[id].trade_lane == lane || !is_feed_open) set_resumed(id);
  }
}

void GapMarker::add_gap(SymbolId symbol, Nanos from, Nanos until) {
  if (until > from) mark(symbol, Coverage::gap, from, until);
}

void GapMarker::set_open(SymbolId symbol, Nanos from) {
  if (symbols_[symbol].is_open()) return;
  symbols_[symbol].open_from = from;
  mark(symbol, Coverage::gap, from);
}

void GapMarker::set_resumed(SymbolId id) {
  Symbol& symbol = symbols_[id];
  if (symbol.is_open() || symbol.is_retired) mark(id, Coverage::resumed);
  symbol.open_from = never;
  symbol.is_retired = false;
}

std::map<SourceId, Nanos> GapMarker::settle_earlier_gaps(Nanos clock) {
  std::map<SourceId, Nanos> left_behind;
  for (SymbolId id = 0; id < symbols_.size(); ++id) {
    if (!symbols_[id].is_open() || symbols_[id].is_retired) continue;
    // One that began just before the clock only shows the unsteadiness of its channel's time.
    if (const Nanos from = symbols_[id].open_from; from < clock - second) {
      add_gap(id, from, clock);
      Nanos& earliest = left_behind.try_emplace(symbols_[id].source, from).first->second;
      earliest = std::min(earliest, from);
    }
    set_resumed(id);
  }
  return left_behind;
}

void GapMarker::withdraw_quotes(LaneId lane, Nanos time) {
  for (SymbolId id = 0; id < symbols_.size(); ++id) {
    if (may_bring(lane, symbols_[id], symbols_[id].quote_lane)) withdraw_quote(id, time);
  }
}

void GapMarker::withdraw_quote(SymbolId id, Nanos time) {
  const Nanos quoted_at = std::exchange(symbols_[id].quoted_at, -never);
  if (quoted_at == -never) return;
  // An earlier time would not displace it.
  made.push_back({.time = std::max(time, quoted_at),
                  .symbol = id,
                  .source = symbols_[id].source,
                  .kind = EventKind::quote});
}

void GapMarker::mark(SymbolId symbol, Coverage coverage, Nanos from, Nanos until) {
  made.push_back(
      {.symbol = symbol, .kind = EventKind::coverage, .coverage = coverage, .from = from, .until = until});
}

void GapMarker::follow(const EventSpan& events) {
  if (events.column<&Event::source>() == nullptr && events.column<&Event::coverage>() == nullptr) return;
  for (std::size_t i = 0; i < events.count; ++i) {
    const EventKind kind = events.kind(i);
    const SourceId source = events.cell<&Event::source>(i);
    if (kind == EventKind::clock || (source == no_source && kind != EventKind::coverage)) continue;
    Symbol& symbol = state_of(events.symbol()[i]);
    if (kind == EventKind::coverage) {
      const Coverage coverage = events.cell<&Event::coverage>(i);
      if (coverage == Coverage::resumed) symbol.open_from = never, symbol.is_retired = false;
      if (coverage == Coverage::gap && events.cell<&Event::until>(i) == never)
        symbol.open_from = events.cell<&Event::from>(i);
      symbol.is_retired |= coverage == Coverage::retired;
    } else if (kind == EventKind::quote) {
      const bool stands =
          !std::isnan(events.cell<&Event::bid>(i)) || !std::isnan(events.cell<&Event::ask>(i));
      symbol.quoted_at = stands ? std::max(symbol.quoted_at, events.time()[i]) : -never;
      if (symbol.source == no_source) symbol.source = source;
    } else if (kind == EventKind::trade || kind == EventKind::bar) {
      symbol.source = source;
    }
  }
}

void GapMarker::forget() {
  symbols_.clear();
  for (Lane& lane : lanes_) lane = {lane.source};
}

void GapMarker::let_go(IdleSymbols& idle) {
  for (const Event& event : made) idle.keep(event.symbol);
  for (SymbolId id = 0; id < symbols_.size(); ++id) {
    // Only a later mark can end that gap.
    if (symbols_[id].is_open() && !symbols_[id].is_retired) idle.keep(id);
  }
  idle.reset(symbols_);
}

void GapMarker::save(std::string& out) const {
  for (SymbolId id = 0; id < symbols_.size(); ++id) {
    const Symbol& symbol = symbols_[id];
    if (symbol.source == no_source && !symbol.is_open() && !symbol.is_retired) continue;
    put_text(out, table_.name(id));
    put_text(out, table_.source_name(symbol.source));
    put_number(out, symbol.quoted_at);
    put_number(out, symbol.open_from);
    put_number(out, symbol.is_retired ? 1 : 0);
  }
}

void GapMarker::restore(PackedReader& in, SymbolTable& symbols) {
  while (!in.done()) {
    Symbol& symbol = state_of(symbols.intern(in.text()));
    const std::string_view source = in.text();
    symbol.source = source.empty() ? no_source : symbols.intern_source(source);
    symbol.quoted_at = static_cast<Nanos>(in.number());
    if (symbol.quoted_at != -never && (symbol.quoted_at < min_time || symbol.quoted_at > max_time)) in.fail();
    symbol.open_from = static_cast<Nanos>(in.number());
    symbol.is_retired = in.number() != 0;
  }
}

}  // namespace tapewarp
