#pragma once

#include "engine/device.hpp"

namespace tapewarp {

/// Leaves the sum of `count` terms in the first, through a tree that depends on nothing but their count.
template <class Kernels>
void sum_in_place(Kernels& kernels, double* terms, std::uint32_t count) {
  constexpr std::uint32_t fan_in = 32;
  while (count > 1) {
    const std::uint32_t fewer = (count + fan_in - 1) / fan_in;
    kernels.for_each(
        fewer, TAPEWARP_BODY(std::uint32_t i) {
          double sum = 0;
          for (std::uint32_t term = i; term < count; term += fewer) sum += terms[term];
          terms[i] = sum;
        });
    count = fewer;
  }
}

}  // namespace tapewarp
