#pragma once

#include <future>

#include "cluster/checkpoint_store.hpp"
#include "cluster/follow/follower.hpp"
#include "cluster/joining.hpp"
#include "cluster/log/bookmark.hpp"
#include "cluster/log_source.hpp"
#include "cluster/signal_stream.hpp"
#include "monitor/readings.hpp"
#include "runtime/record/recording.hpp"

namespace tapewarp {

/// One daemon's part in a cluster, as a follower, or from its start as a standby to the end of its lease.
/// Methods are for the ingest thread, or for when nothing runs, unless they say otherwise.
class ClusterMember final : TapeMirror {
 public:
  /// As `join_cluster`. The references outlive this.
  ClusterMember(const JoinOptions& options, SymbolTable& symbols, const std::atomic<bool>& stop);

  /// The founder holds the lease from the start, and its recording becomes the cluster's.
  bool is_founder() const { return !at_join_.last; }
  /// Null unless it is one.
  Follower* follower() { return follower_ ? &*follower_ : nullptr; }
  /// For a checkpoint.
  LogPosition position() const;

  /// Is shown the recording as it is recovered.
  BookmarkFinder& bookmarks() { return bookmarks_; }
  /// Goes on from there. The source lasts until `lead`. Throws OutOfStep if the log cannot continue the
  /// recording.
  LogSource& follow(Recorder& recorder, LogSource::Hooks hooks);

  /// Opens the log to others, who will begin at the newest checkpoint. So many signals count as `published`.
  void found(const Recording& recording, std::uint64_t published);
  /// After a claim or the founding. From now on the log has all that is recorded, and has it first. Returns
  /// how many signals have surely been published.
  std::uint64_t lead(Recording& recording);
  /// Keeps the lease, and shares new checkpoints. Throws OutOfStep if the lease is lost.
  void tend(const Recording& recording);
  /// Whether the log will soon have dropped the entries after the last checkpoint.
  bool needs_checkpoint() const { return writer_.bytes() - bytes_at_checkpoint_ > config_.log_size / 4; }
  void note_checkpoint() { bytes_at_checkpoint_ = writer_.bytes(); }
  /// For the sinks' thread.
  void add_signal(std::uint64_t position, std::string_view topic, std::string_view json);

  /// After a stop. False while a standby is getting ready to take over.
  bool may_stop_feeds();
  void resign();
  /// After a failure: the lease runs out.
  void leave() { writer_.leave(); }

  /// For any thread.
  ClusterReadings readings() const;

 private:
  std::string begin(const Opening& opening, std::string_view state) override;
  std::string add(std::string_view delivery, EventSpan ticks) override;
  void add_feed_event(std::string_view text) override;
  void count_published();
  LogPosition where_to_begin(const LogEntry& last);

  const ClusterConfig config_;
  SymbolTable& symbols_;
  const std::atomic<bool>& stop_;
  LogWriter writer_{config_, stop_};
  const bool is_anew_;
  std::optional<Follower> follower_;
  LogEnd at_join_;
  BookmarkFinder bookmarks_;

  mutable std::mutex mutex_;  // to change the next three, or to look from another thread
  std::unique_ptr<LogSource> source_;
  std::optional<SignalStream> signal_stream_;
  bool leads_ = false;

  CheckpointStore store_{config_};
  std::optional<CheckpointUploader> uploader_;
  std::uint64_t shared_checkpoints_ = 0;
  std::uint64_t bytes_at_checkpoint_ = 0;
  std::atomic<std::uint64_t> signals_{0};  // handed to ZeroMQ
  std::future<std::string> successor_;
};

}  // namespace tapewarp
