#pragma once

#include <vector>

#include "engine/schedule/schedule.hpp"

namespace tapewarp::cuda {

/// A pass of maps, sorted into levels within which no instruction needs another. Each value that is not in a
/// column is a local.
struct MapLevels {
  std::vector<Instruction> instructions;
  std::vector<std::uint32_t> ends;
  std::uint32_t locals = 0;
};

MapLevels sort_into_levels(const std::vector<Instruction>& pass);

}  // namespace tapewarp::cuda
