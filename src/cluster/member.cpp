#include "cluster/member.hpp"

#include <fmt/core.h>

#include "cluster/membership.hpp"
#include "core/steady_clock.hpp"
#include "monitor/log.hpp"

namespace tapewarp {

ClusterMember::ClusterMember(const JoinOptions& options, SymbolTable& symbols, const std::atomic<bool>& stop)
    : config_(options.cluster), symbols_(symbols), stop_(stop), is_anew_(options.is_anew) {
  const RecordFolder folder(options.record.dir);
  if (config_.follows) follower_.emplace(folder, config_.share, symbols);
  at_join_ = follower_ ? await_cluster(config_, stop) : join_cluster(options, folder, writer_, stop);
}

LogPosition ClusterMember::position() const {
  if (source_) return source_->position();
  return leads_ || is_founder() ? writer_.position() : bookmarks_.position().value_or(LogPosition{});
}

LogPosition ClusterMember::where_to_begin(const LogEntry& last) {
  const LogPosition own = position();
  if (own.origin == last.position.origin && !(follower_ && is_anew_)) return own;
  if (!follower_)
    throw OutOfStep(OutOfStep::Cure::join_anew,
                    "the recording does not end at an entry of the cluster's log");
  if (own.origin == 0 && at_join_.range.first <= 1) return {.origin = last.position.origin};
  follower_->note_loss();
  log_warning(
      fmt::format("the log cannot give all earlier events, so this follower begins at entry {}, and the "
                  "bars that are open there are incomplete",
                  last.position.sequence));
  return last.position;
}

LogSource& ClusterMember::follow(Recorder& recorder, LogSource::Hooks hooks) {
  if (!at_join_.last) throw Error("the founder of a cluster has no log to follow");
  const LogPosition begin = where_to_begin(*at_join_.last);
  if (!follower_) {
    hooks.claim = [this, run = recorder.run()](const LogPosition& after, std::uint64_t published) {
      signals_ = published;
      return writer_.claim(after, run, published);
    };
  }
  const std::scoped_lock lock(mutex_);
  source_ = std::make_unique<LogSource>(config_, begin, *at_join_.last, recorder, symbols_, follower(),
                                        std::move(hooks));
  return *source_;
}

void ClusterMember::found(const Recording& recording, std::uint64_t published) {
  const auto gives_up = [this] {
    writer_.tend();
    return stop_.load();
  };
  if (!store_.upload(recording.folder.checkpoints().back().path, gives_up)) throw NotJoined();
  signals_ = published;
  writer_.set_published(published);
  writer_.open(recording.recorder.run(), !recording.past.parts.empty());
  Membership(recording.folder).set(config_.name, false);
}

std::uint64_t ClusterMember::lead(Recording& recording) {
  recording.recorder.set_mirror(this);
  uploader_.emplace(store_);
  shared_checkpoints_ = recording.checkpointer.written();
  // It is not known how old the shared one is.
  if (!is_founder()) recording.checkpointer.make_due();
  const std::scoped_lock lock(mutex_);
  if (!config_.signals.empty()) signal_stream_.emplace(config_, recording.recorder.run(), signals_, stop_);
  source_.reset();
  leads_ = true;
  return signals_;
}

void ClusterMember::tend(const Recording& recording) {
  writer_.tend();
  count_published();
  const std::uint64_t written = recording.checkpointer.written();
  if (uploader_ && std::exchange(shared_checkpoints_, written) != written)
    uploader_->offer(recording.folder.checkpoints().back().path);
}

void ClusterMember::count_published() {
  writer_.set_published(signal_stream_ ? std::min(signal_stream_->stored(), signals_.load())
                                       : signals_.load());
}

void ClusterMember::add_signal(std::uint64_t position, std::string_view topic, std::string_view json) {
  signals_.store(position + 1, std::memory_order_relaxed);
  if (signal_stream_) signal_stream_->add(position, topic, json);
}

bool ClusterMember::may_stop_feeds() {
  if (!successor_.valid()) successor_ = std::async(std::launch::async, prepare_successor, std::cref(config_));
  return successor_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

void ClusterMember::resign() {
  if (signal_stream_) signal_stream_->flush();
  count_published();
  writer_.resign(stop_ ? EntryKind::resignation : EntryKind::end, successor_.valid() ? successor_.get() : "");
}

std::string ClusterMember::begin(const Opening& opening, std::string_view state) {
  writer_.append(EntryKind::opening, encode_opening_payload({opening, state}));
  return delivery_with_bookmark({}, 0, writer_.position(), symbols_);
}

std::string ClusterMember::add(std::string_view delivery, EventSpan ticks) {
  writer_.append(EntryKind::events, encode_events_payload(delivery, ticks, symbols_));
  return delivery_with_bookmark(delivery, ticks.count, writer_.position(), symbols_);
}

void ClusterMember::add_feed_event(std::string_view text) {
  writer_.append(EntryKind::feed_event, text);
}

ClusterReadings ClusterMember::readings() const {
  const Nanos now = steady_now();
  const auto since = [now](Nanos time) { return std::max<Nanos>(now - time, 0); };
  ClusterReadings readings{
      .role = follower_ ? Role::follower : Role::standby, .node = config_.node, .lease = config_.lease};
  const std::scoped_lock lock(mutex_);
  if (leads_) {
    readings.role = Role::leader;
    readings.leader = config_.node;
    readings.sequence = writer_.position().sequence;
    readings.lease_age = readings.silence = since(writer_.last_stored());
    readings.appends = writer_.appends();
    readings.append_time = writer_.append_time();
    if (signal_stream_) {
      const std::uint64_t signals = signals_;
      readings.unstored_signals = signals - std::min(signals, signal_stream_->stored());
      readings.unstored_age = since(signal_stream_->waiting_since());
    }
  } else if (source_) {
    const LogReader& reader = source_->reader();
    readings.leader = source_->leader();
    readings.sequence = reader.sequence();
    readings.lag_entries = reader.backlog();
    readings.lag = readings.lag_entries > 0 ? since(reader.behind_since()) : 0;
    readings.lease_age = since(reader.last_growth());
    readings.silence = since(reader.last_contact());
  }
  return readings;
}

}  // namespace tapewarp
