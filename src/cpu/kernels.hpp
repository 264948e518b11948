#pragma once

#include <span>
#include <vector>

#include "cpu/chunk.hpp"
#include "cpu/score_chunk.hpp"

namespace tapewarp::cpu {

struct TaskGroup;

inline constexpr int max_lanes = 8;
/// The chunk's own columns have room for whole blocks of this many rows.
inline constexpr int max_block_rows = 64;

/// The code of cpu/vectors for one instruction set. Its results are those of src/ops, but for the sign of a
/// zero and the kind of an undefined number, neither of which leaves the engine.
struct Kernels {
  int lanes;
  void (*run_windows)(const TaskGroup& group, const Segment& segment, const Chunk& chunk);
  /// One group, or two of the same op side by side, on the segments that have their `min_rows`.
  void (*run_recurrences)(std::span<const TaskGroup> groups, const Chunk& chunk);
  void (*run_arithmetic)(std::span<const BlockStep> steps, const Chunk& chunk);
  void (*add_scores)(const ScoreJob& job, const ScoreChunk& chunk);
};

extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;

/// Those that this processor runs, best first, and then null, which stands for scalar code.
std::vector<const Kernels*> usable_kernels();
/// What new back ends use: the best, unless a test has chosen others.
const Kernels*& chosen_kernels();

}  // namespace tapewarp::cpu
