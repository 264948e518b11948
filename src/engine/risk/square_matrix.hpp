#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/time.hpp"

namespace tapewarp {

struct SavedCovariance;

struct MatrixRequest {
  std::string frame;  ///< may be empty where just one has a matrix
  bool correlations = false;
  /// In the order wanted. Without them, all that have had `min_steps` returns, in the order of their bytes.
  std::optional<std::vector<std::string>> symbols;
};

/// Covariances or correlations as users get them.
struct SquareMatrix {
  std::string frame;
  std::optional<Nanos> time;  ///< of its last step, if it has symbols
  std::vector<std::string> symbols;
  std::vector<double> values;  ///< row by row
};

/// A frame's matrix at one moment. It needs neither the plan nor the back end any more.
struct MatrixCopy {
  std::string frame;
  std::int64_t min_steps = 0;
  std::shared_ptr<const SavedCovariance> saved;
};

/// Takes a `MatrixRequest::frame`, and throws as `choose_matrix` does.
using CopyMatrix = std::function<MatrixCopy(std::string_view frame)>;

/// The place of `name` among the `frames` that have a matrix, or for an empty one of the only such frame.
/// Throws UsageError.
std::size_t choose_matrix(const std::vector<std::string_view>& frames, std::string_view name);

/// Throws UsageError for a symbol that is not in the matrix, or not yet.
SquareMatrix make_square(const MatrixCopy& copy, const MatrixRequest& request);

}  // namespace tapewarp
