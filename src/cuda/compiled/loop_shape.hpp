#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/schedule/schedule.hpp"

namespace tapewarp::cuda {

/// The driver's time to compile grows faster than a kernel does.
inline constexpr std::size_t max_compiled_steps = 512;

/// What a loop computes, without its constants and its places. Loops of one shape share their code.
struct LoopShape {
  /// As in `SerialStep`.
  struct Step {
    Op op;
    bool only_looks = false;
    bool is_undefined = false;  ///< of a constant
    std::uint16_t out = 0;
    std::vector<std::uint32_t> arguments;
    std::vector<std::uint32_t> results;  ///< of a horizontal op
    ColumnId column = no_column;         ///< among the loop's own
    /// Among the loop's words. A constant has its value there, and a step that `slides` the offset of its
    /// state and its whole `SerialStep`. Any other but a map has that offset, its length and its value.
    std::uint32_t word = 0;

    bool slides() const { return class_of(op) == OpClass::window || class_of(op) == OpClass::look_back; }
  };

  std::vector<Step> steps;
  std::uint32_t inputs = 0;  ///< the first of its columns
  std::uint32_t columns = 0;

  /// A tile has 2^row_bits rows of each column.
  std::uint32_t row_bits() const;
  /// Equal for equal shapes alone.
  std::string key() const;
};

struct ShapedLoop {
  LoopShape shape;
  std::vector<std::uint64_t> words;
  std::vector<ColumnId> columns;
};

/// Empty for a serial program that is not to be compiled.
std::optional<ShapedLoop> shape_loop(const Schedule& schedule, const Serial& serial);

}  // namespace tapewarp::cuda
