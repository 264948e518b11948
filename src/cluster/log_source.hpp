#pragma once

#include "cluster/follow/follower.hpp"
#include "cluster/hand_over.hpp"
#include "cluster/log/payloads.hpp"
#include "cluster/log/reader.hpp"
#include "runtime/record/recorder.hpp"

namespace tapewarp {

/// The log's events. It gives nothing that is not on this daemon's tape. A `read` returns 0 for a pause,
/// after which reading may go on.
class LogSource final : public EventSource {
 public:
  /// All are called within `read`.
  struct Hooks {
    std::function<bool()> wants_pause;
    /// Sees each entry's encoded delivery and events, and returns the events to tape and compute.
    std::function<EventSpan(std::string_view, EventSpan)> take;
    /// The tape and `position` stand just behind what `read` is about to return.
    std::function<void()> on_settled;
    /// Nobody holds the lease. Returns whether this daemon now does. A follower has none.
    std::function<bool(const LogPosition&, std::uint64_t published)> claim;
  };

  /// Begins after `position`. `last` is a recent entry. The references outlive this, and so does
  /// `follower`, which is null for a standby.
  LogSource(const ClusterConfig& config, const LogPosition& position, const LogEntry& last,
            Recorder& recorder, SymbolTable& symbols, Follower* follower, Hooks hooks);

  std::size_t read(EventSpan out) override;
  ClockRules clock_rules() const override { return {}; }
  void let_go(IdleSymbols& idle) override;

  /// The source pauses until the daemon has crossed it, and said so.
  const std::optional<OpeningPayload>& opening() const { return opening_; }
  void pass_opening();
  /// For a follower's warm-up, as in `LiveSource`.
  void await_first_tick(Nanos grace) { awaiting_with_ = grace; }
  bool first_tick_waits() const { return first_tick_waits_; }
  /// The next `read` gives what this tapes, so it must come before any checkpoint or new part.
  void let_first_tick_in();
  bool has_claimed() const { return has_claimed_; }
  /// Whether the leader's feeds have all ended since this began.
  bool has_ended() const { return has_ended_; }

  /// After the last entry that has had its effect.
  const LogPosition& position() const { return position_; }
  Candidacy& candidacy() { return candidacy_; }
  /// As `Candidacy::covered_until`, or 0 unless the leader has named this daemon.
  Nanos covered_until() const { return is_named_ ? candidacy_.covered_until() : 0; }
  /// Its methods for any thread may be used so.
  const LogReader& reader() const { return reader_; }
  /// For any thread.
  std::string leader() const;

 private:
  bool is_paused() const { return opening_ || first_tick_waits_ || has_claimed_ || has_ended_; }
  void take(LogEntry entry);
  void take_events();
  void note_leader(const LogEntry& entry);
  void tape(std::string_view delivery, EventSpan events);

  Recorder& recorder_;
  SymbolTable& symbols_;
  Follower* follower_;
  Hooks hooks_;
  NatsConnection connection_;
  LogReader reader_;
  Candidacy candidacy_;
  EventsPayloadReader payloads_;
  const std::uint64_t last_at_start_;
  LogPosition position_;
  LogEntry entry_;
  EventSpan ready_;
  std::optional<Nanos> awaiting_with_;  // this grace
  EventBuffer clock_row_{1};
  EventSpan first_events_;
  bool first_tick_waits_ = false;
  std::optional<OpeningPayload> opening_;
  std::uint64_t published_;
  bool is_lease_free_ = false;
  bool is_named_ = false;
  bool has_claimed_ = false;
  bool has_ended_ = false;
  mutable std::mutex mutex_;  // to change the leader, or to look from another thread
  std::string leader_;
};

}  // namespace tapewarp
