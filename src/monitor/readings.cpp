#include "monitor/readings.hpp"

#include <fmt/core.h>

#include <array>

#include "core/printable.hpp"
#include "sinks/wire/wire_text.hpp"

namespace tapewarp {
namespace {

constexpr std::array<std::string_view, 5> phase_names{"starting", "recovering", "running", "taping",
                                                      "stopping"};
constexpr std::array<std::string_view, 3> role_names{"standby", "leader", "follower"};
/// Longer than a reload or a checkpoint takes.
constexpr Nanos longest_healthy_pause = 5 * second;
constexpr Nanos least_lag_shown = second;
/// How long a late trade counts against the daemon's health.
constexpr Nanos late_memory = 10 * second;

std::string_view phase_name(Phase phase) {
  return phase_names.at(static_cast<std::size_t>(phase));
}

double seconds(Nanos duration) {
  return static_cast<double>(duration) / second;
}

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char byte : value) {
    if (byte == '\\' || byte == '"' || byte == '\n') text += '\\';
    text += byte == '\n' ? 'n' : byte;
  }
  return text += '"';
}

class MetricsText {
 public:
  /// A name that ends in `_total` is a counter's, and another a gauge's unless `type` says otherwise.
  void family(std::string_view name, std::string_view help, std::string_view type = "gauge") {
    name_ = fmt::format("tapewarp_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                         name.ends_with("_total") ? "counter" : type);
  }

  template <class Number>
  void sample(std::string_view labels, Number value, std::string_view suffix = {}) {
    text_ +=
        fmt::format("{}{}{} {}\n", name_, suffix, labels.empty() ? "" : fmt::format("{{{}}}", labels), value);
  }

  template <class Number>
  void single(std::string_view name, std::string_view help, Number value) {
    family(name, help);
    sample({}, value);
  }

  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

void add_feeds(MetricsText& out, const std::vector<FeedStats>& feeds) {
  out.family("feed_state", "1 for the state that the feed is in.");
  for (const FeedStats& feed : feeds) {
    using enum FeedState;
    for (const FeedState state : {connecting, up, stale, down, ended}) {
      out.sample(label("feed", feed.name) + "," + label("state", to_string(state)),
                 feed.state == state ? 1 : 0);
    }
  }
  const auto add = [&](std::string_view name, std::string_view help, std::uint64_t FeedStats::*count) {
    out.family(name, help);
    for (const FeedStats& feed : feeds) out.sample(label("feed", feed.name), feed.*count);
  };
  add("feed_messages_total", "Messages received.", &FeedStats::messages);
  add("feed_ticks_total", "Trades and quotes delivered.", &FeedStats::ticks);
  add("feed_duplicates_total", "Repeats that were dropped.", &FeedStats::duplicates);
  add("feed_gaps_total", "Gaps that could not be filled.", &FeedStats::gaps);
  add("feed_missed_total", "Trades or messages in those gaps.", &FeedStats::missed);
  add("feed_fetched_total", "Missed trades that were fetched.", &FeedStats::fetched);
  add("feed_malformed_total", "Malformed or oversized messages.", &FeedStats::malformed);
  add("feed_skipped_total", "Well-formed events that are no tick.", &FeedStats::skipped);
  add("feed_dropped_total", "Messages that found the queue full.", &FeedStats::dropped);
  add("feed_reconnects_total", "Connections after the first.", &FeedStats::reconnects);
  add("feed_late_total", "Trades whose bar had closed.", &FeedStats::late);
  out.family("feed_lag_seconds", "How far it is behind the feed that is furthest on.");
  for (const FeedStats& feed : feeds) out.sample(label("feed", feed.name), seconds(feed.lag));
  add("feed_queue_bytes", "Received and not yet decoded.", &FeedStats::queued_bytes);
  add("feed_queue_capacity_bytes", "The size of that queue.", &FeedStats::queue_capacity);
}

void add_latency(MetricsText& out, const DurationCounts& latency) {
  out.family("latency_seconds", "From the arrival of a tick until its batch is published.", "histogram");
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < latency.buckets.size(); ++i) {
    const auto& bounds = DurationCounts::bounds;
    count += latency.buckets[i];
    out.sample(label("le", i < bounds.size() ? fmt::format("{}", seconds(bounds[i])) : "+Inf"), count,
               "_bucket");
  }
  out.sample({}, latency.sum_seconds, "_sum");
  out.sample({}, count, "_count");
}

void add_publisher(MetricsText& out, const PublisherStats& stats) {
  out.single("published_total", "Messages handed to ZeroMQ.", stats.messages);
  out.single("publish_dropped_total", "Messages that no subscriber got, for lack of room.", stats.dropped);
  out.single("publish_queue_bytes", "Waiting for subscribers.", stats.queued_bytes);
  out.single("subscribers", "Connected subscribers.", stats.readers);
  out.single("subscribers_stuck", "Subscribers whose connection has been full for a second.",
             stats.stuck_readers);
  out.single("subscribers_evicted_total", "Subscribers disconnected to free memory.", stats.evicted_readers);
  out.single("refused_handshakes_total", "CURVE handshakes with a key that is not allowed.",
             stats.refused_clients);
  out.single("refused_connections_total", "Connections that were closed because there were too many.",
             stats.refused_connections);
  out.single("recovery_requests_total", "Requests to the recovery socket.", stats.recovery_requests);
}

void add_webhook(MetricsText& out, const WebhookStats& stats) {
  out.single("webhook_delivered_total", "Alerts that the receiver took.", stats.delivered);
  out.single("webhook_rejected_total", "Alerts that the receiver rejected for good.", stats.rejected);
  out.single("webhook_dropped_total", "Alerts that a full queue had no room for.", stats.dropped);
  out.single("webhook_failures_total", "Attempts that failed, and are made again.", stats.failures);
  out.single("webhook_queue", "Alerts that wait.", stats.waiting);
}

std::string_view role_name(Role role) {
  return role_names.at(static_cast<std::size_t>(role));
}

double lease_left(const ClusterReadings& cluster) {
  return seconds(std::max<Nanos>(cluster.lease - cluster.lease_age, 0));
}

void add_cluster(MetricsText& out, const ClusterReadings& cluster) {
  out.family("cluster_role", "1 for the role that the daemon has.");
  for (const std::string_view role : role_names)
    out.sample(label("role", role), role == role_name(cluster.role) ? 1 : 0);
  out.single("cluster_lease_seconds", "What is left of the leader's lease.", lease_left(cluster));
  out.single("cluster_silence_seconds", "Since the log last answered.", seconds(cluster.silence));
  out.single("cluster_sequence", "The log's last message that was read or written.", cluster.sequence);
  out.single("cluster_lag_messages", "The log's messages that wait to be read.", cluster.lag_entries);
  out.single("cluster_lag_seconds", "How long they have waited.", seconds(cluster.lag));
  out.single("cluster_appends_total", "Reads of the feeds that were appended to the log.", cluster.appends);
  out.single("cluster_append_seconds_total", "The time that this took.", seconds(cluster.append_time));
  out.single("cluster_unstored_signals", "Signals that wait for their stream.", cluster.unstored_signals);
}

std::string cluster_faults(const ClusterReadings& cluster) {
  if (cluster.silence >= cluster.lease)
    return fmt::format("the cluster's log has not answered for {:.1f} s\n", seconds(cluster.silence));
  if (cluster.lag >= longest_healthy_pause)
    return fmt::format("{} s behind the cluster's log\n", cluster.lag / second);
  if (cluster.unstored_age >= longest_healthy_pause)
    return fmt::format("signals have waited {} s for their stream\n", cluster.unstored_age / second);
  return cluster.lease_age >= cluster.lease ? "the cluster has no leader\n" : "";
}

std::string cluster_field(const ClusterReadings& cluster) {
  return fmt::format(
      R"(,"cluster":{{"role":"{}","node":{},"leader":{},"lease":{:.3f},"sequence":{},"lag":{:.3f}}})",
      role_name(cluster.role), lenient_json_string(cluster.node), lenient_json_string(cluster.leader),
      lease_left(cluster), cluster.sequence, seconds(cluster.lag));
}

}  // namespace

std::string metrics_text(const Readings& readings) {
  MetricsText out;
  out.family("info", "The back end in use.");
  out.sample(label("backend", readings.backend), 1);
  out.family("phase", "1 for the phase that the daemon is in.");
  for (const std::string_view phase : phase_names) {
    out.sample(label("phase", phase), phase == phase_name(readings.phase) ? 1 : 0);
  }
  out.single("ticks_total", "Trades and quotes computed.", readings.ticks);
  out.single("late_ticks_total", "Ticks whose bar had closed.", readings.late);
  out.single("outside_ticks_total", "Ticks outside the session.", readings.outside);
  out.single("rejected_ticks_total", "Unconfirmed jumps in time.", readings.rejected);
  out.single("signals_total", "Signals fired.", readings.signals);
  out.single("batches_total", "Batches computed.", readings.batches);
  out.single("symbols", "Symbols that are held.", readings.symbols);
  out.single("surplus_ticks_total", "Ticks of symbols past the limit, which are not computed.",
             readings.surplus_ticks);
  add_latency(out, readings.latency);
  out.single("feeds_unread_seconds", "Since the feeds were last read.", seconds(readings.unread));
  add_feeds(out, readings.feeds);
  add_publisher(out, readings.publisher);
  add_webhook(out, readings.webhook);
  if (readings.cluster) add_cluster(out, *readings.cluster);
  out.single("stdout_queue_bytes", "Printed signals that wait for their reader.",
             readings.printer.waiting_bytes);
  out.single("stdout_dropped_total", "Signals that could not be printed.", readings.printer.dropped);
  out.single("tape_bytes_total", "Bytes recorded.", readings.tape_bytes);
  out.single("checkpoints_total", "Checkpoints written.", readings.checkpoints);
  out.single("last_checkpoint_timestamp_seconds", "When the last one was written, or 0.",
             seconds(readings.last_checkpoint));
  out.single("reloads_total", "Reloads applied.", readings.reloads);
  out.single("failed_reloads_total", "Reloads refused.", readings.failed_reloads);
  out.single("warming", "1 while new formulas are computed over the recording.", readings.is_warming ? 1 : 0);
  out.single("warmed_ticks", "The ticks that the latest warming has computed.", readings.warmed_ticks);
  return out.text();
}

std::string health_faults(const Readings& readings) {
  if (readings.phase == Phase::taping)
    return "the state does not fit in memory: the feeds are taped, but nothing is computed\n";
  if (readings.phase != Phase::running) return fmt::format("{}\n", phase_name(readings.phase));
  std::string faults = readings.cluster ? cluster_faults(*readings.cluster) : "";
  if (faults.empty() && readings.unread >= longest_healthy_pause) {
    faults = fmt::format("stalled for {} s: a disk or the back end is holding up the feeds\n",
                         readings.unread / second);
  }
  if (readings.surplus_ticks > 0)
    faults += "there are more symbols than the limit, and new ones are not computed\n";
  if (readings.webhook.failing >= longest_healthy_pause)
    faults += fmt::format("the webhook has been failing for {} s\n", readings.webhook.failing / second);
  if (readings.printer.failed) faults += "stdout is closed, or cannot be written\n";
  if (readings.printer.unread >= longest_healthy_pause)
    faults += fmt::format("stdout has not been read for {} s\n", readings.printer.unread / second);
  for (const FeedStats& feed : readings.feeds) {
    if (feed.is_given_up) faults += fmt::format("feed {} is not waited for any more\n", printable(feed.name));
    if (feed.since_late < late_memory)
      faults += fmt::format("feed {} gives late trades\n", printable(feed.name));
    if (feed.state == FeedState::up || feed.state == FeedState::ended) continue;
    faults += fmt::format("feed {} is {}\n", printable(feed.name), to_string(feed.state));
  }
  return faults;
}

std::string health_remarks(const Readings& readings) {
  std::string remarks;
  if (const std::optional<ClusterReadings>& cluster = readings.cluster) {
    remarks = fmt::format("{}: lease of {} {:.1f} s, lag {:.1f} s\n", role_name(cluster->role),
                          printable(cluster->leader), lease_left(*cluster), seconds(cluster->lag));
  }
  for (const FeedStats& feed : readings.feeds) {
    if (feed.lag < least_lag_shown && feed.late == 0) continue;
    remarks +=
        fmt::format("feed {}: lag {:.1f} s, late {}\n", printable(feed.name), seconds(feed.lag), feed.late);
  }
  return remarks;
}

std::string heartbeat_fields(const Readings& readings) {
  std::string feeds;
  for (const FeedStats& feed : readings.feeds) {
    feeds +=
        fmt::format(R"({}{}:{{"state":"{}","ticks":{},"gaps":{},"malformed":{},"dropped":{},"reconnects":{},)"
                    R"("late":{},"lag":{:.3f}}})",
                    feeds.empty() ? "" : ",", json_string(feed.name), to_string(feed.state), feed.ticks,
                    feed.gaps, feed.malformed, feed.dropped, feed.reconnects, feed.late, seconds(feed.lag));
  }
  return fmt::format(
      R"(,"phase":"{}","backend":{},"symbols":{},"ticks":{},"late":{},"rejected":{},"feeds":{{{}}}{})",
      phase_name(readings.phase), lenient_json_string(readings.backend), readings.symbols, readings.ticks,
      readings.late, readings.rejected, feeds, readings.cluster ? cluster_field(*readings.cluster) : "");
}

}  // namespace tapewarp
