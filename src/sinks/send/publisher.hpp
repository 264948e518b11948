#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "sinks/publish_config.hpp"
#include "sinks/reloadable_sink.hpp"

namespace tapewarp {

struct PublisherOptions {
  std::string endpoint{default_endpoint};
  /// As in PublishConfig.
  std::vector<std::string> allowed_keys;
  /// How many `start` waits for.
  std::size_t subscribers = 0;
  /// The run fails once it has waited this long for subscribers that take nothing.
  Nanos patience = 30 * second;
  /// The same for a run that has failed or was told to stop. It then sends only the end marker.
  Nanos patience_when_stopping = 2 * second;
  /// The publisher waits while this much is queued for its subscribers.
  std::size_t max_queued_bytes = std::size_t{32} << 20;
  Nanos heartbeat = second;
};

/// Publishes results over ZeroMQ as docs/wire-protocol.md says, at the pace of the slowest subscriber.
/// Finish it after the other sinks, so that its end marker can report their failure.
class Publisher final : public ReloadableSink {
 public:
  /// Binds. Throws UsageError for a malformed endpoint, and Error for one that cannot be had. The references
  /// outlive the publisher; `stop` is the run's stop flag.
  Publisher(const Plan& plan, const SymbolTable& symbols, const PublisherOptions& options,
            const std::atomic<bool>& stop);
  ~Publisher() override;

  /// As bound, so with the port that `*` stood for.
  const std::string& endpoint() const;
  /// Returns true once `count` subscribers are ready, or false if `stop` is set first.
  bool wait_for_subscribers(std::size_t count);

  /// If the wait is interrupted, the run ends at once and sends the end marker.
  void start() override { wait_for_subscribers(subscribers_); }
  void set_plan(const Plan& plan) override;
  std::shared_ptr<const Demand> demand() override;
  void write(const Results& results) override;
  void forget(std::span<const SymbolId> symbols) override;
  void idle() override;
  /// Sends the end marker. Throws Error if the run is `complete` but a subscriber did not take all of it.
  void finish(bool complete) override;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
  std::size_t subscribers_;
};

}  // namespace tapewarp
