#include "sinks/send/publisher.hpp"

#include <fmt/core.h>

#include "core/sockets.hpp"
#include "sinks/send/pub_socket.hpp"
#include "sinks/send/readiness.hpp"
#include "sinks/send/result_messages.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

/// XPUB always polls as writable, so a wait for room is a series of naps.
constexpr Nanos nap = 2 * millisecond;
constexpr std::size_t max_messages_per_reader = 1 << 16;
constexpr Nanos nap_before_start = 10 * millisecond;

}  // namespace

class Publisher::Impl final : MessageSender {
 public:
  Impl(const Plan& plan, const SymbolTable& symbols, const PublisherOptions& options,
       const std::atomic<bool>& stop)
      : options_(options),
        stop_(stop),
        socket_({.endpoint = options.endpoint,
                 .queue = max_messages_per_reader,
                 .memory = options.max_queued_bytes,
                 .allowed_keys = options.allowed_keys}),
        messages_(plan, symbols, new_run_id(), {}, false),
        next_heartbeat_(steady_now() + options.heartbeat) {}

  const std::string& endpoint() const { return socket_.endpoint(); }
  std::shared_ptr<const Demand> demand() const { return messages_.demand(); }
  void set_plan(const Plan& plan) { messages_.set_plan(plan); }

  bool wait_for_subscribers(std::size_t count) {
    while (!stop_) {
      // Taken first, so that a pause of this thread cannot pass for a reader's silence.
      const Nanos now = steady_now();
      idle();
      if (readiness_.ready(now) >= count) return true;
      socket_.wait(nap_before_start);
    }
    return false;
  }

  void forget(std::span<const SymbolId> symbols) { messages_.forget(symbols); }

  void write(const Results& results) {
    messages_.write(results, *this);
    idle();
  }

  void idle() {
    listen();
    messages_.refresh();
    send_heartbeat_if_due();
  }

  void finish(bool complete) {
    failed_ = !complete;
    // The marker says `complete` only once everybody has all that comes before it.
    if (!gave_up_) drain();
    socket_.skip_slow_readers();
    socket_.try_send(messages_.status("end", fmt::format(R"(,"complete":{})", complete && !gave_up_)));
    drain();
    if (complete && gave_up_) throw stalled();
  }

 private:
  void between_rows() override { send_heartbeat_if_due(); }

  void send_heartbeat_if_due() {
    const Nanos now = steady_now();
    if (now < next_heartbeat_) return;
    next_heartbeat_ = now + options_.heartbeat;
    send(messages_.status("heartbeat"));
  }

  void send(Message message) override {
    if (gave_up_ || socket_.try_send(message)) return;
    wait_for_readers([&] { return socket_.try_send(message); });
    if (gave_up_ && !stop_) throw stalled();
  }

  void drain() {
    wait_for_readers([&] { return socket_.backlog() == 0; });
  }

  /// Waits for `done` as long as readers keep taking something, and otherwise sets `gave_up_`.
  template <class Condition>
  void wait_for_readers(Condition done) {
    std::size_t backlog = socket_.backlog();
    Nanos last_progress = steady_now();
    for (listen(); !done(); listen()) {
      const Nanos now = steady_now();
      if (const std::size_t left = socket_.backlog(); left != backlog) {
        backlog = left;
        last_progress = now;
      } else if (const Nanos allowed = patience(); now - last_progress >= allowed) {
        if (!gave_up_) waited_ = allowed;
        gave_up_ = true;
        return;
      }
      socket_.wait(nap);
    }
  }

  Nanos patience() const {
    const bool stopping = stop_ || failed_ || gave_up_;
    return stopping ? std::min(options_.patience, options_.patience_when_stopping) : options_.patience;
  }

  Error stalled() const {
    return Error{fmt::format("cannot publish on {}: a subscriber has taken nothing for {}", endpoint(),
                             format_duration(waited_))};
  }

  /// Leaves `refresh` to `idle`: that is too costly for each nap, and would change a batch half way.
  void listen() {
    for (const ReaderEvent& event : socket_.listen()) {
      readiness_.note(event, steady_now());
      messages_.note(event);
    }
  }

  const PublisherOptions options_;
  const std::atomic<bool>& stop_;
  PubSocket socket_;
  Readiness readiness_;
  ResultMessages messages_;
  Nanos next_heartbeat_;
  bool failed_ = false;
  bool gave_up_ = false;  ///< after which nothing is sent but the end marker
  Nanos waited_ = 0;
};

Publisher::Publisher(const Plan& plan, const SymbolTable& symbols, const PublisherOptions& options,
                     const std::atomic<bool>& stop)
    : impl_(std::make_unique<Impl>(plan, symbols, options, stop)), subscribers_(options.subscribers) {}

Publisher::~Publisher() = default;

const std::string& Publisher::endpoint() const {
  return impl_->endpoint();
}

bool Publisher::wait_for_subscribers(std::size_t count) {
  return impl_->wait_for_subscribers(count);
}

void Publisher::set_plan(const Plan& plan) {
  impl_->set_plan(plan);
}

std::shared_ptr<const Demand> Publisher::demand() {
  return impl_->demand();
}

void Publisher::write(const Results& results) {
  impl_->write(results);
}

void Publisher::forget(std::span<const SymbolId> symbols) {
  impl_->forget(symbols);
}

void Publisher::idle() {
  impl_->idle();
}

void Publisher::finish(bool complete) {
  impl_->finish(complete);
}

}  // namespace tapewarp
