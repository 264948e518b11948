#include "daemon/history_ends.hpp"

#include <algorithm>
#include <bit>

#include "core/packed_bytes.hpp"
#include "ops/number.hpp"

namespace tapewarp {
namespace {

constexpr std::size_t series_of_a_symbol = 3;
constexpr std::size_t no_series = ~std::size_t{0};

std::size_t series_of_event(EventKind kind, SymbolId symbol) {
  const std::size_t first = series_of_a_symbol * symbol;
  if (kind == EventKind::trade || kind == EventKind::bar) return first;
  if (kind == EventKind::quote) return first + 1;
  return has_only_further(kind) ? first + 2 : no_series;
}

std::uint64_t print_of(const Event& event) {
  std::uint64_t print = 0;
  for (const double number : {event.price, event.size, event.bid, event.ask, event.close})
    print =
        (std::rotl(print, 29) ^ std::bit_cast<std::uint64_t>(ops::canonical(number))) * 0x9e3779b97f4a7c15;
  return print;
}

}  // namespace

void HistoryEnds::follow(EventSpan events, Nanos now) {
  for (std::size_t i = 0; i < events.count; ++i) {
    const std::size_t series = series_of_event(events.kind(i), events.symbol()[i]);
    if (series == no_series) continue;
    if (series >= ends_.size()) ends_.resize(series + 1);
    End& end = ends_[series];
    const Event event = events.get(i);
    // A bar that was still forming may be stamped with its end.
    const Nanos time = std::min(event.period != 0 ? event.start : event.time, now);
    if (time < end.time) continue;
    if (time > end.time) {
      const bool is_start = event.kind == EventKind::bar && time % second == 0 && end.time != -never;
      // After a pause, the bar is as long as the one before it.
      const Nanos length =
          !is_start ? 0 : std::min(time, end.bar_end > end.time ? end.bar_end : time) - end.time;
      end.bar_end = is_start ? std::min(time + length, now) : -never;
      if (event.period != 0) end.bar_end = std::min(event.time + 1, now);
      end.time = time;
      end.prints.clear();
    }
    end.prints.push_back(print_of(event));
    latest_ = std::max({latest_, time + millisecond, end.bar_end});
  }
}

void HistoryEnds::forget(const IdleSymbols& idle) {
  for (std::size_t series = 0; series < ends_.size(); ++series) {
    if (idle.has(static_cast<SymbolId>(series / series_of_a_symbol))) ends_[series] = {};
  }
}

bool HistoryEnds::is_repeat(const Event& event) {
  const std::size_t series = series_of_event(event.kind, event.symbol);
  if (series >= ends_.size()) return false;
  End& end = ends_[series];
  if (event.time < end.time) return end.has_repeated = true;
  // A feed that began before the last bar has all of it. One that begins within it goes on with it.
  const Nanos start = event.period != 0 ? event.start : event.time;
  if ((end.has_repeated || event.kind == EventKind::bar) && start < end.bar_end) return true;
  // Files often keep only milliseconds.
  if (event.time != end.time && floor_to(event.time, millisecond) != end.time) return false;
  const auto print = std::ranges::find(end.prints, print_of(event));
  if (print == end.prints.end()) return false;
  end.prints.erase(print);
  return true;
}

EventSpan HistoryEnds::drop_repeats(EventSpan events) {
  if (ends_.empty() || events.count == 0 ||
      *std::min_element(events.time(), events.time() + events.count) >= latest_)
    return events;
  std::vector<std::uint32_t> kept;
  for (std::uint32_t i = 0; i < events.count; ++i) {
    if (!is_repeat(events.get(i))) kept.push_back(i);
  }
  dropped_ += events.count - kept.size();
  events.gather(events, kept);
  return events.first(kept.size());
}

std::string HistoryEnds::save(const SymbolTable& symbols) const {
  std::string out;
  for (std::size_t series = 0; series < ends_.size(); ++series) {
    const End& end = ends_[series];
    if (end.time == -never) continue;
    put_text(out, symbols.name(series / series_of_a_symbol));
    put_number(out, series % series_of_a_symbol);
    put_number(out, end.time);
    put_number(out, end.bar_end);
    put_number(out, end.has_repeated ? 1 : 0);
    put_number(out, end.prints.size());
    put_array(out, end.prints.data(), end.prints.size());
  }
  return out;
}

void HistoryEnds::restore(std::string_view saved, SymbolTable& symbols) {
  for (PackedReader in(saved, "the checkpoint's ends of the history"); !in.done();) {
    const SymbolId symbol = symbols.intern(in.text());
    const std::size_t series = series_of_a_symbol * symbol + in.number() % series_of_a_symbol;
    if (series >= ends_.size()) ends_.resize(series + 1);
    End& end = ends_[series];
    end.time = static_cast<Nanos>(in.number());
    end.bar_end = static_cast<Nanos>(in.number());
    if (end.time > max_time) in.fail();
    end.has_repeated = in.number() != 0;
    end.prints.resize(in.count());
    in.array(end.prints.data(), end.prints.size());
    latest_ = std::max({latest_, end.time + millisecond, end.bar_end});
  }
}

}  // namespace tapewarp
