#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tapewarp {

/// Holdings, and how their scenarios are made.
struct Portfolio {
  std::string name;
  std::string file;
  /// In the order of their bytes. None has a weight of 0.
  std::vector<std::string> symbols;
  std::vector<double> weights;

  double horizon = 1;  ///< in steps
  std::uint32_t scenarios = 10'000;
  std::uint64_t seed = 0;
  double degrees = 0;  ///< of freedom of Student's t; 0 for the normal distribution
  bool is_linear = false;

  bool operator==(const Portfolio&) const = default;
};

/// A time frame's covariance matrix, and the portfolios that are measured by it.
struct RiskModel {
  double half_life = 0;  ///< in steps; 0 where the frame has no matrix
  std::int64_t min_steps = 0;
  std::int64_t max_symbols = 5000;
  std::vector<Portfolio> portfolios;

  bool operator==(const RiskModel&) const = default;
};

}  // namespace tapewarp
