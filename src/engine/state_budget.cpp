#include "engine/state_budget.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/risk/frame_risk.hpp"

namespace tapewarp {
namespace {

double gib(double bytes) {
  return bytes / (1 << 30);
}

}  // namespace

void StateBudget::add(const Frame& frame, const Schedule& schedule) {
  const std::size_t for_risk = risk_bytes(frame);
  if (for_risk > bytes_) {
    throw StateTooLarge(fmt::format(
        "the state would not fit in memory: the covariance matrix and scenarios of frame '{}' need {:.2f} "
        "GiB, and {} has {:.2f} GiB for them; lower max_symbols or scenarios",
        frame.name, gib(static_cast<double>(for_risk)), memory_, gib(static_cast<double>(bytes_))));
  }
  bytes_ -= for_risk;
  // However small the batch, a step may have a row for each symbol, and a sweep's rows are wide.
  const std::size_t row_bytes = frame.scoring ? 2 * sizeof(double) * schedule.columns : 0;
  const std::size_t bytes = schedule.state_bytes + schedule.cache_bytes + row_bytes;
  per_symbol_ += bytes;
  if (bytes > largest_ && !frame.name.empty()) {
    largest_ = bytes;
    largest_frame_ = frame.name;
  }
}

std::size_t StateBudget::room_for(std::size_t symbols) {
  const std::size_t left = bytes_ - pooled_ * pool_weight_;
  const std::size_t most = left / std::max<std::size_t>(per_symbol_, 1);
  if (symbols <= most) return room_ = std::min(most, symbols + symbols / 4);
  throw StateTooLarge(fmt::format(
      "the state would not fit in memory: {} symbols at {} bytes each need {:.2f} GiB, and {} has {:.2f} GiB "
      "for it; frame '{}' takes the most, so shorten its windows or choose fewer symbols",
      symbols, per_symbol_, gib(static_cast<double>(symbols) * static_cast<double>(per_symbol_)), memory_,
      gib(static_cast<double>(left)), largest_frame_));
}

std::size_t StateBudget::take_for_pool(std::size_t least, std::size_t wanted) {
  if (!pool_may_take(least)) {
    const std::size_t for_pool = (bytes_ - room_ * per_symbol_) / pool_weight_;
    throw StateTooLarge(fmt::format(
        "the state would not fit in memory: windows by duration and the keys of `per` need more than the "
        "{:.2f} GiB that {} has for them; shorten the windows, or set max_steps or max_keys",
        gib(static_cast<double>(for_pool)), memory_));
  }
  const std::size_t taken = pool_may_take(wanted) ? wanted : least;
  pooled_ += taken;
  return taken;
}

}  // namespace tapewarp
