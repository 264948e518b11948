#include "runtime/pipeline/batch_sizes.hpp"

#include <algorithm>
#include <bit>

#include "core/host_memory.hpp"

namespace tapewarp {
namespace {

constexpr std::size_t max_result_bytes = std::size_t{48} << 20;
constexpr std::size_t small_batch_ticks = std::size_t{1} << 18;
/// A tick takes about 300 bytes in the slots and on its way through the back end. The rest is for state and
/// for the readers.
constexpr std::size_t memory_per_tick = 1024;
constexpr std::size_t memory_per_column = 256;
constexpr std::size_t memory_per_result_byte = 32;

/// Bars gather their ticks from all over a batch, so a host is quickest with one that stays in its cache.
/// That counts for little beside many formulas, or any on ticks, which gain from long runs of one symbol.
std::size_t quickest_on_host(const Plan& plan, unsigned threads) {
  constexpr std::size_t ticks_in_cache = std::size_t{1} << 16;
  constexpr std::size_t ticks_per_node = std::size_t{1} << 12;
  std::size_t nodes = 0;
  for (const Frame& frame : plan.frames) {
    if (frame.cadence != Cadence::time) return SIZE_MAX;
    nodes += frame.nodes.size();
  }
  return threads * std::max(ticks_in_cache, nodes * ticks_per_node);
}

}  // namespace

BatchSizes::BatchSizes(const Plan& plan, std::size_t asked, std::size_t best, unsigned host_threads)
    : plan_(&plan) {
  const std::size_t memory = usable_memory();
  most_ticks_ = asked > 0
                    ? asked
                    : std::clamp<std::size_t>(
                          memory / (memory_per_tick + plan.columns.size() * memory_per_column), 1, best);
  quickest_ticks_ = asked == 0 && host_threads > 0 ? quickest_on_host(plan, host_threads) : most_ticks_;
  most_result_bytes_ = std::min(max_result_bytes, memory / memory_per_result_byte);
}

std::size_t BatchSizes::quickest_for(std::size_t symbols) const {
  // A batch that closes a period visits every symbol.
  constexpr std::size_t ticks_per_symbol = 4;
  return std::min(most_ticks_, std::max(quickest_ticks_, std::bit_ceil(symbols * ticks_per_symbol)));
}

std::size_t BatchSizes::most_for(const Demand& demand) const {
  std::size_t most_bytes = 1;  // of results for a tick
  std::size_t likely_bytes = 1;
  for (FrameId id = 0; id < plan_->frames.size(); ++id) {
    const Frame& frame = plan_->frames[id];
    if (frame.name.empty() || demand.interest(id) == Interest::none) continue;
    most_bytes += result_row_bytes(frame);
    likely_bytes += result_row_bytes(frame) / (frame.cadence == Cadence::time && !frame.fills ? 4 : 1);
  }
  // Small batches are slow, so they count on a bar having several ticks, and take more memory if it has not.
  const std::size_t hopeful = std::min(most_result_bytes_ / likely_bytes, small_batch_ticks);
  return std::clamp<std::size_t>(std::max(most_result_bytes_ / most_bytes, hopeful), 1, most_ticks_);
}

}  // namespace tapewarp
