#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "daemon/file_watch.hpp"
#include "daemon/history_ends.hpp"
#include "daemon/latency.hpp"
#include "daemon/live_source.hpp"
#include "daemon/outputs.hpp"
#include "daemon/run_config.hpp"
#include "daemon/symbol_watch.hpp"
#include "monitor/metrics_server.hpp"
#include "runtime/record/recording.hpp"
#include "runtime/reload/warming.hpp"
#include "runtime/runtime.hpp"

namespace tapewarp {

class Candidacy;
class ClusterMember;

struct DaemonOptions {
  std::string config_path;
  OutputOptions outputs;  ///< an empty `publish` leaves it to the configuration
  PipelineOptions computing;
  /// Empty for the feeds that the configuration names.
  std::function<std::unique_ptr<FeedSet>(SymbolTable&)> make_feeds;
  bool joins_anew = false;  ///< as in `JoinOptions`
};

/// `tapewarp run`: takes up the past, and then computes, records and publishes what the feeds deliver.
class Daemon {
 public:
  /// Does all that may be refused: it locks the folder, starts the back end and binds its sockets.
  /// `context.stop` drains the daemon, and `reload_wanted` makes it read the configuration again.
  Daemon(DaemonOptions options, RunConfig config, ReadContext& context, std::atomic<bool>& reload_wanted);
  ~Daemon();

  /// Returns after a stop, or once all feeds have ended. A failure goes to `status/`, and is thrown.
  /// In a cluster, this and the constructor may also throw OutOfStep and NotJoined, which are no failures.
  void run();
  /// For any thread.
  Readings readings() const;
  /// With what reloads have changed.
  const RunConfig& config() const { return config_; }

 private:
  // The start, in daemon_start.cpp. These return false if they were stopped.
  std::unique_ptr<Recording> open_recording();
  Runtime first_runtime();
  std::optional<PublishConfig> publisher_config() const;
  std::optional<LivePublisherOptions> publisher_options() const;
  bool start();
  bool warm_up();
  bool recover();
  bool go_on_after_replay(const std::optional<Checkpoint>& checkpoint, const std::string& summary);
  void enter_part(const Past::Part& part, const Opening& opening);
  void replay_part(const Past::Part& part);
  /// Once the recorded formulas have failed, it does nothing.
  void try_recorded_formulas(const std::function<void()>& work);
  bool recover_without_recorded_formulas(const std::optional<Checkpoint>& checkpoint);

  // A cluster's standby, in daemon_cluster.cpp.
  std::unique_ptr<ClusterMember> join();
  /// Whether the formulas and the events so far are the log's.
  bool joined_as_standby() const;
  bool is_follower() const { return config_.cluster && config_.cluster->follows; }
  /// These two return false if the daemon is to stop without having led.
  bool await_lease();
  bool stand_by();
  void enter_logged_part(const Opening& opening, std::string_view state);
  void get_ready_if_asked(Candidacy& candidacy);
  void reload_as_standby();
  void warn_of_other_formulas() const;

  // In daemon_follower.cpp.
  void follow_log_as_feed();

  // Where memory runs short, in daemon_memory.cpp.
  /// Returns why the state did not fit during `work`, or nothing if it did.
  static std::optional<std::string> memory_fault(const std::function<void()>& work);
  /// Frees the state for good. `opening` is that of the last tape.
  void stop_computing(const std::string& cause, const Opening& opening);
  /// Until the feeds have ended.
  void only_tape(LiveSource& source);
  /// For all that holds symbols' numbers, but for the source and the runtime.
  void let_go(IdleSymbols& idle);
  /// For when nothing is computed, and so no symbol expires. `source` may be null.
  void release_symbols_if_crowded(EventSource* source);
  void forget_published();

  void follow_feeds();
  /// Until the source pauses, and then what that was for.
  void compute_until_pause(LiveSource& source, Sink& timer);
  void close_recording();
  /// For a stop that cannot wait for the formulas.
  void tape_the_rest(LiveSource& source);
  /// With `is_silent`, the rows go nowhere, as in a warm-up.
  void feed(EventSource& source, Sink* last_sink = nullptr, bool is_silent = false);
  /// Gives the live events that are not in the warm-up too.
  EventSpan sift(EventSpan events);
  void note_latest(EventSpan events);
  void begin_part();

  // Reloads, in daemon_reload.cpp. These are for when the source is paused.
  RunConfig read_config_again() const;
  /// A follower has no `source`.
  void reload(LiveSource* source);
  void begin_warming(const std::shared_ptr<const Formulas>& formulas);
  /// Lets the new formulas take over if they catch up with the tape within `patience`.
  void follow_warming(Nanos patience);
  void end_warming();
  void take_over(std::shared_ptr<const Formulas> formulas);
  /// For a clock that has gone wrong: drops it, the open bars and all other state.
  void start_afresh();
  void forget_clock();
  // These two are in daemon_actions.cpp.
  void watch_actions();
  void reread_actions();
  /// Brings the outputs and the clock in line with the formulas in force.
  void adopt_formulas();
  void set_clock_rules();
  std::string describe_take_over(bool is_warmed, const std::vector<std::string>& doubted) const;
  void report_warming(const std::string& detail);
  void report_reload(const std::string& detail);
  void refuse_reload(const std::exception& error, std::string_view outcome);

  /// For a source to call within `read`, where the tape stands just behind what it returns.
  void checkpoint_if_due();
  Checkpoint checkpoint_of_input();
  void write_checkpoint(Checkpoint checkpoint, Snapshot snapshot);
  void write_checkpoint_at_rest();
  void take_surplus(EventSpan events);
  void report(const FeedEvent& event);

  const DaemonOptions options_;
  RunConfig config_;
  ReadContext& context_;
  std::atomic<bool>& reload_wanted_;
  SymbolTable symbols_;
  SymbolWatch symbol_watch_{symbols_};
  std::unique_ptr<FeedSet> owned_feeds_;
  FeedSet& feeds_ = *owned_feeds_;
  LiveClock clock_{symbols_};
  std::unique_ptr<ClusterMember> cluster_;  // null without [cluster]
  std::unique_ptr<Recording> recording_;    // null without [record]
  HistoryEnds history_;
  bool recorded_formulas_fail_ = false;
  std::optional<std::string> lack_of_memory_;  // why, if that is for memory and no others are there to try
  Runtime runtime_;
  const std::string backend_name_;
  /// The outputs read these until they are given the next, even if a failure or a stop comes between.
  std::shared_ptr<const Formulas> adopted_ = runtime_.formulas();
  Outputs outputs_;
  Latency latency_;
  FileWatch actions_watch_;
  std::atomic<bool> failed_{false};
  bool only_tapes_ = false;
  Nanos next_idle_ = 0;  // of the outputs, while it only tapes
  std::atomic<Phase> phase_{Phase::starting};
  std::atomic<Nanos> last_read_{0};  // of the feeds, by the steady clock
  std::atomic<std::uint64_t> reloads_{0};
  std::atomic<std::uint64_t> failed_reloads_{0};
  /// No event so far is later. It is followed only where no tape could tell.
  Nanos latest_event_ = recording_ ? never : min_time;
  std::atomic<bool> is_warming_{false};
  std::atomic<std::uint64_t> warmed_ticks_{0};
  std::unique_ptr<Warming> warming_;
  Nanos pause_ = 0;  // for the warming's next round
  std::optional<MetricsServer> metrics_;
};

/// Runs a daemon, and another each time that one has to join its cluster again. Returns the last one's
/// readings.
Readings run_daemon(DaemonOptions options, RunConfig config, ReadContext& context,
                    std::atomic<bool>& reload_wanted);

}  // namespace tapewarp
