#pragma once

#include <vector>

#include "core/tick.hpp"

namespace tapewarp {

/// For records that give several ticks: keeps those that find no place for the next reads.
class SpareTick {
 public:
  void put(const Tick& tick, const TickSpan& out, std::size_t& count) {
    if (count < out.count) return out.set(count++, tick);
    ticks_.push_back(tick);
  }

  /// Call it first in each read. It may fill `out`.
  void release(const TickSpan& out, std::size_t& count) {
    auto next = ticks_.begin();
    while (next != ticks_.end() && count < out.count) out.set(count++, *next++);
    ticks_.erase(ticks_.begin(), next);
  }

  bool empty() const { return ticks_.empty(); }

 private:
  std::vector<Tick> ticks_;
};

}  // namespace tapewarp
