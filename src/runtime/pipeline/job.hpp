#pragma once

#include <optional>

namespace tapewarp {

/// What is known of a run besides its formulas, for choosing a back end. It changes no result.
struct Job {
  std::optional<double> ticks;    ///< without a count it is taken to be long
  std::optional<double> symbols;  ///< without a count, thousands
  bool gives_values = false;      ///< whether every row's values go to the host, and not just the signals
  bool is_live = false;
};

}  // namespace tapewarp
