#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "engine/memory.hpp"
#include "engine/pool/block.hpp"
#include "engine/state_budget.hpp"

namespace tapewarp {

/// Hands out blocks of a back end's memory by best fit. It keeps its books on the host, and never touches
/// the blocks. Any thread may call it.
class StatePool {
 public:
  /// Both outlive this.
  StatePool(Memory& memory, StateBudget& budget) : memory_(memory), budget_(budget) {}

  /// The new block of `resize`, or null if it wants none. Throws StateTooLarge.
  std::uint64_t* take(const Resize& resize);
  /// Its old block, once that has been moved.
  void give_back(const Resize& resize);

 private:
  using Start = std::uint64_t*;

  void add_chunk(std::size_t least_words);
  void join_neighbours();
  bool has_free(std::size_t words) const { return !free_.empty() && free_.rbegin()->first >= words; }

  Memory& memory_;
  StateBudget& budget_;
  std::mutex mutex_;
  std::deque<Array<std::uint64_t, Place::state>> chunks_;
  std::size_t chunk_words_ = 0;
  std::map<std::size_t, std::vector<Start>> free_;  // by words
  std::size_t unjoined_words_ = 0;
};

/// How a kernel asks for a `Resize`. The host does it at once, and says so. On a card it is noted, as far as
/// there is room, and done by `Device::finish_resizes`. Then the kernel is run again.
struct Resizer {
  static constexpr std::uint32_t max_queued = 1 << 16;

  StatePool* pool = nullptr;
  Resize* queue = nullptr;
  std::uint32_t* queued = nullptr;
  std::uint32_t* is_pending = nullptr;  ///< on the host

  TAPEWARP_SHARED bool operator()(const Resize& resize) const {
#ifdef __CUDA_ARCH__
    const std::uint32_t place = atomicAdd(queued, 1);
    if (place == 0) *is_pending = 1;
    if (place < max_queued) queue[place] = resize;
    return false;
#else
    resize_now(resize);
    return true;
#endif
  }

 private:
  void resize_now(const Resize& resize) const;
};

}  // namespace tapewarp
