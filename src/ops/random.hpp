#pragma once

#include <array>

#include "ops/trigonometry.hpp"

// Random numbers that are a function of a seed and a counter, so that any thread can make any of them.
namespace tapewarp::ops {

using RandomWords = std::array<std::uint64_t, 4>;

/// Philox4x64-10, of Salmon, Moraes, Dror and Shaw (2011), with the key (`seed`, 0).
TAPEWARP_SHARED RandomWords philox(std::uint64_t seed, RandomWords words) {
  for (std::uint64_t round = 0; round < 10; ++round) {
    const __uint128_t first = __uint128_t{0xd2e7470ee14c6c93} * words[0];
    const __uint128_t other = __uint128_t{0xca5a826395121157} * words[2];
    words = {static_cast<std::uint64_t>(other >> 64) ^ words[1] ^ (seed + round * 0x9e3779b97f4a7c15),
             static_cast<std::uint64_t>(other),
             static_cast<std::uint64_t>(first >> 64) ^ words[3] ^ (round * 0xbb67ae8584caa73b),
             static_cast<std::uint64_t>(first)};
  }
  return words;
}

/// Strictly between 0 and 1.
TAPEWARP_SHARED double uniform(std::uint64_t word) {
  return (static_cast<double>(word >> 12) + 0.5) * 0x1p-52;
}

/// Two independent standard normals, by Box and Muller's method.
TAPEWARP_SHARED std::array<double, 2> normal_pair(std::uint64_t for_radius, std::uint64_t for_angle) {
  const double radius = std::sqrt(-2 * log(uniform(for_radius)));
  const double angle = 4 * half_pi_high * uniform(for_angle);
  return {radius * turned_sine(angle, 1), radius * turned_sine(angle, 0)};
}

/// By Marsaglia and Tsang's method, for more than 2 `degrees`. `words(attempt)` gives fresh ones.
template <class Words>
TAPEWARP_SHARED double chi_square(double degrees, const Words& words) {
  const double shape = degrees / 2 - 1.0 / 3;
  for (std::uint64_t attempt = 0;; ++attempt) {
    const RandomWords drawn = words(attempt);
    const double normal = normal_pair(drawn[0], drawn[1])[0];
    const double root = 1 + normal / std::sqrt(9 * shape);
    const double cube = root * root * root;
    if (cube > 0 && log(uniform(drawn[2])) < normal * normal / 2 + shape * (1 - cube + log(cube)))
      return 2 * shape * cube;
  }
}

}  // namespace tapewarp::ops
