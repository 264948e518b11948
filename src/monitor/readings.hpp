#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "feeds/live/feed_status.hpp"
#include "monitor/histogram.hpp"
#include "sinks/files/live_printer.hpp"
#include "sinks/send/live_publisher.hpp"

namespace tapewarp {

enum class Phase : std::uint8_t { starting, recovering, running, taping, stopping };

struct WebhookStats {
  std::uint64_t delivered = 0;
  std::uint64_t rejected = 0;  ///< by the receiver, for good
  std::uint64_t dropped = 0;   ///< from a full queue
  std::uint64_t failures = 0;  ///< attempts that are made again
  std::uint64_t waiting = 0;
  Nanos failing = 0;  ///< since the first of the failures in a row
};

enum class Role : std::uint8_t { standby, leader, follower };

struct ClusterReadings {
  Role role = Role::standby;
  std::string node;
  std::string leader;  ///< who wrote the last entry that was seen
  Nanos lease = 0;
  Nanos lease_age = 0;  ///< since it was last seen to be renewed
  Nanos silence = 0;    ///< since the log last answered
  std::uint64_t sequence = 0;
  std::uint64_t lag_entries = 0;
  Nanos lag = 0;
  std::uint64_t appends = 0;
  Nanos append_time = 0;
  std::uint64_t unstored_signals = 0;
  Nanos unstored_age = 0;  ///< of the oldest of those
};

/// The daemon at one moment. Counts are from the start of the process, across reloads.
struct Readings {
  Phase phase = Phase::starting;
  std::string backend;
  std::vector<FeedStats> feeds;
  PublisherStats publisher;
  PrinterStats printer;
  WebhookStats webhook;
  std::optional<ClusterReadings> cluster;

  std::uint64_t ticks = 0;
  std::uint64_t late = 0;
  std::uint64_t outside = 0;  ///< the session
  std::uint64_t rejected = 0;
  std::uint64_t signals = 0;
  std::uint64_t batches = 0;
  std::uint64_t symbols = 0;
  std::uint64_t surplus_ticks = 0;  ///< of symbols past the limit
  /// From a tick's arrival until its batch is published.
  DurationCounts latency;
  /// Since the running daemon last turned to its feeds, which it does many times a second.
  Nanos unread = 0;

  std::uint64_t tape_bytes = 0;
  std::uint64_t checkpoints = 0;
  Nanos last_checkpoint = 0;  ///< by the wall clock; 0 if none
  std::uint64_t reloads = 0;
  std::uint64_t failed_reloads = 0;
  bool is_warming = false;         ///< new formulas are being computed over the recording
  std::uint64_t warmed_ticks = 0;  ///< by the latest warming
};

/// Prometheus's text format.
std::string metrics_text(const Readings& readings);
/// What is wrong, a line each. Empty if the daemon is running, and its feeds are up and being read.
std::string health_faults(const Readings& readings);
/// The feeds that lag or have been late, a line each.
std::string health_remarks(const Readings& readings);
/// For `LivePublisherOptions::heartbeat_fields`: what `tapewarp top` shows.
std::string heartbeat_fields(const Readings& readings);

}  // namespace tapewarp
