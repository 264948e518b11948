#pragma once

#include "ops/covariance.hpp"
#include "ops/elementary.hpp"

#ifdef __CUDA_ARCH__
#define TAPEWARP_UNROLL _Pragma("unroll")
#else
#define TAPEWARP_UNROLL
#endif

// A Cholesky factor, and the profits of the scenarios that are drawn from it. Every sum takes its terms in
// the order of the assets, however the work is shared out.
namespace tapewarp::ops {

/// Assets are taken in groups, and the last is filled up with assets that do not move.
inline constexpr std::uint32_t group_assets = 16;
inline constexpr std::uint32_t tile_entries = group_assets * group_assets;
/// The draws of this many scenarios lie together, asset by asset.
inline constexpr std::uint32_t block_scenarios = 128;

/// Each variance is raised by this share before it is factorised. That is well above the rounding in a
/// singular matrix, which so needs no pivoting, and its factor does not jump from one step to the next.
inline constexpr double ridge = 1e-10;

/// A lower triangle of square tiles, row by row. Each holds its columns one after another.
struct Factor {
  double* entries;
  std::uint32_t groups;

  TAPEWARP_SHARED double* tile(std::uint32_t row, std::uint32_t column) const {
    return entries + (triangle(row) + column) * tile_entries;
  }
};

/// Replaces the lower half of a tile of the diagonal by its factor, and the rest by 0. An asset that does not
/// move gets a column of 0.
TAPEWARP_SHARED void factorise_tile(double* tile) {
  double columns[group_assets][group_assets];
  TAPEWARP_UNROLL
  for (std::uint32_t j = 0; j < group_assets; ++j) {
    double* column = columns[j];
    TAPEWARP_UNROLL
    for (std::uint32_t i = j; i < group_assets; ++i) {
      column[i] = tile[j * group_assets + i];
      TAPEWARP_UNROLL
      for (std::uint32_t k = 0; k < j; ++k) column[i] = std::fma(-columns[k][i], columns[k][j], column[i]);
    }
    const double scale = column[j] > 0 ? 1 / std::sqrt(column[j]) : 0;
    TAPEWARP_UNROLL
    for (std::uint32_t i = 0; i < group_assets; ++i)
      tile[j * group_assets + i] = column[i] = i < j ? 0 : column[i] * scale;
  }
}

/// Finishes a row, whose entries are `group_assets` apart, by the finished tile of the `diagonal` above it.
TAPEWARP_SHARED void solve_row(double* row, const double* diagonal) {
  double values[group_assets];
  TAPEWARP_UNROLL
  for (std::uint32_t j = 0; j < group_assets; ++j) {
    double rest = row[j * group_assets];
    TAPEWARP_UNROLL
    for (std::uint32_t k = 0; k < j; ++k) rest = std::fma(-values[k], diagonal[k * group_assets + j], rest);
    const double pivot = diagonal[j * group_assets + j];
    values[j] = pivot > 0 ? rest / pivot : 0;
  }
  TAPEWARP_UNROLL
  for (std::uint32_t j = 0; j < group_assets; ++j) row[j * group_assets] = values[j];
}

/// Takes from column `j` of `tile` what the finished tiles `left`, of its rows, and `above`, of its columns,
/// explain.
TAPEWARP_SHARED void reduce_column(double* tile, std::uint32_t j, const double* left, const double* above) {
  double values[group_assets];
  for (std::uint32_t i = 0; i < group_assets; ++i) values[i] = tile[j * group_assets + i];
  for (std::uint32_t k = 0; k < group_assets; ++k) {
    for (std::uint32_t i = 0; i < group_assets; ++i)
      values[i] = std::fma(-left[k * group_assets + i], above[k * group_assets + j], values[i]);
  }
  for (std::uint32_t i = 0; i < group_assets; ++i) tile[j * group_assets + i] = values[i];
}

struct Revaluation {
  Factor factor;
  std::uint32_t assets;
  std::uint32_t scenarios;  ///< whole blocks
  bool is_linear;
  const float* draws;
  const double* weights;
  double* profits;  ///< by group and then by scenario

  TAPEWARP_SHARED std::size_t draw_index(std::uint32_t scenario, std::uint32_t asset) const {
    return (std::size_t{scenario} / block_scenarios * assets + asset) * block_scenarios +
           scenario % block_scenarios;
  }
  /// The assets up to the end of `group`, whose draws move it.
  TAPEWARP_SHARED std::uint32_t assets_through(std::uint32_t group) const {
    return (group + 1) * group_assets < assets ? (group + 1) * group_assets : assets;
  }
};

/// What a unit of an asset gains by its logarithmic return.
TAPEWARP_SHARED double gain(double log_return) {
  return wide_exp({log_return, 0}) - 1;
}

}  // namespace tapewarp::ops
