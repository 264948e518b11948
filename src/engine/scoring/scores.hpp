#pragma once

#include <cstdint>
#include <vector>

#include "core/time.hpp"
#include "ops/number.hpp"

// What a sweep's positions earn. Each starts as zero bytes. Returns are summed over the symbols, whose count
// only the end of the input tells.
namespace tapewarp {

/// One position's sums over the symbols of one step, which are taken in the order of their bytes.
struct StepSums {
  double gross;
  double traded;
  double trades;
};

/// The sums over a stretch of steps.
struct Tally {
  double total;
  double squares;
  double peak;
  double drawdown;
  double traded;
  double trades;

  TAPEWARP_SHARED void add(const StepSums& step, double cost) {
    const double net = step.gross - cost * step.traded;
    total += net;
    squares += net * net;
    peak = total > peak ? total : peak;
    drawdown = peak - total > drawdown ? peak - total : drawdown;
    traded += step.traded;
    trades += step.trades;
  }
};

/// Keeps evenly spaced points of a series of unknown length, by dropping every other one when it is full.
struct Sampler {
  static constexpr std::uint64_t capacity = 1024;

  std::uint64_t seen;
  std::uint64_t halvings;

  TAPEWARP_SHARED std::uint64_t kept() const { return seen >> halvings; }
  TAPEWARP_SHARED bool kept_last() const { return kept() << halvings == seen; }

  template <class T>
  TAPEWARP_SHARED void add(T* points, T value) {
    ++seen;
    if (!kept_last()) return;
    points[kept() - 1] = value;
    if (kept() < capacity) return;
    for (std::uint64_t i = 0; i < capacity / 2; ++i) points[i] = points[2 * i + 1];
    ++halvings;
  }
};

struct Score {
  Tally whole;
  Tally before;
  Tally after;
  Sampler sampler;
  double equity[Sampler::capacity];
};

/// The steps at which any symbol had a row.
struct ScoredSteps {
  std::uint64_t after_split;
  Nanos first;
  Nanos last;
  Sampler sampler;
  Nanos times[Sampler::capacity];  ///< of each `Score::equity`
};

struct Scores {
  std::uint32_t symbols = 0;  ///< that took a step
  ScoredSteps steps{};
  std::vector<Score> positions;
};

}  // namespace tapewarp
