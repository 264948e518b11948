#pragma once

#include <span>
#include <vector>

#include "cpu/chunk.hpp"

namespace tapewarp::cpu {

/// Gives a chunk of rows of a sweep's position, which it computes in cache if that has `Schedule::own_maps`.
class PositionColumns {
 public:
  static constexpr std::uint32_t most_rows = 512;

  /// `schedule` and `own_maps`, which are by position, outlive this. It holds `places` results at once.
  PositionColumns(const Schedule& schedule, std::span<const std::vector<MapRun>> own_maps,
                  const Kernels* kernels, std::size_t places);

  /// The rows from `begin` on. They last until `place` is used again.
  const double* rows_of(std::uint32_t position, const FrameView& view, std::uint32_t begin,
                        std::uint32_t count, std::size_t place);

 private:
  const Schedule& schedule_;
  std::span<const std::vector<MapRun>> own_maps_;
  std::vector<double> memory_;
  double* results_ = nullptr;
  Chunk chunk_;
};

}  // namespace tapewarp::cpu
