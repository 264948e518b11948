#pragma once

#include <cstddef>

#include "ops/number.hpp"

// A covariance matrix is kept as decayed sums of the products of returns, in a lower triangle, row by row. A
// missing return is 0, so each step adds a positive semi-definite matrix. Each symbol has the decayed count
// of the steps since it joined, and an entry is divided by the roots of its two counts, which keeps it so.
namespace tapewarp::ops {

/// A larger return counts as missing, since its square would stay in the matrix as infinity.
inline constexpr double largest_return = 1e100;
/// A smaller sum becomes 0, before it is subnormal and slow.
inline constexpr double smallest_sum = 1e-290;
/// A symbol with a smaller sum of squares does not move. Its other sums may have been cut by then.
inline constexpr double least_movement = 1e-200;

TAPEWARP_SHARED std::size_t triangle(std::size_t rows) {
  return rows * (rows + 1) / 2;
}

TAPEWARP_SHARED double sum_at(const double* sums, std::uint32_t i, std::uint32_t j) {
  return i < j ? sums[triangle(j) + i] : sums[triangle(i) + j];
}

TAPEWARP_SHARED bool is_return(double x) {
  return std::fabs(x) <= largest_return;
}

TAPEWARP_SHARED double add_product(double sum, double decay, double a, double b) {
  const double next = std::fma(a, b, decay * sum);
  return std::fabs(next) < smallest_sum ? 0 : next;
}

/// What a symbol's row and column of sums are multiplied by, to be covariances.
TAPEWARP_SHARED double covariance_scale(double sum_of_squares, double decayed_steps) {
  return sum_of_squares < least_movement ? 0 : 1 / std::sqrt(decayed_steps);
}

/// Some steps, to be added in order.
struct MatrixUpdate {
  double* sums;
  std::uint32_t symbols;
  std::uint32_t steps;
  const double* returns;  ///< by step and then by symbol
  const double* decays;   ///< by step
};

}  // namespace tapewarp::ops
