#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "cluster/config.hpp"
#include "cluster/nats/stream.hpp"

namespace tapewarp {

/// Appends a run's signals to a stream, each once and in order. It goes on after the stream's last signal,
/// whichever daemon wrote that.
class SignalStream {
 public:
  /// `config` and `stop` outlive this. The stream has the signals before `position`.
  SignalStream(const ClusterConfig& config, std::uint64_t run, std::uint64_t position,
               const std::atomic<bool>& stop);

  /// In the order of positions, which it adds to the JSON. While too many wait it waits too, until `stop`.
  void add(std::uint64_t position, std::string_view topic, std::string_view json);
  /// Waits a moment for the rest to be stored.
  void flush();
  /// For any thread: the position of the first that may not be stored.
  std::uint64_t stored() const { return stored_; }
  /// For any thread: when the oldest that waits was added, by the steady clock, or `never`.
  Nanos waiting_since() const { return waiting_since_; }

 private:
  struct Signal {
    std::uint64_t position;
    std::string subject;
    std::string json;
    Nanos added;

    std::size_t bytes() const { return sizeof(Signal) + subject.size() + json.size(); }
  };

  void send_all(const std::stop_token& stop);
  bool open();
  bool find_end();
  bool send_some();
  void drop_stored(std::uint64_t position);

  const ClusterConfig& config_;
  const std::string id_stem_;
  const std::atomic<bool>& stop_;
  NatsConnection connection_;
  std::optional<JetStream> stream_;             // from `open` on
  std::optional<std::uint64_t> last_sequence_;  // empty after any failure

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Signal> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::atomic<std::uint64_t> stored_;
  std::atomic<Nanos> waiting_since_{never};
  std::jthread thread_;
};

}  // namespace tapewarp
