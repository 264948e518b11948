#pragma once

#include <cstddef>

#include "engine/results.hpp"
#include "formula/plan.hpp"

namespace tapewarp {

/// How many ticks a batch may have, so that neither they nor their results take too much of the host's
/// memory.
class BatchSizes {
 public:
  /// `plan` outlives this. `asked` is the user's size, or 0 to take the back end's `best`.
  /// `host_threads` is 0 where a card computes.
  BatchSizes(const Plan& plan, std::size_t asked, std::size_t best, unsigned host_threads);

  std::size_t most() const { return most_ticks_; }
  /// How many to read at once, which is no more than `most`.
  std::size_t quickest_for(std::size_t symbols) const;
  std::size_t most_for(const Demand& demand) const;

 private:
  const Plan* plan_;
  std::size_t most_ticks_;
  std::size_t quickest_ticks_;
  std::size_t most_result_bytes_;
};

}  // namespace tapewarp
