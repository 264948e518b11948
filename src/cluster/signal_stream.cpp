#include "cluster/signal_stream.hpp"

#include <charconv>
#include <utility>

#include "cluster/nats/retry.hpp"
#include "core/readable.hpp"
#include "sinks/wire/wire_text.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

constexpr std::size_t most_queued_bytes = std::size_t{64} << 20;
constexpr std::size_t most_in_flight = 128;
constexpr auto time_to_flush = std::chrono::milliseconds(500);

/// `signal/golden/BRK.B/` becomes `STEM.golden.BRK%2EB`.
std::string subject_of(std::string subject, std::string_view topic) {
  topic.remove_prefix(signal_topics.size() - 1);
  topic.remove_suffix(1);
  for (const unsigned char byte : topic) {
    if (byte == '.' || byte == '*' || byte == '>' || byte <= ' ' || byte >= 0x7f) {
      subject += fmt::format("%{:02X}", byte);
    } else {
      subject += byte == '/' ? '.' : static_cast<char>(byte);
    }
  }
  return subject;
}

}  // namespace

SignalStream::SignalStream(const ClusterConfig& config, std::uint64_t run, std::uint64_t position,
                           const std::atomic<bool>& stop)
    : config_(config),
      id_stem_(fmt::format("{:016x}-", run)),
      stop_(stop),
      connection_(config.servers),
      stored_(position),
      thread_([this](const std::stop_token& token) { send_all(token); }) {}

void SignalStream::add(std::uint64_t position, std::string_view topic, std::string_view json) {
  Signal signal{position, subject_of(config_.signals, topic),
                fmt::format(R"({},"position":{}}})", json.substr(0, json.size() - 1), position),
                steady_now()};
  std::unique_lock lock(mutex_);
  while (waiting_bytes_ > most_queued_bytes && !stop_) changed_.wait_for(lock, std::chrono::milliseconds(20));
  if (position < stored_) return;
  waiting_bytes_ += waiting_.emplace_back(std::move(signal)).bytes();
  waiting_since_ = waiting_.front().added;
  changed_.notify_all();
}

void SignalStream::flush() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, time_to_flush, [&] { return waiting_.empty(); });
}

void SignalStream::send_all(const std::stop_token& stop) {
  const auto insist = [&](const auto& attempt) {
    const auto is_stopped = [&] { return stop.stop_requested(); };
    retry("the stream of signals", connection_, is_stopped, [&] {
      try {
        return attempt();
      } catch (const Error&) {
        // The connection has the cause.
        return false;
      }
    });
  };
  insist([&] { return open(); });
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [&] { return !waiting_.empty(); });
    if (stop.stop_requested()) return;
    lock.unlock();
    insist([&] { return (last_sequence_ || find_end()) && send_some(); });
  }
}

/// A cluster that has been given a new name finds its subject taken. It goes on in that stream if it has this
/// run's signals, and so do the stream's consumers.
bool SignalStream::open() {
  const JetStream::Definition definition{{config_.signals + ".>"},
                                         config_.servers.size(),
                                         static_cast<std::int64_t>(config_.signals_size),
                                         R"(,"discard":"old")"};
  const std::string own = fmt::format("tapewarp_{}_signals", config_.name);
  if (stream_.emplace(connection_, own).create(definition) && stream_->update(definition)) return true;
  const std::string holder = stream_->find_holder(definition.subjects.front());
  if (holder.empty() || holder == own) return false;
  const std::optional<JetStream::Range> range = stream_.emplace(connection_, holder).range();
  const std::optional<NatsMessage> last = range && range->last > 0 ? stream_->get(range->last) : std::nullopt;
  if (last && last->header("Nats-Msg-Id").starts_with(id_stem_)) return stream_->update(definition);
  if (range) {
    connection_.give_up_server(fmt::format(
        "the stream {} has the subject {}, and does not end with a signal of this run. Delete it, "
        "or give `signals` another subject",
        holder, config_.signals));
  }
  return false;
}

bool SignalStream::find_end() {
  const std::optional<JetStream::Range> range = stream_->range();
  if (!range) return false;
  if (range->last > 0 && range->first <= range->last) {
    const std::optional<NatsMessage> last = stream_->get(range->last);
    if (!last) return false;
    if (const std::string_view id = last->header("Nats-Msg-Id"); id.starts_with(id_stem_)) {
      std::uint64_t position = 0;
      std::from_chars(id.data() + id_stem_.size(), id.data() + id.size(), position);
      drop_stored(position + 1);
    }
  }
  last_sequence_ = range->last;
  return true;
}

/// Each message expects the one before it, so the receipt of the last stands for all.
bool SignalStream::send_some() {
  std::vector<Signal> some;
  {
    const std::scoped_lock lock(mutex_);
    some.assign(waiting_.begin(),
                waiting_.begin() + std::min<std::ptrdiff_t>(std::ssize(waiting_), most_in_flight));
  }
  if (some.empty()) return true;
  std::uint64_t sequence = std::exchange(last_sequence_, std::nullopt).value_or(0);
  const auto headers_of = [&](const Signal& signal) {
    return std::vector<NatsHeader>{{"Nats-Msg-Id", id_stem_ + std::to_string(signal.position)},
                                   {"Nats-Expected-Last-Sequence", std::to_string(sequence++)}};
  };
  for (std::size_t i = 0; i + 1 < some.size(); ++i) {
    if (!connection_.publish(some[i].subject, "", some[i].json, headers_of(some[i]))) return false;
  }
  const auto receipt = stream_->append(some.back().subject, some.back().json, headers_of(some.back()));
  if (!receipt) return false;
  if (!receipt->is_stored || receipt->sequence != sequence) {
    connection_.give_up_server("somebody else writes to the stream");
    return false;
  }
  if (some.front().position > stored_) {
    log_error(fmt::format("the stream of signals lacks {} that `history` of [publish] no longer held",
                          counted(some.front().position - stored_, "signal")));
  }
  last_sequence_ = sequence;
  drop_stored(some.back().position + 1);
  return true;
}

void SignalStream::drop_stored(std::uint64_t position) {
  const std::scoped_lock lock(mutex_);
  stored_ = std::max(stored_.load(), position);
  for (; !waiting_.empty() && waiting_.front().position < stored_; waiting_.pop_front())
    waiting_bytes_ -= waiting_.front().bytes();
  waiting_since_ = waiting_.empty() ? never : waiting_.front().added;
  changed_.notify_all();
}

}  // namespace tapewarp
