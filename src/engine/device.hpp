#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <optional>

#include "ops/number.hpp"

// The engine is written once, over a Device that is a Memory and has these members:
//
//   for_each(count, body)          calls body(i) for each i below count, in any order and at once
//   for_each_heavy(count, body)    the same, where a call is long
//   for_each_cell(rows, columns, body)  calls body(row, column)
//   side_by_side(loops)            calls loops(), none of whose loops touches what another writes
//   exclusive_sum(numbers, count)  in place
//   prefix_sum_rows(room, count, rows_of, take)
//                                  item i has rows_of(i) rows, a long call, and is told where they begin by
//                                  take(i, offset, rows). take(count, totals, 0) follows, and room[count]
//                                  keeps the totals.
//   sort(keys, values, sorted_keys, sorted_values, count, bits)
//                                  stable, by keys below 2^bits; it may spoil its inputs
//   group_quickly(batch, events, group)  where it has a better way than to sort
//   sum_bar_tiles(...)             on a card: see rows/bar_tiles.hpp
//   read(pointer, on_host = {})    returns a value of 4 or 8 bytes, for which it may have to wait
//   wait()                         until the host may read what was written to Place::host
//   mark(), wait_for(mark)         the same, for the work before the mark only. Among loops that run side by
//                                  side, a mark or a read may only come first.
//   start(mark)                    sets that work going, without waiting for it
//   use(pool), resizer()           the `Resizer` through which bodies ask the engine's pool for blocks
//   finish_resizes()               returns whether any had to wait, and so the body has to run again
//   Program                        made from a Schedule; run(device, first_stage, end_stage, view), and
//                                  run_across(device, stage, view, step_rows) for a stage's cross-sections.
//                                  Where it writes_values(rows), it fills the view's host_results.
//
// A body captures by value, and only pointers and plain views.
#ifdef __CUDACC__
#define TAPEWARP_BODY [=] __device__
#else
#define TAPEWARP_BODY [=]
#endif

namespace tapewarp {

/// How many rows the items before one have, and how many of those items have any.
struct alignas(8) RowOffset {
  std::uint32_t row;
  std::uint32_t segment;

  bool operator==(const RowOffset&) const = default;
};

/// Counts on the host what the device is about to, where the host can know it.
template <class T>
using HostCount = std::function<std::optional<T>()>;

/// The bits that tell `count` keys apart.
inline int key_bits(std::uint32_t count) {
  return count > 1 ? static_cast<int>(std::bit_width(count - 1)) : 1;
}

/// The first index in [begin, end) at which `precedes` is false.
template <class Precedes>
TAPEWARP_SHARED std::uint32_t first_not(std::uint32_t begin, std::uint32_t end, const Precedes& precedes) {
  while (begin < end) {
    const std::uint32_t middle = begin + (end - begin) / 2;
    if (precedes(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

/// Fills `offsets[0..count]` with the running total of `size(i)`.
template <class Device, class Size>
void sum_offsets(Device& device, std::uint32_t* offsets, std::uint32_t count, Size size) {
  device.for_each(
      count + 1, TAPEWARP_BODY(std::uint32_t i) { offsets[i] = i < count ? size(i) : 0; });
  device.exclusive_sum(offsets, count + 1);
}

}  // namespace tapewarp
