#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/packed_bytes.hpp"
#include "core/time.hpp"
#include "engine/schedule/state_keys.hpp"

namespace tapewarp {

/// What `BarClock::save` gives, for those who take a state apart.
struct SavedClock {
  /// Of the list of gaps, which has four numbers for each, its symbol first.
  static constexpr std::uint64_t gaps_key = 1;
  static constexpr std::uint64_t closing_key = 2;  ///< of what `ClosingWait` saves
  static constexpr std::uint64_t expiry_key = 3;   ///< of the `ExpiryGate`'s own clock
  /// A time frame has its open periods under its cadence key, and may have a second list.
  static std::uint64_t second_key(std::uint64_t key) { return mix_keys(key, 1); }

  /// An empty text is a clock that has not begun.
  explicit SavedClock(std::string_view saved) {
    PackedReader reader(saved, "the saved clock");
    if (!reader.done()) time = static_cast<Nanos>(reader.number());
    while (!reader.done()) {
      std::vector<Nanos>& list = lists[reader.number()];
      list.resize(reader.count());
      for (Nanos& number : list) number = static_cast<Nanos>(reader.number());
    }
  }

  std::string encode() const {
    std::string out;
    if (time == never) return out;
    put_number(out, time);
    for (const auto& [key, list] : lists) {
      put_number(out, key);
      put_number(out, list.size());
      for (const Nanos number : list) put_number(out, number);
    }
    return out;
  }

  void rename_periods(std::uint64_t from, std::uint64_t to) {
    for (const auto& [before, after] : {std::pair(from, to), std::pair(second_key(from), second_key(to))}) {
      if (auto list = lists.extract(before)) lists[after] = std::move(list.mapped());
    }
  }

  Nanos time = never;
  std::map<std::uint64_t, std::vector<Nanos>> lists;
};

}  // namespace tapewarp
