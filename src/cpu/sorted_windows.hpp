#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/abandon.hpp"
#include "engine/frame_view.hpp"
#include "ops/look_back.hpp"

namespace tapewarp::cpu {

/// The long windows of a frame's order statistics, each kept sorted from one row to the next. They are
/// derived from the histories, so no snapshot holds them. Each has a word in its symbol's cache or state,
/// and is sorted anew if that has been cleared, as it is when a corporate action changes the history.
class SortedWindows {
 public:
  explicit SortedWindows(const Schedule& schedule);
  ~SortedWindows();

  /// Makes room for the symbols of `rows`. Then each thread may use those of its own.
  void prepare(const Rows& rows);

  /// Below this, going through the window for each row is as quick and takes no memory.
  static constexpr std::int64_t least_length(Op op) { return op == Op::quantile ? 16 : 192; }
  static constexpr bool serves(Op op) { return op == Op::quantile || op == Op::count_below; }

  /// A task or a serial step, and a slot.
  using Name = std::pair<const void*, std::size_t>;

  /// As `ops::look_back` for rows `begin` to `end` of an op that it serves, whose windows are full.
  void compute(Op op, SymbolId symbol, Name name, std::uint64_t& is_sorted, const ops::Series& a,
               const double* b, std::int64_t begin, std::int64_t end, ops::Parameters parameters,
               double* out);
  /// For a window by duration that has become short.
  void forget(SymbolId symbol, Name name);
  void forget(std::span<const SymbolId> symbols);

 private:
  struct OfSymbol;

  bool is_needed_ = false;
  std::vector<std::unique_ptr<OfSymbol>> symbols_;
};

/// The CPU's look-backs within a serial program.
struct SerialLookBack {
  SortedWindows& windows;
  Abandon abandon;

  template <Op op>
  double of(SymbolId symbol, const SerialStep& step, std::size_t slot, WindowState& state,
            const ops::Series& a, double b, ops::Parameters parameters) const {
    if constexpr (SortedWindows::serves(op)) {
      const std::int64_t n = parameters.length;
      if (n >= SortedWindows::least_length(op) && static_cast<std::int64_t>(a.steps) + 1 >= n) {
        double result = 0;
        windows.compute(op, symbol, {&step, slot}, state.derived, a, &b, 0, 1, parameters, &result);
        return result;
      }
      if (step.duration != 0) windows.forget(symbol, {&step, slot});
    } else if constexpr (op == Op::mean_deviation) {
      abandon.check();
    }
    return ops::look_back<op>(a, b, 0, parameters);
  }
};

}  // namespace tapewarp::cpu
