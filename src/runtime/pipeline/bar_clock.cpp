#include "runtime/pipeline/bar_clock.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <numeric>

#include "core/packed_bytes.hpp"
#include "engine/columns/column_layout.hpp"
#include "engine/schedule/bar_layout.hpp"
#include "engine/schedule/state_keys.hpp"
#include "runtime/pipeline/saved_clock.hpp"

namespace tapewarp {
namespace {

void put_list(std::string& out, std::uint64_t key, const std::deque<Nanos>& numbers) {
  put_number(out, key);
  put_number(out, numbers.size());
  for (const Nanos number : numbers) put_number(out, number);
}

}  // namespace

BarClock::BarClock(const Plan& plan, const SymbolTable& symbols, Nanos grace, LateRules late,
                   unsigned threads, bool spin)
    : blocks_(threads, spin),
      routes_(plan.special_trades),
      place_count_(plan.frames.size()),
      symbols_(&symbols),
      calendar_(plan.session),
      closing_(plan.session),
      grace_(grace),
      late_(late),
      special_trades_(plan.special_trades),
      clock_(min_time - grace) {
  for (FrameId id = 0; id < plan.frames.size(); ++id) {
    const Frame& frame = plan.frames[id];
    if (frame.cadence != Cadence::time) continue;
    Track& track =
        tracks_.emplace_back(Track{id, frame.events, cadence_key(plan, frame), {frame.period, frame.fills}});
    track.listed_count = frame.symbols.size();
    if (!frame.symbols.empty()) track.listed.emplace(frame.symbols, symbols);
  }
  for (const ColumnLayout& columns : lay_out_columns(plan, grace)) {
    if (columns.period > 0)
      tracks_.push_back({place_count_++, EventGroup::values, columns.key, {columns.period}});
  }
}

template <bool but_listed>
std::size_t BarClock::pass_fast(const EventSpan& events, RouteColumn routes,
                                std::span<const BlockSummaries::Summary> blocks, std::size_t next) {
  constexpr std::size_t block_events = BlockSummaries::events_in_each;
  const Nanos* times = events.time();
  const Nanos* watermarks = events.column<&Event::watermark>();
  Nanos latest = clock_ + grace_;
  const auto pass_blocks = [&] {
    // One event is left for the loop below.
    for (; next + block_events < events.count; next += block_events) {
      const BlockSummaries::Summary& block = blocks[next / block_events];
      for (std::uint32_t left = block.routes; left != 0; left &= left - 1) {
        const FastRange& range = fast_[std::countr_zero(left)];
        if (block.earliest < range.from || block.latest >= range.to) return;
      }
      latest = std::max(latest, block.latest);
    }
  };
  for (; next < events.count; ++next) {
    if (!but_listed && next % block_events == 0 && watermarks == nullptr) pass_blocks();
    if (watermarks != nullptr && watermarks[next] != never) break;
    const Nanos time = times[next];
    const FastRange& range = fast_[routes[next]];
    if (time < range.from || time >= range.to) break;
    if (but_listed && range.but_listed && is_listed_[events.symbol()[next]] != 0) break;
    latest = std::max(latest, time);
  }
  clock_ = latest - grace_;
  return next;
}

BarClock::Admitted BarClock::admit(EventSpan events, Batch& batch, std::size_t most_rows,
                                   const std::function<void()>& errand) {
  begin(batch, most_rows);
  const Marks marks = take_marks(events, batch);
  events = events.first(marks.next);
  Admitted admitted{.events = marks.count};
  closing_.begin(events, clock_);
  const RouteColumn routes = routes_.find(events);
  const std::span<const BlockSummaries::Summary> blocks = blocks_.summarise(events, routes, errand);
  removed_.resize(marks.count);
  std::iota(removed_.begin(), removed_.end(), 0);
  for (std::size_t& i = admitted.events; i < events.count; ++i) {
    // Most events only move the clock.
    const bool but_listed = !is_listed_.empty() && std::ranges::any_of(fast_, &FastRange::but_listed);
    i = but_listed ? pass_fast<true>(events, routes, blocks, i) : pass_fast<false>(events, routes, blocks, i);
    if (i == events.count) break;

    const auto event = static_cast<std::uint32_t>(i - removed_.size());
    const Nanos time = events.time()[i];
    const Route route = routes[i];
    if (!move_to(closing_.limit(events, i, clock_at(events, i)), event, batch)) break;
    // Funding or a day's statistics come at any hour, and count towards the next bar.
    if (route != 0 && (calendar_.is_open(time) || events.kind(i) == EventKind::values)) {
      admitted.late += book(time, events.symbol()[i], route, event, batch) ? 1 : 0;
    } else if (!book_closing_print(events, i, route, event, batch)) {
      admitted.outside += (route & ~route_to(EventGroup::values)) != 0 ? 1 : 0;
      removed_.push_back(i);
    }
  }
  admitted.is_rewritten = routes_.keep(admitted.events, removed_, batch);
  end(batch);
  closing_.end(admitted.events, batch);
  return admitted;
}

bool BarClock::close_all(Batch& batch, std::size_t most_rows) {
  begin(batch, most_rows);
  batch.gaps = gaps_.gaps();
  routes_.find({});
  routes_.keep(0, {}, batch);
  bool has_room = true;
  while (has_room) {
    // No frame fills past its last trade.
    for (Track& track : tracks_) {
      if (track.periods.ends.empty()) track.periods.next_fill = never;
    }
    find_next_due();
    if (next_due_ == never) break;
    has_room = move_to(next_due_, 0, batch);
  }
  end(batch);
  closing_.end(0, batch);
  return has_room;
}

Nanos BarClock::in_time_until(Nanos time) {
  Nanos until = max_time;
  for (const Track& track : tracks_) {
    const OpenPeriods& periods = track.periods;
    until = std::min(until,
                     time < periods.fixed_until ? time + 1 : calendar_.period_at(time, periods.length).end);
  }
  return until;
}

Nanos BarClock::open_since() {
  Nanos since = clock_;
  for (const Track& track : tracks_) {
    if (clock_ < track.periods.fixed_until) return min_time;
    since = std::min(since, calendar_.period_at(clock_, track.periods.length).start);
  }
  return since;
}

std::string BarClock::save() const {
  std::string out;
  put_number(out, clock_);
  if (closing_.is_set()) put_list(out, SavedClock::closing_key, closing_.save(clock_));
  for (const Track& track : tracks_) {
    const OpenPeriods& periods = track.periods;
    put_list(out, track.key, periods.ends);
    if (periods.fills || calendar_.session().is_set())
      put_list(out, SavedClock::second_key(track.key), {periods.empty_steps, periods.fixed_until});
  }
  if (!gaps_.is_empty()) put_list(out, SavedClock::gaps_key, gaps_.save());
  return out;
}

void BarClock::restore(std::string_view saved, const std::vector<SavedFrame>& frames,
                       std::span<const SymbolId> ids) {
  PackedReader reader(saved, "the saved clock");
  clock_ = static_cast<Nanos>(reader.number());
  const auto is_far_out = [](Nanos time) {
    return time < min_time - 2 * max_duration || time > max_time + 2 * max_duration;
  };
  if (is_far_out(clock_)) reader.fail();
  std::map<std::uint64_t, std::deque<Nanos>> lists;
  while (!reader.done()) {
    std::deque<Nanos>& list = lists[reader.number()];
    list.resize(reader.count());
    for (Nanos& number : list) number = static_cast<Nanos>(reader.number());
  }
  if (!gaps_.restore(lists[SavedClock::gaps_key], ids)) reader.fail();
  closing_.restore(lists[SavedClock::closing_key]);
  for (Track& track : tracks_) {
    OpenPeriods& periods = track.periods;
    periods.ends = lists[track.key];
    if (std::ranges::any_of(periods.ends, is_far_out) || !std::ranges::is_sorted(periods.ends)) reader.fail();
    for (const SavedFrame& bars : frames) {
      if (bars.cadence_key == track.key && !has_bars_only_in(bars, periods.ends)) reader.fail();
    }
    if (const std::deque<Nanos>& more = lists[SavedClock::second_key(track.key)]; more.size() == 2) {
      periods.empty_steps = more[0];
      periods.fixed_until = more[1];
    }
    const auto is_foreign = [&](Nanos end) {
      return calendar_.period_at(end - 1, periods.length).end != end;
    };
    if (std::ranges::any_of(periods.ends, is_foreign)) periods.fixed_until = periods.ends.back();
    periods.plan_fill(calendar_, clock_);
  }
  find_next_due();
}

void BarClock::begin(Batch& batch, std::size_t most_rows) {
  const std::uint32_t symbols = symbols_->size();
  const std::size_t known = is_listed_.size();
  batch.periods.resize(place_count_);
  for (Track& track : tracks_) {
    Periods& periods = batch.periods[track.place];
    periods.ends.clear();
    periods.closes_at.clear();
    periods.late.clear();
    periods.starts.clear();
    periods.amended.clear();
    periods.carried = 0;
    track.periods.newest_carried = track.periods.ends.empty() ? min_time : track.periods.ends.back();

    const std::size_t step_rows = track.listed ? track.listed_count : symbols;
    track.most_steps =
        track.periods.fills ? most_rows / (step_rows + 1) + 1 : std::numeric_limits<std::size_t>::max();
    if (!track.listed) continue;
    is_listed_.resize(symbols);
    const std::span<const std::uint32_t> places = track.listed->places(symbols);
    // A listed symbol never expires, but it may get the number of one that has.
    const std::uint64_t revisions = track.listed->revisions();
    const bool is_revised = std::exchange(track.listed_revisions, revisions) != revisions;
    for (std::size_t id = is_revised ? 0 : known; id < symbols; ++id)
      is_listed_[id] |= places[id] != SymbolList::absent ? 1 : 0;
  }
  // So that `book` sees each span of this batch.
  batch.spans.clear();
  if (calendar_.session().is_set()) fast_ = {};
}

void BarClock::end(Batch& batch) {
  for (const Track& track : tracks_) {
    std::vector<Nanos>& ends = batch.periods[track.place].ends;
    ends.insert(ends.end(), track.periods.ends.begin(), track.periods.ends.end());
    if (batch.gaps == nullptr || track.group != EventGroup::trades || ends.empty()) continue;
    const auto start_of = [&](Nanos end) { return calendar_.period_at(end - 1, track.periods.length).start; };
    // A filled bar takes its price from a trade that may be much older.
    if (track.periods.fills || gaps_.latest_end() > start_of(ends.front()))
      std::ranges::transform(ends, std::back_inserter(batch.periods[track.place].starts), start_of);
  }
}

bool BarClock::move_to(Nanos time, std::uint32_t event, Batch& batch) {
  // One end at a time, so that a batch can stop between any two.
  while (next_due_ <= time) {
    const auto is_full = [&](const Track& track) {
      return batch.periods[track.place].closes_at.size() >= track.most_steps;
    };
    if (std::ranges::any_of(tracks_, is_full)) return false;
    for (Track& track : tracks_) {
      if (track.periods.due() == next_due_) track.periods.close(calendar_, event, batch.periods[track.place]);
    }
    clock_ = std::max(clock_, next_due_);
    fast_ = {};
    find_next_due();
  }
  clock_ = std::max(clock_, time);
  return true;
}

bool BarClock::book(Nanos time, SymbolId symbol, Route route, std::uint32_t event, Batch& batch) {
  FastRange fast{min_time, never};
  const auto narrow = [&](Nanos from, Nanos to) {
    fast.from = std::max(fast.from, from);
    fast.to = std::min(fast.to, to);
  };
  if (!calendar_.is_open(time)) {
    fast = {};
  } else if (calendar_.session().is_set()) {
    const OpenSpan& span = calendar_.span_at(time);
    const auto place = std::ranges::lower_bound(batch.spans, span.from, {}, &OpenSpan::from);
    if (place == batch.spans.end() || place->from != span.from) batch.spans.insert(place, span);
    narrow(span.from, span.to);
  }

  bool late = false;
  for (Track& track : tracks_) {
    if ((route & route_to(track.group)) == 0) continue;
    OpenPeriods& periods = track.periods;
    Period period = calendar_.period_at(time, periods.length);
    if (track.listed && track.listed->places(symbol + 1)[symbol] == SymbolList::absent) {
      fast.but_listed |= !periods.has(period.end);
    } else {
      Nanos booked_at = time;
      if (time < periods.fixed_until ? time < clock_ : period.end <= clock_) {
        late |= track.group == EventGroup::trades;
        // A quote or a number is still the latest, but a trade belongs to no other period than its own.
        const bool is_in_time = period.end > clock_;
        const bool is_summed = late_.books_late || is_in_time;
        const bool is_booked = is_summed || track.group != EventGroup::trades;
        booked_at = is_booked && calendar_.is_open(clock_) ? clock_ : never;
        batch.periods[track.place].late.push_back({event, booked_at, is_summed});
        period = booked_at == never ? Period{never, never} : calendar_.period_at(clock_, periods.length);
      }
      if (booked_at >= periods.fixed_until && booked_at != never) {
        periods.open(period.end);
        next_due_ = std::min(next_due_, period.end);
      } else {
        period = {never, never};
      }
    }
    narrow(std::max(period.start, periods.fixed_until), period.end);
  }
  fast_[route] = fast;
  if (next_due_ != never) {
    for (FastRange& range : fast_) range.to = std::min(range.to, next_due_ + grace_);
  }
  return late;
}

bool BarClock::book_closing_print(const EventSpan& events, std::size_t i, Route route, std::uint32_t event,
                                  Batch& batch) {
  const Nanos booked_at = closing_.take(events, i, clock_);
  if (booked_at == never) return false;
  book(booked_at, events.symbol()[i], route, event, batch);
  for (const Track& track : tracks_) {
    if ((route & route_to(track.group)) != 0)
      batch.periods[track.place].late.push_back({event, booked_at, true});
  }
  // For the frames that step on it at its own time.
  OpenSpan& span = *std::prev(std::ranges::upper_bound(batch.spans, booked_at, {}, &OpenSpan::from));
  span.to = std::max(span.to, events.time()[i] + 1);
  return true;
}

void BarClock::find_next_due() {
  next_due_ = never;
  for (const Track& track : tracks_) next_due_ = std::min(next_due_, track.periods.due());
}

}  // namespace tapewarp
