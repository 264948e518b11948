#pragma once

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
  /// Both outlive this. It takes the memory in chunks of at least `chunk_bytes`, where the budget allows.
  StatePool(Memory& memory, StateBudget& budget, std::size_t chunk_bytes)
      : memory_(memory), budget_(budget), least_chunk_words_(chunk_bytes / sizeof(std::uint64_t)) {}

  /// The new block of `resize`, or null if it wants none. Throws StateTooLarge.
  std::uint64_t* take(const Resize& resize);
  /// Its old block, once that has been moved.
  void give_back(const Resize& resize);
  /// Frees the chunks of memory in which no block is left.
  void trim();

 private:
  using Start = std::uint64_t*;
  struct Chunk {
    Array<std::uint64_t, Place::state> memory;
    std::size_t words;
  };

  void add_chunk(std::size_t least_words);
  void join_neighbours();
  bool has_free(std::size_t words) const { return !free_.empty() && free_.rbegin()->first >= words; }

  Memory& memory_;
  StateBudget& budget_;
  std::size_t least_chunk_words_;
  std::mutex mutex_;
  std::map<Start, Chunk> chunks_;
  std::size_t chunk_words_ = 0;
  std::map<std::size_t, std::vector<Start>> free_;  // by words
  std::size_t unjoined_words_ = 0;
};

/// How a kernel asks for a `Resize`. The host does it at once, and says so. On a card it is noted, as far as
/// there is room, and done by `Device::finish_resizes`. Then the kernel is run again.
struct Resizer {
  static constexpr std::uint32_t max_queued = 1 << 14;

  StatePool* pool = nullptr;
  Resize* queue = nullptr;  ///< on the host, like `is_awaited`
  std::uint32_t* is_awaited = nullptr;
  std::uint32_t* queued = nullptr;

  TAPEWARP_SHARED bool operator()(const Resize& resize) const {
    ask_ahead(resize);
#ifdef __CUDA_ARCH__
    *is_awaited = 1;
    return false;
#else
    return true;
#endif
  }

  /// For one that no kernel has to run again for.
  TAPEWARP_SHARED void ask_ahead(const Resize& resize) const {
#ifdef __CUDA_ARCH__
    if (const std::uint32_t place = atomicAdd(queued, 1); place < max_queued) queue[place] = resize;
#else
    resize_now(resize);
#endif
  }

 private:
  void resize_now(const Resize& resize) const;
};

}  // namespace tapewarp
