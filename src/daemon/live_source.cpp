#include "daemon/live_source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/steady_clock.hpp"
#include "replay/read_buffer.hpp"

namespace tapewarp {
namespace {

/// A buffer grows to so many trades or quotes under a backlog, and to fewer of wider rows.
constexpr std::size_t first_buffer_rows = std::size_t{1} << 12;
constexpr std::size_t most_buffer_rows = std::size_t{1} << 17;
/// How soon a signal to the process is noticed.
constexpr Nanos longest_wait = 20 * millisecond;
constexpr Nanos between_warnings = 10 * second;

}  // namespace

LiveSource::LiveSource(FeedSet& feeds, LiveClock& clock, Recorder* recorder, SymbolTable& symbols,
                       ReadContext& context, Hooks hooks)
    : feeds_(feeds),
      clock_(clock),
      recorder_(recorder),
      symbols_(symbols),
      context_(context),
      hooks_(std::move(hooks)),
      buffer_(first_buffer_rows) {
  tell_clock_of_feeds({});
}

void LiveSource::tell_clock_of_feeds(std::span<const SourceId> replaced) {
  const std::vector<FeedTraits> feeds = feeds_.traits();
  clock_.set_feeds(feeds, replaced, feeds_.read_through());
  sources_.clear();
  for (const FeedTraits& feed : feeds) sources_.push_back(feed.source);
}

std::size_t LiveSource::read(EventSpan out) {
  while (ready_.count == 0) {
    if (ended() || first_tick_waits_ || clock_.has_gone_wrong() || (!untaped_ && hooks_.wants_pause()))
      return 0;
    advance();
  }
  const std::size_t count = move_rows(ready_, out);
  hooks_.on_ticks(count, last_fetch_, ready_.count == 0 && !untaped_);
  return count;
}

void LiveSource::let_go(IdleSymbols& idle) {
  idle.keep(ready_);
  if (untaped_) idle.keep(untaped_->ticks);
}

void LiveSource::advance() {
  Fetched fetched = untaped_ ? std::move(*untaped_) : fetch();
  untaped_.reset();
  if (awaiting_ && fetched.ticks.ticks() > 0) {
    std::size_t first = 0;
    while (fetched.ticks.subspan(first, 1).ticks() == 0) ++first;
    const Nanos time = std::min(fetched.ticks.time()[first], fetched.ticks.cell<&Event::watermark>(first));
    give_clock_row(std::max(time - clock_.grace(), min_time));
    untaped_ = std::move(fetched);
    awaiting_ = false;
    first_tick_waits_ = true;
    return;
  }
  give(fetched.delivery, fetched.ticks);
  for (const FeedEvent& event : std::exchange(feed_events_, {})) {
    if (recorder_ != nullptr) {
      recorder_->add_feed_event(fmt::format("{}\n{}\n{}", event.feed, to_string(event.kind), event.detail));
    }
    hooks_.on_event(event);
  }
}

LiveSource::Fetched LiveSource::fetch() {
  if (context_.stop && !stopping_ && hooks_.may_stop()) {
    stopping_ = true;
    feeds_.stop();
  }
  if (const std::size_t fitting = rows_that_fit(most_buffer_rows, buffer_.span());
      was_full_ && fitting > 2 * buffer_.span().count)
    buffer_ = EventBuffer(fitting);
  const Nanos patience =
      awaiting_ ? longest_wait : std::clamp(clock_.quiet_until_due(), millisecond, longest_wait);
  const std::size_t count = read_feeds(buffer_.span(), patience);
  was_full_ = count == buffer_.span().count;
  last_fetch_ = steady_now();

  const bool has_ended = feeds_.ended() && feeds_.arrivals().empty();
  // A stop is no end of the input if a restart can follow: the next events still judge those that wait.
  if (has_ended && (!stopping_ || recorder_ == nullptr)) clock_.end();
  const EventSpan ticks = hooks_.sift(clock_.take({.events = buffer_.span().first(count),
                                                   .arrivals = feeds_.arrivals(),
                                                   .now = feeds_.read_through(),
                                                   .wall = feeds_.wall_time(),
                                                   .moves_when_quiet = !awaiting_ && !stopping_}));
  drained_ = has_ended;
  take_feed_events();
  report_findings();

  const std::string cursor = feeds_.take_cursor();
  std::optional<HeldEvents> held = clock_.take_held();
  if (recorder_ == nullptr || (cursor.empty() && !held)) return {ticks};
  return {ticks, encode_delivery({ticks.count, std::move(held).value_or(HeldEvents{}), cursor}, symbols_)};
}

std::size_t LiveSource::read_feeds(EventSpan out, Nanos patience) {
  if (!spins_) return feeds_.read(out, patience);
  for (const Nanos deadline = steady_now() + patience;;) {
    const std::size_t count = feeds_.read(out, 0);
    if (!feeds_.arrivals().empty() || feeds_.ended() || steady_now() >= deadline) return count;
  }
}

void LiveSource::give(std::string_view delivery, EventSpan ticks) {
  if (recorder_ != nullptr && (ticks.count > 0 || !delivery.empty())) recorder_->add(delivery, ticks);
  ready_ = ticks;
}

void LiveSource::give_clock_row(Nanos time) {
  clock_row_.span().set(0, {.time = time, .kind = EventKind::clock});
  give({}, clock_row_.span());
}

void LiveSource::take_feed_events() {
  for (FeedEvent& event : feeds_.take_events()) {
    using enum FeedEvent::Kind;
    if (!stopping_ && (event.kind == ended || event.kind == down || event.kind == stale)) {
      clock_.set_state(symbols_.intern_source(event.feed),
                       event.kind == ended ? FeedState::ended : FeedState::down);
    }
    feed_events_.push_back(std::move(event));
  }
}

void LiveSource::report_findings() {
  LiveClock::Findings findings = std::exchange(clock_.findings, {});
  const auto count_of = [](const auto& counts, SourceId source) {
    const auto found = counts.find(source);
    return found != counts.end() ? found->second : 0;
  };
  for (const SourceId source : sources_) {
    const LiveClock::Lag lag = clock_.lag(source);
    feeds_.set_standing(source, {.lag = lag.behind,
                                 .is_given_up = lag.is_given_up,
                                 .is_held_back = clock_.holds_back(source),
                                 .late = count_of(findings.late, source),
                                 .skipped = count_of(findings.untimed, source)});
  }
  for (const auto& [source, warning] : findings.warnings) feeds_.warn(source, warning);

  if (findings.rejected.empty()) return;
  context_.counts.rejected += findings.rejected.size();
  if (last_fetch_ < next_rejection_warning_) return;
  next_rejection_warning_ = last_fetch_ + between_warnings;
  const Event& first = findings.rejected[0];
  context_.warn(fmt::format("rejected an event of {} at {}: no other event bears out its time",
                            symbols_.name(first.symbol), format_time(first.time)));
}

}  // namespace tapewarp
