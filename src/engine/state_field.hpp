#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/pool/key_table.hpp"
#include "engine/pool/window_state.hpp"

namespace tapewarp {

/// Where something lies that a symbol has once, or once for each key of a `per`.
struct KeyedPlace {
  static constexpr std::size_t no_table = ~std::size_t{0};

  std::size_t table = no_table;  ///< the offset of the `KeyTable` in the symbol's state
  std::uint32_t record_words = 0;

  TAPEWARP_SHARED std::uint64_t slots(const std::byte* state) const {
    return table == no_table ? 1 : reinterpret_cast<const KeyTable*>(state + table)->count;
  }
  /// What offsets count from.
  TAPEWARP_SHARED std::byte* base(std::byte* state, std::size_t slot) const {
    return table == no_table ? state : reinterpret_cast<KeyTable*>(state + table)->record(slot, record_words);
  }
};

/// A part of a symbol's state that checkpoints hold. `key` says what it means, in a way that no layout
/// changes. The rest says where it lies now, in bytes.
struct StateField {
  enum class Kind : std::uint8_t {
    words,    ///< `words` of them
    history,  ///< a ring of `capacity`, filled by the count of steps at `count_offset`
    recent,   ///< up to `capacity` steps in the ring numbered `ring` of a `WindowState`
    keys,     ///< those of a `KeyTable`, up to `capacity`
    queue,    ///< a ring of items of `words` each; its front and count are 32-bit numbers at `count_offset`
  };

  std::uint64_t key = 0;
  Kind kind = Kind::words;
  /// Whether it is to be undefined, not zero, as far as a symbol that has stepped has not saved it.
  bool starts_undefined = false;
  std::size_t offset = 0;
  std::uint32_t words = 1;
  std::uint32_t capacity = 1;
  std::size_t count_offset = 0;
  KeyedPlace keyed;
  BlockShape shape;
  std::uint32_t ring = 0;

  TAPEWARP_SHARED bool is_pooled() const { return kind == Kind::recent || kind == Kind::keys; }
};

}  // namespace tapewarp
