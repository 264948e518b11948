#pragma once

#include "engine/pool/block.hpp"

namespace tapewarp {

/// One symbol's keys of one `per`. The block has a record for each in the order in which they came, and then
/// a hash table. A record's place is its key's slot. It has the key, and then the state of the keyed nodes.
struct KeyTable {
  struct Key {
    double value;
    double outer;  ///< the slot in the enclosing `per`
  };
  static constexpr std::uint32_t no_slot = ~std::uint32_t{0};

  std::uint64_t count;
  std::uint64_t indexed;  ///< how many of them the hash table has; checkpoints leave it out
  Block block;

  TAPEWARP_SHARED std::byte* record(std::size_t slot, std::uint32_t record_words) const {
    return reinterpret_cast<std::byte*>(block.words + slot * record_words);
  }
  TAPEWARP_SHARED Key& key(std::size_t slot, std::uint32_t record_words) const {
    return *reinterpret_cast<Key*>(record(slot, record_words));
  }

  /// Among the indexed keys, or `no_slot`. Neither part of `wanted` is -0.
  TAPEWARP_SHARED std::uint32_t find(Key wanted, std::uint32_t record_words) const {
    return indexed == 0 ? no_slot : entry(wanted, record_words) - 1;
  }

  TAPEWARP_SHARED void index_all(std::uint32_t record_words) {
    for (; indexed < count; ++indexed)
      entry(key(indexed, record_words), record_words) = static_cast<std::uint32_t>(indexed + 1);
  }

  /// Needs room.
  TAPEWARP_SHARED std::uint32_t add(Key added, std::uint32_t record_words) {
    key(count++, record_words) = added;
    index_all(record_words);
    return static_cast<std::uint32_t>(count - 1);
  }

  TAPEWARP_SHARED Resize resized(std::uint32_t record_words, std::uint64_t capacity) {
    indexed = 0;
    return {&block, block, {0, record_words}, capacity, 0, count};
  }
  TAPEWARP_SHARED Resize doubled(std::uint32_t record_words) {
    return resized(record_words, block.capacity > 0 ? 2 * block.capacity : 2);
  }

 private:
  /// It has a slot counted from 1, or 0 where the key would go. At least half of them are 0.
  TAPEWARP_SHARED std::uint32_t& entry(Key wanted, std::uint32_t record_words) const {
    auto* entries = reinterpret_cast<std::uint32_t*>(record(block.capacity, record_words));
    std::uint64_t hash =
        ops::bit_cast<std::uint64_t>(wanted.value) + (ops::bit_cast<std::uint64_t>(wanted.outer) >> 32);
    for (int round = 0; round < 2; ++round) hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
    for (hash >>= 32;; ++hash) {
      std::uint32_t& slot = entries[hash & (2 * block.capacity - 1)];
      if (slot == 0) return slot;
      const Key known = key(slot - 1, record_words);
      if (known.value == wanted.value && known.outer == wanted.outer) return slot;
    }
  }
};

}  // namespace tapewarp
