#pragma once

#include "engine/frame_view.hpp"

// The busiest symbol's steps are the one serial path of a batch. So a long segment gets a block, in which one
// warp does nothing but step, and the others move its rows between columns and shared memory.
namespace tapewarp::cuda {

inline constexpr unsigned movers = 128;
inline constexpr unsigned long_segment_threads = 32 + movers;

/// A segment of at least `long_rows` has a row at a multiple of that, and goes by the first of those. Any
/// other `index` gives `no_segment`.
__device__ inline std::uint32_t find_long_segment(const Rows& rows, std::uint32_t index,
                                                  std::uint32_t long_rows) {
  const std::uint32_t row = index * long_rows;
  const std::uint32_t segment = rows.segment[row];
  const std::uint32_t first = rows.first[segment];
  return row - first < long_rows && rows.first[segment + 1] - first >= long_rows ? segment : Rows::no_segment;
}

/// A segment's rows, a tile at a time. A tile holds the columns that the steps read and then those that they
/// write, with `gap` cells after each. While one tile is stepped, its twin is emptied and filled.
template <int gap>
struct Tiles {
  double* room;  ///< for two
  std::uint32_t inputs;
  std::uint32_t columns;
  std::uint32_t row_bits;  ///< a tile has 2^row_bits rows
  int rows;

  /// For the first warp. Calls `take_steps(tile, rows)` for each tile in turn.
  template <class TakeSteps>
  __device__ void step(const TakeSteps& take_steps) const {
    meet();
    for (int first = 0; first < rows; first += tile_rows()) {
      take_steps(tile_at(first), min(tile_rows(), rows - first));
      __syncwarp();
      meet();
    }
  }

  /// For the others. A tile has at most `cells` for each of them.
  template <int cells>
  __device__ void move(const FrameView& view, const ColumnId* ids, std::uint32_t first_row) const {
    const std::uint32_t mover = (threadIdx.x - 32) % movers;
    const auto column_of = [&](int k) { return (mover + k * movers) >> row_bits; };
    const auto row_of = [&](int k) { return static_cast<int>(mover + k * movers) & (tile_rows() - 1); };
    double* cell[cells];
#pragma unroll
    for (int k = 0; k < cells; ++k)
      cell[k] = view.column(ids[min(column_of(k), columns - 1)]) + first_row + row_of(k);

    for (int next = 0;; next += tile_rows()) {
      double* const tile = tile_at(next);
      const auto place = [&](int k) -> double& {
        return tile[column_of(k) * (tile_rows() + gap) + row_of(k)];
      };
      const int done = next - 2 * tile_rows();
      const int ahead = next + 3 * tile_rows();
      double loaded[cells];
#pragma unroll
      for (int k = 0; k < cells; ++k) {
        const bool is_input = column_of(k) < inputs;
        loaded[k] = is_input && next + row_of(k) < rows ? __ldg(cell[k] + next) : 0;
        if (is_input && ahead + row_of(k) < rows)
          asm volatile("prefetch.global.L2 [%0];" ::"l"(cell[k] + ahead));
      }
#pragma unroll
      for (int k = 0; k < cells; ++k) {
        const bool is_output = column_of(k) >= inputs && column_of(k) < columns;
        if (is_output && done >= 0 && done + row_of(k) < rows) cell[k][done] = place(k);
      }
      if (done + tile_rows() >= rows) return;
#pragma unroll
      for (int k = 0; k < cells; ++k) {
        if (column_of(k) < inputs) place(k) = loaded[k];
      }
      meet();
    }
  }

  __device__ int tile_rows() const {
    return 1 << row_bits;
  }
  __device__ double* tile_at(int first) const {
    return room + ((first >> row_bits) & 1) * columns * (tile_rows() + gap);
  }
  /// Unlike `__syncthreads`, this may be reached from different places.
  __device__ static void meet() {
    asm volatile("barrier.sync 0;" ::: "memory");
  }
};

}  // namespace tapewarp::cuda
