#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "engine/risk/square_matrix.hpp"
#include "sinks/publish_config.hpp"
#include "sinks/reloadable_sink.hpp"

namespace tapewarp {

struct LivePublisherOptions {
  PublishConfig config;
  /// The id of a new run; 0 picks one at random.
  std::uint64_t run = 0;
  /// More fields for each heartbeat, as `,"name":value`. It is called on the sinks' thread.
  std::function<std::string()> heartbeat_fields = [] { return std::string(); };
  /// For the recovery socket, on its thread.
  CopyMatrix copy_matrix;
  /// Hears of each signal, whose JSON still lacks its position, on the sinks' thread, but not while it stands
  /// by. It needs the recovery socket.
  std::function<void(std::uint64_t position, std::string_view topic, std::string_view json)> on_signal;
  Nanos heartbeat = second;
  /// The longest that `finish` waits for readers to take the rest.
  Nanos patience_at_end = 2 * second;
  /// Hears of readers that are refused or disconnected, on the sinks' thread.
  std::function<void(std::string_view)> warn = [](std::string_view) {};
};

struct PublisherStats {
  std::uint64_t messages = 0;
  std::uint64_t dropped = 0;  ///< for all readers, because memory was short
  std::uint64_t queued_bytes = 0;
  std::uint64_t readers = 0;
  std::uint64_t stuck_readers = 0;  ///< whose connections have been full for a second
  std::uint64_t evicted_readers = 0;
  std::uint64_t refused_clients = 0;      ///< by CURVE
  std::uint64_t refused_connections = 0;  ///< as too many
  std::uint64_t recovery_requests = 0;
};

/// The daemon's publisher and recovery socket. It never waits for a reader. Finish it after the other sinks.
/// Methods are called by one thread at a time, as a sink's are, unless they say otherwise.
class LivePublisher final : public ReloadableSink {
 public:
  /// Binds, and throws as Publisher does. `saved` is empty for a new run. Otherwise `run` and each `seq` go
  /// on from it, and `symbols` gains its names, so no other thread may intern meanwhile. Throws Error if it
  /// is damaged, before it binds.
  LivePublisher(const Plan& plan, SymbolTable& symbols, const LivePublisherOptions& options,
                std::string_view saved = {});
  ~LivePublisher() override;

  /// As bound. The second is empty without a recovery socket.
  const std::string& endpoint() const;
  const std::string& recovery_endpoint() const;

  /// Returns 300 ms after the bind, by when stock subscribers that were waiting have connected.
  void let_readers_connect();
  /// The next `count` signals, subscribed or not, may have been sent before, and are marked as repeats.
  void mark_repeats(std::uint64_t count);
  /// So may all signals with a time up to `time`.
  void mark_repeats_until(Nanos time);
  /// On while the tape's tail is replayed: values and tables are counted, but not sent again.
  void set_signals_only(bool on);
  /// From now on it counts and keeps results, but sends only `status/`.
  void stand_by();
  /// Ends that, and sends the kept signals from `position` on as repeats.
  void lead(std::uint64_t position);
  SinkState save();

  /// From any thread: a message on `status/`, sent by the next `write`, `idle` or `finish`. `state` is a
  /// FeedEvent's kind, `reloaded` or `error`. An empty `feed` or `detail` is left out.
  void announce(std::string_view state, std::string_view feed, std::string_view detail);
  /// From any thread.
  PublisherStats stats() const;

  void set_plan(const Plan& plan) override;
  std::shared_ptr<const Demand> demand() override;
  void write(const Results& results) override;
  void forget(std::span<const SymbolId> symbols) override;
  void idle() override;
  /// Sends the end marker. `complete` is true for an orderly stop.
  void finish(bool complete) override;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tapewarp
