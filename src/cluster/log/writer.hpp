#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "cluster/log/entry.hpp"

namespace tapewarp {

/// Appends to the log, for as long as nobody else has. Each message expects the sequence of the one before,
/// so the broker refuses a writer that has been replaced, whatever the clocks say. Every entry renews the
/// lease, and a thread adds one when there is nothing else to say.
class LogWriter {
 public:
  /// Both outlive this. Once `stop` is set, it waits only a little longer for a log that does not answer.
  LogWriter(const ClusterConfig& config, const std::atomic<bool>& stop);
  ~LogWriter() { leave(); }

  /// Takes the lease, unless the log has gone on past `after`. Without a `run`, it founds the log anew.
  /// The log then gets this daemon's `log_size`.
  bool claim(const LogPosition& after, std::uint64_t run, std::uint64_t published);
  /// Ends the founding. `is_older` if the run has had events before.
  void open(std::uint64_t run, bool is_older);
  /// Returns once a quorum has the entry. Throws OutOfStep if another daemon has the lease.
  void append(EntryKind kind, std::string_view payload);
  /// The last entry.
  void resign(EntryKind kind, std::string_view payload);
  /// Lets the lease run out.
  void leave();

  /// The lease is renewed only while this is called. It throws what a renewal has met with.
  void tend();

  // For any thread.
  /// After the last whole entry before any resignation.
  LogPosition position() const;
  void set_published(std::uint64_t count) { published_ = count; }
  /// As the stream's size counts them.
  std::uint64_t bytes() const { return bytes_; }
  /// By the steady clock.
  Nanos last_stored() const { return last_stored_; }
  /// The entries of events, and the time that they waited for the log.
  std::uint64_t appends() const { return appends_; }
  Nanos append_time() const { return append_time_; }

 private:
  /// These need `writing_`.
  void write(EntryKind kind, std::string_view payload);
  bool write_message(std::string_view payload);
  bool resize();
  void renew_periodically(const std::stop_token& stop);

  const ClusterConfig& config_;
  const std::atomic<bool>& stop_;
  const std::string subject_;

  std::mutex writing_;  // for the members down to the gap
  NatsConnection connection_;
  JetStream stream_;
  LogEntry next_;
  bool is_ended_ = false;

  mutable std::mutex mutex_;  // for the two below
  LogPosition position_;
  std::exception_ptr failure_;
  std::atomic<bool> has_failed_{false};
  std::atomic<bool> is_leaving_{false};
  std::atomic<std::uint64_t> published_{0};
  std::atomic<std::uint64_t> bytes_{0};
  std::atomic<std::uint64_t> appends_{0};
  std::atomic<Nanos> append_time_{0};
  std::atomic<Nanos> last_stored_{0};
  std::atomic<Nanos> last_tended_{0};
  std::jthread renewer_;
};

}  // namespace tapewarp
