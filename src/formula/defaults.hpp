#pragma once

#include <cstdint>

namespace tapewarp {

/// What a configuration means where it is silent. A recording keeps the defaults that it was made under, so
/// that it replays to its live rows and its checkpoints find their formulas. Tapes store these numbers.
enum class Defaults : std::uint8_t { first_release = 1, current = 2 };

inline constexpr std::int64_t first_release_max_steps = 8000;
inline constexpr std::int64_t first_release_max_keys = 1440;

}  // namespace tapewarp
