#pragma once

#include "cluster/follow/share.hpp"
#include "runtime/record/folder.hpp"

namespace tapewarp {

/// What a follower makes of the log's events: it keeps its share, and marks the bars that lack what the log
/// no longer had. The file `.follower` of its recording holds what it must remember for that.
class Follower {
 public:
  /// `symbols` outlives this. Throws UsageError if the folder has a recording of another share, or of no
  /// follower.
  Follower(const RecordFolder& folder, Share share, SymbolTable& symbols);

  /// Null if it has all symbols.
  ShareFilter* share() { return filter_ ? &*filter_ : nullptr; }
  /// Any event before the next ones may be missing.
  void note_loss();
  /// The feeds' times may lie up to `spread` apart. The result lasts as long as `events`, or until the next
  /// call.
  EventSpan take(EventSpan events, Nanos spread);

 private:
  void store() const;

  const std::string path_;
  const std::string share_text_;
  SymbolTable& symbols_;
  std::optional<ShareFilter> filter_;
  Nanos lost_until_ = min_time;  // `never` until the next events show it
  NewNames unmarked_{symbols_};  // have not been told of it
  EventBuffer with_marks_{0};
};

}  // namespace tapewarp
