#pragma once

#include "engine/rows/grouping.hpp"

namespace tapewarp {

/// Lists a time frame's rows by step, for its cross-sections.
class StepLister {
 public:
  template <class Device>
  StepRows list(Device& device, const Rows& rows, SymbolId market) {
    if (rows.steps == 1) return {.market = market};
    const auto input = sorter_.input(device, rows.count);
    device.for_each(
        rows.count, TAPEWARP_BODY(std::uint32_t row) {
          input.keys[row] = rows.step[row];
          input.values[row] = row;
        });
    const auto sorted = sorter_.sort(device, rows.count, key_bits(rows.steps));
    std::uint32_t* first = first_.reserve(device, rows.steps + 1);
    device.for_each(
        rows.steps + 1, TAPEWARP_BODY(std::uint32_t step) {
          first[step] = first_not(0, rows.count, [&](std::uint32_t i) { return sorted.keys[i] < step; });
        });
    return {sorted.values, first, market};
  }

 private:
  Sorter<std::uint32_t> sorter_;
  Array<std::uint32_t> first_;
};

}  // namespace tapewarp
