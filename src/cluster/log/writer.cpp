#include "cluster/log/writer.hpp"

#include <random>

#include "cluster/nats/retry.hpp"

namespace tapewarp {
namespace {

constexpr std::size_t most_payload_bytes = std::size_t{512} << 10;
/// For the entry's own fields, and the headers that the broker adds.
constexpr std::size_t room_for_headers = 1024;
constexpr std::size_t stored_overhead_bytes = 128;
constexpr int renewals_per_lease = 8;
/// Renewals also say how many signals have left, and a standby may have a shorter lease than the leader.
constexpr Nanos longest_between_renewals = 250 * millisecond;
/// A leader that has not turned to its feeds for so long makes way for a standby.
constexpr Nanos longest_stall = 10 * second;
constexpr Nanos patience_after_stop = 3 * second;
/// A server that has just been elected may not have applied all that it has.
constexpr Nanos patience_with_short_log = 10 * second;
/// How long ZeroMQ may take to hand a signal to the network.
constexpr Nanos time_to_leave = second;
constexpr Nanos between_resizings = 10 * second;

std::uint64_t draw_id() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

}  // namespace

LogWriter::LogWriter(const ClusterConfig& config, const std::atomic<bool>& stop)
    : config_(config),
      stop_(stop),
      subject_(cluster_subject(config, "log")),
      connection_(config.servers),
      stream_(connection_, log_stream_name(config)) {}

bool LogWriter::claim(const LogPosition& after, std::uint64_t run, std::uint64_t published) {
  const std::scoped_lock lock(writing_);
  next_ = {.position = {run == 0 ? draw_id() : after.origin, after.sequence + 1, draw_id()},
           .previous_term = after.term,
           .run = run,
           .kind = run == 0 ? EntryKind::founding : EntryKind::lease,
           .published = published,
           .node = config_.node};
  if (!write_message({})) return false;
  published_ = published;
  last_tended_ = steady_now();
  renewer_ = std::jthread([this](const std::stop_token& stop) { renew_periodically(stop); });
  return true;
}

void LogWriter::open(std::uint64_t run, bool is_older) {
  const std::scoped_lock lock(writing_);
  last_tended_ = steady_now();
  next_.run = run;
  next_.published = published_;
  write(EntryKind::lease, is_older ? "older" : "");
}

void LogWriter::append(EntryKind kind, std::string_view payload) {
  const Nanos began = steady_now();
  const std::scoped_lock lock(writing_);
  write(kind, payload);
  if (kind != EntryKind::events) return;
  append_time_ += steady_now() - began;
  ++appends_;
}

void LogWriter::resign(EntryKind kind, std::string_view payload) {
  const std::scoped_lock lock(writing_);
  next_.published = published_;
  write(kind, payload);
  is_ended_ = true;
}

void LogWriter::leave() {
  is_leaving_ = true;
  renewer_ = {};
}

void LogWriter::tend() {
  last_tended_.store(steady_now(), std::memory_order_relaxed);
  if (!has_failed_) return;
  const std::scoped_lock lock(mutex_);
  std::rethrow_exception(failure_);
}

LogPosition LogWriter::position() const {
  const std::scoped_lock lock(mutex_);
  return position_;
}

void LogWriter::write(EntryKind kind, std::string_view payload) {
  if (has_failed_) tend();
  try {
    next_.kind = kind;
    do {
      const std::size_t room = std::max(connection_.max_payload(), 2 * room_for_headers) - room_for_headers;
      const std::string_view piece =
          payload.substr(0, std::min({room, most_payload_bytes, config_.log_size / 16}));
      payload.remove_prefix(piece.size());
      next_.has_more = !payload.empty();
      if (!write_message(piece))
        throw OutOfStep(OutOfStep::Cure::recover, "another daemon has taken the lease");
    } while (!payload.empty());
  } catch (const Error&) {
    // The message may yet be stored, so no other may ever take its sequence.
    const std::scoped_lock lock(mutex_);
    failure_ = std::current_exception();
    has_failed_ = true;
    throw;
  }
}

bool LogWriter::write_message(std::string_view payload) {
  const std::string message = encode_entry(next_, payload);
  const std::uint64_t sequence = next_.position.sequence;
  const std::vector<NatsHeader> expected{{"Nats-Expected-Last-Sequence", std::to_string(sequence - 1)}};
  Nanos short_since = never;
  const auto attempt = [&]() -> std::optional<bool> {
    const auto receipt = stream_.append(subject_, message, expected);
    if (!receipt) return std::nullopt;
    if (receipt->is_stored || receipt->sequence > sequence) return receipt->sequence == sequence;
    if (receipt->sequence == sequence) {
      // It may be this very message, from an attempt whose receipt was lost.
      const auto found = stream_.get(sequence);
      return found ? std::optional(found->data() == message) : std::nullopt;
    }
    connection_.give_up_server("the log is too short");
    short_since = std::min(short_since, steady_now());
    if (steady_now() - short_since < patience_with_short_log) return std::nullopt;
    throw Error(
        fmt::format("the cluster's log has lost its entries {} to {}, which this daemon has taped. Give the "
                    "cluster a new name, and start first the daemon that has come furthest",
                    receipt->sequence + 1, sequence - 1));
  };
  Nanos stopped_at = never;
  const auto gives_up = [&] {
    if (stop_) stopped_at = std::min(stopped_at, steady_now());
    return is_leaving_ || (stop_ && steady_now() - stopped_at >= patience_after_stop);
  };
  const std::optional<bool> is_stored = retry("the cluster's log", connection_, gives_up, attempt);
  if (!is_stored) throw Error("stopped while the cluster's log could not be written: " + connection_.fault());
  if (!*is_stored) return false;

  // A daemon that starts from its last checkpoint reads its own resignation, and need not wait for the lease.
  if (!next_.has_more && next_.kind != EntryKind::resignation && next_.kind != EntryKind::end) {
    const std::scoped_lock lock(mutex_);
    position_ = next_.position;
  }
  next_.previous_term = next_.position.term;
  ++next_.position.sequence;
  bytes_ += message.size() + stored_overhead_bytes;
  last_stored_ = steady_now();
  return true;
}

/// Only the leader does this, since its checkpoints must follow each other within that size.
bool LogWriter::resize() {
  if (stream_.update(log_definition(config_))) return true;
  log_warning("log_size is not yet applied: " + connection_.fault());
  return false;
}

void LogWriter::renew_periodically(const std::stop_token& stop) {
  const Nanos interval = std::min(config_.lease / renewals_per_lease, longest_between_renewals);
  std::mutex mutex;
  std::unique_lock sleeping(mutex);
  std::condition_variable_any stopped;
  std::uint64_t sampled = published_;
  Nanos sampled_at = steady_now();
  Nanos next_resizing = 0;
  while (!stopped.wait_for(sleeping, stop, std::chrono::nanoseconds(interval / 2),
                           [&] { return stop.stop_requested(); })) {
    const std::scoped_lock lock(writing_);
    if (is_ended_) return;
    if (steady_now() >= next_resizing) next_resizing = resize() ? never : steady_now() + between_resizings;
    const Nanos now = steady_now();
    if (now - sampled_at >= time_to_leave) {
      next_.published = std::max(next_.published, std::exchange(sampled, published_));
      sampled_at = now;
    }
    const bool is_founding = next_.run == 0;
    if (now - last_stored_ < interval || (!is_founding && now - last_tended_ > longest_stall)) continue;
    try {
      write(is_founding ? EntryKind::founding : EntryKind::lease, {});
    } catch (const Error&) {
      // The next use throws it.
      return;
    }
  }
}

}  // namespace tapewarp
