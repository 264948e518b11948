#include "sinks/send/live_publisher.hpp"

#include <fmt/core.h>

#include <array>
#include <mutex>
#include <optional>

#include "core/host_memory.hpp"
#include "core/readable.hpp"
#include "core/sockets.hpp"
#include "sinks/joint_demand.hpp"
#include "sinks/recovery/recovery_server.hpp"
#include "sinks/send/live_state.hpp"
#include "sinks/send/pub_socket.hpp"
#include "sinks/send/reader_watch.hpp"
#include "sinks/send/result_messages.hpp"
#include "sinks/wire/wire_text.hpp"

namespace tapewarp {
namespace {

constexpr Nanos reader_poll = 2 * millisecond;
/// A stock socket tries to connect every 100 to 200 ms.
constexpr Nanos time_to_connect = 300 * millisecond;
/// For a reader that finds from the end marker that it has missed signals.
constexpr Nanos time_to_ask = 250 * millisecond;
constexpr Nanos between_samples = 10 * millisecond;
/// ZeroMQ takes a moment to free a queue.
constexpr Nanos between_evictions = 250 * millisecond;
constexpr std::size_t max_waiting_announcements = 10'000;
constexpr Nanos between_reports = 10 * second;

LivePublisherOptions with_memory(LivePublisherOptions options) {
  if (options.config.memory == 0)
    options.config.memory = std::min(std::size_t{256} << 20, usable_memory() / 16);
  return options;
}

}  // namespace

class LivePublisher::Impl final : MessageSender {
 public:
  Impl(const Plan& plan, SymbolTable& symbols, const LivePublisherOptions& options, std::string_view saved)
      : options_(options),
        symbols_(symbols),
        recovers_(!options.config.recovery.empty()),
        kept_(symbols, recovers_ ? options.config.history : 0),
        messages_(start(plan, symbols, saved)),
        socket_(options.config),
        bound_at_(steady_now()),
        last_sample_(bound_at_),
        next_heartbeat_(bound_at_ + options.heartbeat) {
    socket_.skip_slow_readers(2 * options.config.memory);
    // Values that are not kept up to date must not be saved again.
    kept_.latest.set_plan(recovers_ ? plan : Plan{});
    kept_.copy_matrix = options.copy_matrix;
    if (!recovers_) return;
    recovery_endpoint_ = recovery_.emplace(options.config, kept_).endpoint();
    recovery_field_ = fmt::format(R"(,"recovery":{})", lenient_json_string(recovery_endpoint_));
  }

  const std::string& endpoint() const { return socket_.endpoint(); }
  const std::string& recovery_endpoint() const { return recovery_endpoint_; }
  ResultMessages& messages() { return messages_; }
  SinkState save() const { return save_live_state(messages_.sequences(), kept_, symbols_); }

  void let_readers_connect() {
    for (idle(); steady_now() < bound_at_ + time_to_connect; idle()) socket_.wait(reader_poll);
  }

  void stand_by() {
    stands_by_ = true;
    role_field_ = R"(,"role":"standby")";
  }

  void lead(std::uint64_t position) {
    stands_by_ = false;
    role_field_ = R"(,"role":"leader")";
    listen();
    kept_.signals.view().each(position, [this](const SignalHistory::Signal& signal) {
      if (options_.on_signal) options_.on_signal(signal.position, signal.topic, signal.json);
      const std::string json = fmt::format(R"({},"position":{},"repeat":true}})",
                                           signal.json.substr(0, signal.json.size() - 1), signal.position);
      send(std::array<std::string_view, 2>{signal.topic, json});
      return true;
    });
    next_heartbeat_ = 0;
  }

  void set_plan(const Plan& plan) {
    messages_.set_plan(plan);
    if (recovers_) kept_.latest.set_plan(plan);
  }

  std::shared_ptr<const Demand> demand() {
    asked_ = {messages_.signals_only() ? nullptr : messages_.demand(),
              recovers_ ? kept_.latest.demand() : nullptr};
    if (!demand_ || demand_->demands() != asked_) demand_ = std::make_shared<const JointDemand>(asked_);
    return demand_;
  }

  void write(const Results& results) {
    // First, so that a reader who subscribes and then asks for the latest values misses none.
    if (recovers_) kept_.latest.write(results);
    messages_.write(results, *this);
    idle();
  }

  void forget(std::span<const SymbolId> symbols) {
    kept_.latest.forget(symbols);
    messages_.forget(symbols);
  }

  void idle() {
    listen();
    messages_.refresh();
    // It tells a new reader at once that its subscriptions apply, and where the run stands.
    if (std::exchange(has_new_reader_, false)) next_heartbeat_ = 0;
    send_announcements();
    between_rows();
  }

  void finish(bool complete) {
    idle();
    send_status("end", fmt::format(R"(,"complete":{})", complete));
    const Nanos sent = steady_now();
    Nanos least = recovers_ && !socket_.readers().empty() ? time_to_ask : 0;
    std::uint64_t requests = stats().recovery_requests;
    for (Nanos waited = 0; waited < options_.patience_at_end && (waited < least || socket_.backlog() > 0);
         waited = steady_now() - sent) {
      socket_.wait(reader_poll);
      socket_.listen();
      // A reader that is catching up will ask for the next page.
      if (const std::uint64_t now = stats().recovery_requests; std::exchange(requests, now) != now)
        least = waited + time_to_ask;
    }
  }

  void announce(std::string_view state, std::string_view feed, std::string_view detail) {
    Announcement announcement{std::string(state), {}};
    if (!feed.empty()) announcement.fields += R"(,"feed":)" + lenient_json_string(feed);
    if (!detail.empty()) announcement.fields += R"(,"detail":)" + lenient_json_string(detail);
    const std::scoped_lock lock(mutex_);
    if (announcements_.size() == max_waiting_announcements) {
      announcements_.pop_front();
      ++dropped_;
    }
    announcements_.push_back(std::move(announcement));
  }

  PublisherStats stats() const {
    return {.messages = sent_,
            .dropped = dropped_,
            .queued_bytes = socket_.queued_bytes(),
            .readers = readers_,
            .stuck_readers = stuck_readers_,
            .evicted_readers = evicted_readers_,
            .refused_clients = socket_.refused_clients() + (recovery_ ? recovery_->refused_clients() : 0),
            .refused_connections =
                socket_.refused_connections() + (recovery_ ? recovery_->refused_connections() : 0),
            .recovery_requests = recovery_ ? recovery_->requests() : 0};
  }

 private:
  struct Announcement {
    std::string state;
    std::string fields;
  };

  ResultMessages start(const Plan& plan, SymbolTable& symbols, std::string_view saved) {
    kept_.run = options_.run != 0 ? fmt::format("{:016x}", options_.run) : new_run_id();
    Sequences sequences = saved.empty() ? Sequences{} : restore_live_state(saved, kept_, symbols);
    return {plan, symbols, kept_.run, std::move(sequences), recovers_};
  }

  void send(Message message) override {
    if (!stands_by_ || message[0] == status_topic) ++(socket_.try_send(message) ? sent_ : dropped_);
  }

  void keep(Message signal, std::uint64_t seq) override {
    kept_.signals.add(signal, seq);
    if (options_.on_signal && !stands_by_)
      options_.on_signal(messages_.sequences().all_signals() - 1, signal[0], signal[1]);
  }

  void between_rows() override {
    const Nanos now = steady_now();
    if (now - last_sample_ >= between_samples) watch_readers(now);
    if (now < next_heartbeat_) return;
    next_heartbeat_ = now + options_.heartbeat;
    send_status("heartbeat", options_.heartbeat_fields());
  }

  void send_status(std::string_view state, std::string_view fields) {
    send(messages_.status(state, fmt::format(R"({}{},"signals":{}{})", fields, role_field_,
                                             messages_.sequences().all_signals(), recovery_field_)));
  }

  void send_announcements() {
    std::unique_lock lock(mutex_);
    if (announcements_.empty()) return;
    const std::deque<Announcement> taken = std::exchange(announcements_, {});
    lock.unlock();
    for (const auto& [state, fields] : taken) send_status(state, fields);
  }

  void listen() {
    for (const ReaderEvent& event : socket_.listen()) {
      messages_.note(event);
      if (event.kind == ReaderEvent::Kind::left) watch_.forget(event.reader);
      if (event.kind == ReaderEvent::Kind::subscribed && status_topic.starts_with(event.prefix)) {
        has_new_reader_ = true;
      }
    }
  }

  /// Queues are bounded in messages, and a table can take megabytes. So this bounds their bytes.
  void watch_readers(Nanos now) {
    listen();
    const std::vector<ReaderId> readers = socket_.readers();
    watch_.sample(readers, now - std::exchange(last_sample_, now));
    readers_ = readers.size();
    stuck_readers_ = watch_.stuck();
    evict_if_short(now);
    if (now >= next_report_) report_readers(now);
  }

  void evict_if_short(Nanos now) {
    const std::size_t queued = socket_.queued_bytes();
    const std::size_t memory = options_.config.memory;
    if (queued < memory) next_eviction_ = 0;
    // Not far beyond this, messages would be dropped for all.
    const bool is_urgent = queued >= memory + memory / 2;
    if (queued < memory || (now < next_eviction_ && !is_urgent)) return;
    for (const ReaderId reader : watch_.slowest()) {
      socket_.disconnect(reader);
      watch_.forget(reader);
      ++evicted_readers_;
      next_eviction_ = now + between_evictions;
    }
  }

  void report_readers(Nanos now) {
    const PublisherStats all = stats();
    const auto report = [&](std::uint64_t& reported, std::uint64_t count, std::string_view verb,
                            std::string_view noun, std::string_view cause) {
      if (count == reported) return;
      options_.warn(
          fmt::format("{} {}: {}", verb, counted(count - std::exchange(reported, count), noun), cause));
      next_report_ = now + between_reports;
    };
    report(reported_.refused, all.refused_connections, "refused", "connection",
           "there are more than `connections` of [publish], or than a quarter of the limit on open files");
    report(reported_.slow, all.evicted_readers + (recovery_ ? recovery_->evicted_clients() : 0),
           "disconnected", "slow reader", "more waited than `memory` of [publish] allows");
    report(reported_.greedy, socket_.greedy_readers(), "disconnected", "subscriber",
           "the subscriptions were too many or too long");
    report(reported_.dropped, all.dropped, "dropped", "message",
           "more waited than `memory` of [publish] allows");
  }

  const LivePublisherOptions options_;
  const SymbolTable& symbols_;
  const bool recovers_;
  RecoveryStore kept_;
  ResultMessages messages_;
  PubSocket socket_;
  std::optional<RecoveryServer> recovery_;
  std::string recovery_endpoint_;
  std::string recovery_field_;
  std::string_view role_field_;
  bool stands_by_ = false;
  JointDemand::Demands asked_;
  std::shared_ptr<const JointDemand> demand_;

  ReaderWatch watch_;
  const Nanos bound_at_;
  Nanos last_sample_;
  Nanos next_heartbeat_;
  Nanos next_eviction_ = 0;
  Nanos next_report_ = 0;
  struct {
    std::uint64_t refused = 0;
    std::uint64_t slow = 0;
    std::uint64_t greedy = 0;
    std::uint64_t dropped = 0;
  } reported_;
  bool has_new_reader_ = false;

  std::mutex mutex_;
  std::deque<Announcement> announcements_;  ///< under `mutex_`
  std::atomic<std::uint64_t> sent_{0};
  std::atomic<std::uint64_t> dropped_{0};
  std::atomic<std::uint64_t> readers_{0};
  std::atomic<std::uint64_t> stuck_readers_{0};
  std::atomic<std::uint64_t> evicted_readers_{0};
};

LivePublisher::LivePublisher(const Plan& plan, SymbolTable& symbols, const LivePublisherOptions& options,
                             std::string_view saved)
    : impl_(std::make_unique<Impl>(plan, symbols, with_memory(options), saved)) {}

LivePublisher::~LivePublisher() = default;

const std::string& LivePublisher::endpoint() const {
  return impl_->endpoint();
}

const std::string& LivePublisher::recovery_endpoint() const {
  return impl_->recovery_endpoint();
}

void LivePublisher::let_readers_connect() {
  impl_->let_readers_connect();
}

void LivePublisher::mark_repeats(std::uint64_t count) {
  impl_->messages().mark_repeats(count);
}

void LivePublisher::mark_repeats_until(Nanos time) {
  impl_->messages().mark_repeats_until(time);
}

void LivePublisher::set_signals_only(bool on) {
  impl_->messages().set_signals_only(on);
}

void LivePublisher::stand_by() {
  impl_->stand_by();
}

void LivePublisher::lead(std::uint64_t position) {
  impl_->lead(position);
}

SinkState LivePublisher::save() {
  return impl_->save();
}

void LivePublisher::announce(std::string_view state, std::string_view feed, std::string_view detail) {
  impl_->announce(state, feed, detail);
}

PublisherStats LivePublisher::stats() const {
  return impl_->stats();
}

void LivePublisher::set_plan(const Plan& plan) {
  impl_->set_plan(plan);
}

std::shared_ptr<const Demand> LivePublisher::demand() {
  return impl_->demand();
}

void LivePublisher::write(const Results& results) {
  impl_->write(results);
}

void LivePublisher::forget(std::span<const SymbolId> symbols) {
  impl_->forget(symbols);
}

void LivePublisher::idle() {
  impl_->idle();
}

void LivePublisher::finish(bool complete) {
  impl_->finish(complete);
}

}  // namespace tapewarp
