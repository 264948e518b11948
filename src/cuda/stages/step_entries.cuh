#pragma once

#include "cuda/stages/warp_tile.cuh"
#include "engine/device.hpp"
#include "engine/task_views.hpp"

// A step's rows in the order of their groups and keys. Equal entries come in any order, which changes no
// result.
namespace tapewarp::cuda {

/// Fills up a run. It is no member of any group, and has no row.
inline constexpr std::uint32_t no_row = ~std::uint32_t{0};

template <bool grouped>
__device__ bool precedes(const CrossEntry& a, const CrossEntry& b) {
  return grouped && a.group != b.group ? a.group < b.group : a.key < b.key;
}

/// Columns of entries. Without groups, every entry is in group 0.
template <bool grouped>
struct Entries {
  std::uint64_t* keys;
  std::uint64_t* groups;
  std::uint32_t* rows;
  std::uint32_t count;
  std::uint32_t run_length;  ///< of its sorted runs, a power of two

  /// `room` has `entry_bytes(grouped)` for each.
  __device__ static Entries over(std::byte* room, std::uint32_t count, std::uint32_t run_length) {
    auto* keys = reinterpret_cast<std::uint64_t*>(room);
    return {keys, keys + count, reinterpret_cast<std::uint32_t*>(keys + (grouped ? 2 : 1) * count), count,
            run_length};
  }

  __device__ std::uint64_t group(std::uint32_t i) const { return grouped ? groups[i] : 0; }
  __device__ CrossEntry get(std::uint32_t i) const { return {group(i), keys[i], rows[i]}; }
  __device__ void set(std::uint32_t i, const CrossEntry& entry) const {
    keys[i] = entry.key, rows[i] = entry.row;
    if (grouped) groups[i] = entry.group;
  }

  /// In `runs` runs from `first` on: how many entries precede `entry`, or also equal it. The searches are
  /// interleaved, since each waits for its loads.
  template <bool or_equal, int runs>
  __device__ std::uint32_t search(const CrossEntry& entry, std::uint32_t first) const {
    const auto is_before = [&](std::uint32_t i) {
      const CrossEntry other{group(i), keys[i]};
      return or_equal ? !precedes<grouped>(entry, other) : precedes<grouped>(other, entry);
    };
    std::uint32_t places[runs];
    for (int run = 0; run < runs; ++run) places[run] = first + run * run_length;
    for (std::uint32_t gap = run_length / 2; gap > 0; gap /= 2) {
      for (std::uint32_t& place : places) place += is_before(place + gap - 1) ? gap : 0;
    }
    std::uint32_t total = 0;
    for (const std::uint32_t place : places) total += (place & (run_length - 1)) + (is_before(place) ? 1 : 0);
    return total;
  }

  /// The same for the runs in [first, end).
  template <bool or_equal = false>
  __device__ std::uint32_t count_before(const CrossEntry& entry, std::uint32_t first,
                                        std::uint32_t end) const {
    std::uint32_t total = 0;
    for (; first + 4 * run_length <= end; first += 4 * run_length) total += search<or_equal, 4>(entry, first);
    for (; first < end; first += run_length) total += search<or_equal, 1>(entry, first);
    return total;
  }

  /// Where entry `i` goes when the runs in [first, end) are merged.
  __device__ std::uint32_t merged_place(std::uint32_t i, std::uint32_t first, std::uint32_t end) const {
    const CrossEntry own = get(i);
    const std::uint32_t own_first = i & ~(run_length - 1);
    return first + count_before<true>(own, first, own_first) + (i - own_first) +
           count_before(own, own_first + run_length, end);
  }
};

constexpr std::size_t entry_bytes(bool grouped) {
  return (grouped ? 2 : 1) * sizeof(std::uint64_t) + sizeof(std::uint32_t);
}

/// A bitonic network with an entry in each thread of a block, whose size is a power of two. Warps meet in
/// the halves of `room` by turns, each of as many entries.
template <bool grouped>
__device__ CrossEntry sort_in_block(CrossEntry own, const Entries<grouped>& room) {
  unsigned half = 0;
  for (unsigned run = 2; run <= blockDim.x; run *= 2) {
    const auto exchange = [&](const CrossEntry& other, unsigned gap) {
      const bool keeps_low = ((threadIdx.x & gap) == 0) == ((threadIdx.x & run) == 0);
      if (keeps_low ? precedes<grouped>(other, own) : precedes<grouped>(own, other)) own = other;
    };
    for (unsigned gap = run / 2; gap >= 32; gap /= 2) {
      half ^= blockDim.x;
      room.set(half + threadIdx.x, own);
      __syncthreads();
      exchange(room.get(half + (threadIdx.x ^ gap)), gap);
    }
#pragma unroll
    for (unsigned gap = 16; gap > 0; gap /= 2) {
      if (gap >= run) continue;
      exchange({grouped ? __shfl_xor_sync(all_lanes, own.group, gap) : 0,
                __shfl_xor_sync(all_lanes, own.key, gap), __shfl_xor_sync(all_lanes, own.row, gap)},
               gap);
    }
  }
  __syncthreads();
  return own;
}

}  // namespace tapewarp::cuda
