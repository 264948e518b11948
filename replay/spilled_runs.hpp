#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/thread_pool.hpp"
#include "replay/read_buffer.hpp"
#include "replay/spill_file.hpp"

namespace tapewarp {

/// Sorted runs on disk, in the order of a table's rows. What continues the last run in time extends it, so a
/// sorted table is one run and needs no merge.
///
/// The kernel lets one thread at a time write to a file, so the blocks go to several files in turn.
class SpilledRuns {
 public:
  /// 0 `threads` is every core.
  explicit SpilledRuns(unsigned threads);
  ~SpilledRuns();

  /// `order` lists the rows by time, or is empty if they are in order.
  void add(const EventSpan& rows, std::span<const std::uint32_t> order);
  void add(EventSource& sorted);

  std::size_t count() const { return starts_.size(); }
  /// Up to `most` runs from `first` on. This outlives the source.
  std::unique_ptr<EventSource> merged(std::size_t first, std::size_t most, const ReadContext& context);

 private:
  class Reader;
  struct Stripe {
    SpillFile file;
    EventBuffer gathered{0};
  };

  ThreadPool pool_;
  std::vector<std::unique_ptr<Stripe>> stripes_;  ///< block i is in stripe i modulo the pool's size
  std::vector<std::uint32_t> sizes_;              ///< of the blocks
  std::vector<std::size_t> starts_;               ///< each run's first block
  EventBuffer columns_{0};                        ///< all that any block has
  Nanos latest_ = never;
};

}  // namespace tapewarp
