#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/packed_bytes.hpp"
#include "core/time.hpp"

namespace tapewarp {

/// A covariance matrix on the host, in the form that ops/covariance.hpp describes.
struct SavedCovariance {
  std::uint64_t key = 0;  ///< of the cadence, the returns and the half-life
  Nanos time = 0;         ///< of the last step that had a return
  std::vector<std::string> symbols;
  std::vector<std::uint64_t> returns;  ///< how many each has had
  std::vector<double> decayed_steps;
  std::vector<double> sums;
};

void put_covariance(std::string& out, const SavedCovariance& covariance);
SavedCovariance take_covariance(PackedReader& reader);

}  // namespace tapewarp
