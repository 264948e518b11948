#pragma once

#include <array>

#include "engine/scoring/score_job.hpp"

namespace tapewarp::cpu {

/// What a symbol holds of these fills a cache line.
inline constexpr std::uint32_t positions_per_group = 8;

/// The sums of one step, for each position of a group.
struct alignas(64) GroupSums {
  double gross[positions_per_group];
  double traded[positions_per_group];
  double trades[positions_per_group];
};

/// Rows [begin, end) of a group of positions, and the sums that they are added to.
struct ScoreChunk {
  std::uint32_t first_position = 0;
  std::uint32_t positions = 0;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  /// From `begin` on. A group that is not full repeats its last.
  std::array<const double*, positions_per_group> columns{};
  GroupSums* sums = nullptr;  ///< by step
};

}  // namespace tapewarp::cpu
