#pragma once

#include <span>
#include <vector>

#include "engine/schedule/schedule.hpp"

namespace tapewarp::cpu {

/// One step of a machine that holds a block of rows in registers, so that a chain of maps stays out of
/// memory.
struct BlockStep {
  enum class Code : std::uint8_t {
    add,
    subtract,
    subtract_from,
    multiply,
    divide,
    divide_into,
    // The same six again, with `constant` for their operand.
    add_constant,
    subtract_constant,
    subtract_from_constant,
    multiply_constant,
    divide_constant,
    divide_into_constant,
    /// By a `constant` from 1 to 2^32 that has at most 32 significant bits, as a whole number does.
    divide_short,
    square_root,
    abs,
    load_constant,
  };

  struct Place {
    ColumnId column = no_column;  ///< of the chunk
    /// A kept column goes on with rows of other threads, so a block must stop at the chunk's end.
    bool is_kept = false;
  };

  Code code;
  Place from;  ///< loaded first, if there is one
  Place operand;
  Place to;  ///< stored last, if there is one
  double constant = 0;
  double reciprocal = 0;
};

/// Consecutive maps. Plain arithmetic has `steps`, and the rest runs a column at a time.
struct MapRun {
  std::span<const Instruction> instructions;
  std::vector<BlockStep> steps;
};

std::vector<MapRun> cut_into_runs(const Schedule& schedule, const Stage& stage);

/// In a chunk, the locals follow the schedule's columns, and then comes the place of `Kind::previous`.
inline ColumnId chunk_column(Operand operand, ColumnId columns) {
  if (operand.kind == Operand::Kind::column) return operand.index;
  return columns + (operand.kind == Operand::Kind::local ? operand.index : max_locals);
}

}  // namespace tapewarp::cpu
