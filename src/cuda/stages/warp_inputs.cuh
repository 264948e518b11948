#pragma once

#include <utility>

#include "cuda/stages/warp_tile.cuh"

namespace tapewarp::cuda {

struct InputRoom {
  static constexpr int size = 32 * WarpTile::rows;

  /// The columns that a lane reads, and how many rows they have.
  struct Source {
    const double* a;
    const double* b;
    int count;
  };

  /// After each source's rows, so that those begin in different banks and can still be read in pairs.
  static constexpr int gap = 2;

  alignas(double2) double a[size + 32 * gap];
  alignas(double2) double b[size + 32 * gap];
  Source sources[32];
};

/// Brings the rows that a warp's lanes read into shared memory. Lanes often read the same, and then the room
/// holds many tiles for each wait.
template <bool reads_b>
class WarpInputs {
 public:
  /// All lanes call both. Of those with the same columns, the first must have the most rows.
  __device__ WarpInputs(InputRoom& room, InputRoom::Source own) : room_(room) {
    const int lane = threadIdx.x % 32;
    unsigned alike = __match_any_sync(all_lanes, reinterpret_cast<std::uintptr_t>(own.a));
    if (reads_b) alike &= __match_any_sync(all_lanes, reinterpret_cast<std::uintptr_t>(own.b));
    const int leader = __ffs(alike) - 1;
    const unsigned leaders = __ballot_sync(all_lanes, lane == leader);
    const int source = __popc(leaders & ((1U << leader) - 1));
    const int sources = __popc(leaders);
    row_bits_ = __clz(sources - 1) - __clz(InputRoom::size - 1);
    start_ = (source << row_bits_) + source * InputRoom::gap;
    if (lane == leader) room.sources[source] = own;
    if (lane >= sources) room.sources[lane] = {};
    __syncwarp();
  }

  /// Tiles come in order, with the warp together between them.
  __device__ std::pair<const double*, const double*> tile_at(int first) const {
    const int row = first & ((1 << row_bits_) - 1);
    if (row == 0) fill(first);
    return {room_.a + start_ + row, room_.b + start_ + row};
  }

 private:
  __device__ void fill(int first) const {
    constexpr int each = InputRoom::size / 32;
    double a[each];
    double b[each];
#pragma unroll
    for (int k = 0; k < each; ++k) {
      const int i = 32 * k + threadIdx.x % 32;
      const InputRoom::Source source = room_.sources[i >> row_bits_];
      const int row = first + (i & ((1 << row_bits_) - 1));
      a[k] = row < source.count ? __ldg(source.a + row) : 0;
      b[k] = reads_b && row < source.count ? __ldg(source.b + row) : 0;
    }
#pragma unroll
    for (int k = 0; k < each; ++k) {
      const int i = 32 * k + threadIdx.x % 32;
      const int place = i + (i >> row_bits_) * InputRoom::gap;
      room_.a[place] = a[k];
      if (reads_b) room_.b[place] = b[k];
    }
    __syncwarp();
  }

  InputRoom& room_;
  int row_bits_;  // each source has 2^row_bits_ rows in the room
  int start_;
};

}  // namespace tapewarp::cuda
