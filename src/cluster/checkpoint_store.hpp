#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "cluster/config.hpp"
#include "cluster/nats/stream.hpp"

namespace tapewarp {

/// The leader's newest checkpoint, as the object `checkpoint` of a JetStream object store. libnats has no
/// calls for those, so this writes their streams' layout itself.
class CheckpointStore {
 public:
  using GivesUp = std::function<bool()>;

  /// `config` outlives this.
  explicit CheckpointStore(const ClusterConfig& config);

  /// Tries until it is stored or `gives_up`.
  bool upload(const std::string& path, const GivesUp& gives_up);
  /// The path of the last upload if another daemon's has taken its place, as that of a leader which did not
  /// yet know that it had been replaced. Otherwise empty.
  std::string overwritten();
  /// False if there is none, or it could not be had whole.
  bool download(const std::string& path, const GivesUp& gives_up);

 private:
  std::string subject(char family, std::string_view last) const;
  bool drop_older_objects();

  const ClusterConfig& config_;
  const std::string bucket_;
  NatsConnection connection_;
  JetStream stream_;
  std::string uploaded_path_;
  std::string uploaded_id_;
};

/// Uploads on a thread of its own, so that a slow store holds nothing up. It skips to the newest, and
/// puts that back if it is overwritten.
class CheckpointUploader {
 public:
  /// `store` outlives this, and has no other user meanwhile.
  explicit CheckpointUploader(CheckpointStore& store);
  void offer(std::string path);

 private:
  void upload_offered(const std::stop_token& stop);

  CheckpointStore& store_;
  std::mutex mutex_;
  std::condition_variable_any offered_;
  std::string path_;
  std::jthread thread_;
};

}  // namespace tapewarp
