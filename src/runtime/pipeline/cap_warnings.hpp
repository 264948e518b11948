#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "engine/results.hpp"

namespace tapewarp {

/// Warns once of each cap that a frame passes.
class CapWarnings {
 public:
  CapWarnings(const Plan& plan, const SymbolTable& symbols)
      : plan_(plan), symbols_(symbols), told_(plan.frames.size()) {}

  void check(const Results& results, const std::function<void(std::string_view)>& warn) {
    for (FrameId id = 0; id < results.size(); ++id) {
      const Frame& frame = plan_.frames[id];
      const auto check_cap = [&](std::uint32_t Capped::*cap, std::int64_t limit, const char* what,
                                 const char* key) {
        const std::uint32_t symbol = results[id].capped.*cap;
        if (symbol == 0 || std::exchange(told_[id].*cap, symbol) != 0) return;
        warn("frame '" + frame.name + "': " + std::string(symbols_.name(symbol - 1)) + " has more than " +
             std::to_string(limit) + what + ", so the value is undefined there. " +
             (limit < Frame::largest_cap ? "Raise the frame's " : "That is the limit of ") + key);
      };
      check_cap(&Capped::steps, frame.max_steps, " steps in a duration window", "max_steps");
      check_cap(&Capped::keys, frame.max_keys, " keys in a `per`", "max_keys");
      const std::uint32_t left_out = results[id].capped.symbols;
      if (left_out == 0 || std::exchange(told_[id].symbols, left_out) != 0) continue;
      warn("frame '" + frame.name + "': the covariance matrix is full, so " +
           std::string(symbols_.name(left_out - 1)) +
           " and later symbols are left out. Raise its max_symbols");
    }
  }

 private:
  const Plan& plan_;
  const SymbolTable& symbols_;
  std::vector<Capped> told_;
};

}  // namespace tapewarp
