#pragma once

#include <cstdint>
#include <vector>

#include "formula/plan.hpp"

// Hashes of what state means. Checkpoints store them, so they must be the same in every release.
namespace tapewarp {

std::uint64_t mix_keys(std::uint64_t key, std::uint64_t more);

/// Of the frame's name and of all that decides which ticks go to which of its steps.
std::uint64_t cadence_key(const Plan& plan, const Frame& frame);

struct FrameKeys {
  /// Of the cadence, and of all that the frame's values and signals depend on.
  std::uint64_t formulas = 0;
  /// Of what each node computes, whatever its place in the plan.
  std::vector<std::uint64_t> nodes;
};

/// By FrameId.
std::vector<FrameKeys> make_keys(const Plan& plan);

}  // namespace tapewarp
