#pragma once

#include "cluster/log/writer.hpp"
#include "runtime/record/checkpoint.hpp"

namespace tapewarp {

struct JoinOptions {
  ClusterConfig cluster;
  RecordSettings record;
  /// The recording cannot go on, and makes way for one that begins at the store's checkpoint.
  bool is_anew = false;
  /// Is given the name of a folder and the checkpoint to begin at, and moves this daemon's result files
  /// there.
  std::function<void(const std::string&, const Checkpoint&)> set_results_aside;
  /// Takes out of another daemon's checkpoint what holds only for that daemon.
  std::function<void(Checkpoint&)> adopt;
};

/// The daemon was stopped before it had joined.
class NotJoined : public Error {
 public:
  NotJoined() : Error("stopped before it had joined the cluster") {}
};

/// The log at one moment.
struct LogEnd {
  JetStream::Range range;
  std::optional<LogEntry> last;
};

/// Waits for the log, and leaves a recording in the folder that the log can continue. The result has no last
/// entry if there was no cluster yet, and `writer` has begun to found it. Throws NotJoined after a
/// `stop`, and UsageError if the folder holds another run, or one that a cluster of another name goes on
/// with.
LogEnd join_cluster(const JoinOptions& options, const RecordFolder& folder, LogWriter& writer,
                    const std::atomic<bool>& stop);

/// For a follower: waits until the cluster is founded, and its log ends with a whole entry. Throws NotJoined
/// too.
LogEnd await_cluster(const ClusterConfig& config, const std::atomic<bool>& stop);

}  // namespace tapewarp
