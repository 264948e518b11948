#pragma once

#include "engine/frame_view.hpp"

// What the host tells the kernel of compiled loops.
namespace tapewarp::cuda {

/// Of all the columns of a loop together.
inline constexpr std::uint32_t loop_tile_cells = 1024;
/// A tile has a multiple of this many rows, and so has each call of `optimistic_steps`.
inline constexpr std::uint32_t loop_row_multiple = 8;
inline constexpr std::uint32_t max_loop_columns = loop_tile_cells / loop_row_multiple;
inline constexpr std::uint32_t max_recurrence_words = 3;

/// One loop: which of the kernel's shapes it has, and where its own data begin.
struct Loop {
  std::uint32_t shape;
  std::uint32_t first_word;
  std::uint32_t first_column;
  std::uint32_t inputs;
  std::uint32_t columns;
  std::uint32_t row_bits;  ///< of its tiles
};

struct LoopJob {
  FrameView view;
  const Loop* loops;
  const std::uint64_t* words;
  const ColumnId* columns;  ///< begins with the numbers up to `max_loop_columns`, which are a tile's own
  std::uint32_t count;
  std::uint32_t long_rows;
  std::uint32_t long_blocks;  ///< of each loop; the others take a segment in each thread
};

}  // namespace tapewarp::cuda
