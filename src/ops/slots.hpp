#pragma once

#include "ops/number.hpp"

namespace tapewarp::ops {

/// One symbol's keys of one `per`, in the order in which they came. They follow it in memory.
struct Slots {
  struct Key {
    double value;
    double outer;
  };
  /// A hash table of slots, counted from 1, follows it. Checkpoints leave it out.
  struct Index {
    std::uint64_t count;
  };

  std::uint64_t count;

  static constexpr std::size_t bytes(std::size_t cap) { return sizeof(Slots) + cap * sizeof(Key); }
  /// `mask + 1` is a power of two, at least twice the cap.
  static constexpr std::size_t index_bytes(std::size_t mask) {
    return sizeof(Index) + (mask + 1) * sizeof(std::uint32_t);
  }

  /// Undefined for a new key once there are `cap`. Neither part of `key` is -0.
  TAPEWARP_SHARED double find(Key key, std::uint64_t cap, Index& index, std::uint64_t mask) {
    Key* keys = reinterpret_cast<Key*>(this + 1);
    auto* table = reinterpret_cast<std::uint32_t*>(&index + 1);
    const auto entry = [&](Key wanted) -> std::uint32_t& {
      std::uint64_t hash =
          bit_cast<std::uint64_t>(wanted.value) + (bit_cast<std::uint64_t>(wanted.outer) >> 32);
      for (int round = 0; round < 2; ++round) hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
      for (hash >>= 32;; ++hash) {
        std::uint32_t& slot = table[hash & mask];
        if (slot == 0 || (keys[slot - 1].value == wanted.value && keys[slot - 1].outer == wanted.outer)) {
          return slot;
        }
      }
    };
    for (; index.count < count; ++index.count) entry(keys[index.count]) = index.count + 1;
    if (const std::uint32_t slot = entry(key); slot != 0) return slot - 1;
    if (count == cap) return undefined;
    keys[count] = key;
    return static_cast<double>(count++);
  }
};

}  // namespace tapewarp::ops
