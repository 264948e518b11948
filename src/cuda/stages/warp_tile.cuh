#pragma once

#include <cstdint>

namespace tapewarp::cuda {

inline constexpr unsigned all_lanes = ~0U;

/// Shared memory in which each lane of a warp gathers a few consecutive rows of a column of its own. Written
/// from the lanes, every value would be a memory transaction; from here, sixteen make one.
struct WarpTile {
  static constexpr int rows = 16;
  // The odd stride keeps both a lane's rows and a row's lanes in different banks.
  static constexpr int lane_stride = rows + 1;

  /// Where a lane's rows go, and how many it has in all.
  struct alignas(16) Target {
    double* column;
    int count;
  };

  double values[32 * lane_stride];

  __device__ double* of_lane() { return values + threadIdx.x % 32 * lane_stride; }

  /// All lanes call it, to write rows from `first` on.
  __device__ void write(const Target* targets, int first) const {
    const int row = threadIdx.x % rows;
    __syncwarp();
#pragma unroll
    for (int pair = 0; pair < 32; pair += 32 / rows) {
      const int lane = pair + threadIdx.x % 32 / rows;
      const Target target = targets[lane];
      // After an `if`, the loads would wait for its condition, and so for each other.
      // Shared memory leaves little of the cache, and results would push the inputs out.
      asm volatile(
          "{ .reg .pred p; setp.lt.s32 p, %0, %1; @p st.global.L1::no_allocate.f64 [%2], %3; }" ::"r"(first +
                                                                                                      row),
          "r"(target.count), "l"(target.column + first + row), "d"(values[lane * lane_stride + row]));
    }
    __syncwarp();
  }
};

__device__ inline int warp_max(int value) {
  for (int half = 16; half > 0; half /= 2) value = max(value, __shfl_xor_sync(all_lanes, value, half));
  return value;
}

}  // namespace tapewarp::cuda
