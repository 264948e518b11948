#include "cluster/log_source.hpp"

#include <fmt/core.h>

#include "cluster/log/bookmark.hpp"
#include "core/steady_clock.hpp"
#include "monitor/log.hpp"
#include "replay/read_buffer.hpp"

namespace tapewarp {
namespace {

/// How soon a signal to the process is noticed.
constexpr Nanos longest_wait_for_entry = 20 * millisecond;
constexpr Nanos most_lag_of_successor = second;
/// Or a restart after a quiet week would find its place gone from the log.
constexpr std::uint64_t leases_per_bookmark = 64;

}  // namespace

LogSource::LogSource(const ClusterConfig& config, const LogPosition& position, const LogEntry& last,
                     Recorder& recorder, SymbolTable& symbols, Follower* follower, Hooks hooks)
    : recorder_(recorder),
      symbols_(symbols),
      follower_(follower),
      hooks_(std::move(hooks)),
      connection_(config.servers),
      reader_(config, connection_, position),
      candidacy_(config, connection_),
      payloads_(follower != nullptr && follower->share() != nullptr ? follower->share()->market() : symbols),
      last_at_start_(last.position.sequence),
      position_(position),
      published_(last.published),
      leader_(last.node) {}

std::size_t LogSource::read(EventSpan out) {
  std::size_t filled = 0;
  while (filled < out.count) {
    if (ready_.count > 0) {
      filled += move_rows(ready_, out.from(filled));
      continue;
    }
    if (is_paused() || hooks_.wants_pause()) break;
    if (auto entry = reader_.next(filled > 0 || is_lease_free_ ? 0 : longest_wait_for_entry)) {
      take(std::move(*entry));
    } else if (filled > 0) {
      break;
    } else if ((std::exchange(is_lease_free_, false) && reader_.backlog() == 0) || reader_.is_lease_over()) {
      has_claimed_ = hooks_.claim && hooks_.claim(reader_.position(), published_);
    }
  }
  if (filled > 0 && ready_.count == 0 && !first_tick_waits_) hooks_.on_settled();
  return filled;
}

void LogSource::let_go(IdleSymbols& idle) {
  idle.keep(ready_);
  if (first_tick_waits_) idle.keep(first_events_);
  if (follower_ != nullptr && follower_->share() != nullptr) follower_->share()->let_go(idle);
}

void LogSource::take(LogEntry entry) {
  if (entry.position.term != position_.term && candidacy_.state() >= Candidacy::State::asked)
    throw OutOfStep(OutOfStep::Cure::recover, "another standby has taken over");
  entry_ = std::move(entry);
  note_leader(entry_);
  published_ = std::max(published_, entry_.published);
  const bool is_news = entry_.position.sequence > last_at_start_;
  candidacy_.set_willing(follower_ == nullptr && is_news &&
                         steady_now() - reader_.behind_since() < most_lag_of_successor);
  is_named_ = entry_.kind == EntryKind::resignation && entry_.payload == candidacy_.id();
  is_lease_free_ = false;

  switch (entry_.kind) {
    case EntryKind::founding:
      break;
    case EntryKind::lease:
      if (follower_ != nullptr && !entry_.payload.empty()) follower_->note_loss();
      position_ = entry_.position;
      if (position_.sequence % leases_per_bookmark == 0) tape({}, {});
      break;
    case EntryKind::events:
      take_events();
      break;
    case EntryKind::feed_event:
      recorder_.add_feed_event(entry_.payload);
      tape({}, {});
      break;
    case EntryKind::opening:
      opening_ = decode_opening_payload(entry_.payload);
      break;
    case EntryKind::resignation:
      is_lease_free_ = is_named_ || entry_.payload.empty();
      break;
    case EntryKind::end:
      // One that is started after the end tries the feeds again, as a daemon alone would.
      (is_news ? has_ended_ : is_lease_free_) = true;
      break;
  }
}

void LogSource::take_events() {
  const auto [delivery, logged] = payloads_.read(entry_.payload);
  ready_ = hooks_.take(delivery, logged);
  std::size_t first = awaiting_with_ ? 0 : ready_.count;
  while (first < ready_.count && (kind_set(ready_.kind(first)) & mark_kinds) != 0) ++first;
  if (!awaiting_with_ || first == ready_.count) return tape(follower_ == nullptr ? delivery : "", ready_);

  const Nanos time = std::min(ready_.time()[first], ready_.cell<&Event::watermark>(first)) - *awaiting_with_;
  awaiting_with_.reset();
  clock_row_.span().set(0, clock_event(std::max(time, min_time)));
  first_events_ = std::exchange(ready_, clock_row_.span());
  recorder_.add(delivery_with_bookmark({}, 1, position_, symbols_), ready_);
  first_tick_waits_ = true;
}

void LogSource::let_first_tick_in() {
  first_tick_waits_ = false;
  ready_ = first_events_;
  tape({}, ready_);
}

void LogSource::note_leader(const LogEntry& entry) {
  if (entry.position.sequence <= last_at_start_ || entry.node == leader_) return;
  log_info(entry.node + " leads the cluster");
  const std::scoped_lock lock(mutex_);
  leader_ = entry.node;
}

void LogSource::pass_opening() {
  opening_.reset();
  tape({}, {});
}

void LogSource::tape(std::string_view delivery, EventSpan events) {
  position_ = entry_.position;
  recorder_.add(delivery_with_bookmark(delivery, events.count, position_, symbols_), events);
}

std::string LogSource::leader() const {
  const std::scoped_lock lock(mutex_);
  return leader_;
}

}  // namespace tapewarp
