#pragma once

#include <vector>

#include "core/abandon.hpp"
#include "cpu/map_runs.hpp"
#include "engine/frame_view.hpp"
#include "engine/pool/state_pool.hpp"

namespace tapewarp::cpu {

class SortedWindows;
struct Kernels;

/// The most doubles that a window sums for each row.
inline constexpr std::size_t max_window_width = 4;
inline constexpr int max_chunk_rows = 1024;

/// A few hundred rows of a frame, whose columns stay in one core's cache from the first stage to the last.
struct Chunk {
  std::uint32_t count = 0;
  std::vector<Segment> segments;  ///< `first` counts from the chunk's first row
  std::vector<double*> columns;   ///< see `chunk_column`
  ColumnId first_local = 0;
  const double* constants = nullptr;
  const std::uint32_t* operand_lists = nullptr;
  double* window_scratch =
      nullptr;  ///< `max_window_width` vectors for each row, and for a tile on either side
  const Kernels* kernels = nullptr;
  double* timelines = nullptr;  ///< see timeline.hpp
  SortedWindows* sorted_windows = nullptr;
  const Resizer* resizer = nullptr;
  Abandon abandon;

  double* column(ColumnId id) const { return columns[id]; }
};

void run_maps(const MapRun& run, const Chunk& chunk);
void run_serial(const Serial& serial, const SerialStep* steps, const Chunk& chunk, Capped* capped);

}  // namespace tapewarp::cpu
