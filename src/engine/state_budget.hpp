#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/schedule/schedule.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {

class StateTooLarge : public Error {
 public:
  using Error::Error;
};

/// Decides how many symbols the state has room for and how far the pool may grow, and refuses what would not
/// fit before it is touched.
class StateBudget {
 public:
  /// `memory` names it in messages. Each byte of the pool counts `pool_weight` times.
  StateBudget(std::size_t bytes, std::string memory, std::size_t pool_weight = 1)
      : bytes_(bytes), memory_(std::move(memory)), pool_weight_(pool_weight) {}

  void add(const Frame& frame, const Schedule& schedule);
  /// For state that belongs to no frame.
  void add_shared(std::size_t bytes_per_symbol) { per_symbol_ += bytes_per_symbol; }
  /// At least `symbols`, with some to spare where they fit. Throws StateTooLarge.
  std::size_t room_for(std::size_t symbols);
  /// Returns `wanted` bytes, or only `least` where those do not fit. Throws StateTooLarge.
  std::size_t take_for_pool(std::size_t least, std::size_t wanted);
  bool pool_may_take(std::size_t bytes) const {
    return (pooled_ + bytes) * pool_weight_ <= bytes_ - room_ * per_symbol_;
  }
  void return_from_pool(std::size_t bytes) { pooled_ -= bytes; }

 private:
  std::size_t bytes_;
  std::string memory_;
  std::size_t pool_weight_;
  std::size_t per_symbol_ = 0;
  std::size_t room_ = 0;
  std::size_t pooled_ = 0;
  std::size_t largest_ = 0;
  std::string largest_frame_;
};

}  // namespace tapewarp
