#pragma once

// Takes a block of rows through the steps of a `MapRun`. It builds on `divide`, `square_root` and
// `is_any_tiny` of a block.
#include "cpu/vectors/tile.hpp"

namespace tapewarp::cpu {
namespace {

static_assert(max_block_rows % block_rows == 0);

/// The sum is within 2^-50 of a last place of the quotient, and with so short a divisor no quotient comes
/// within 2^-33 of halfway between two numbers.
inline void divide_short(Block& x, Vector b, Vector reciprocal) {
  if (is_any_tiny(x)) [[unlikely]]
    return each_vector([&](int i) { x.at[i] /= b; });
  each_vector([&](int i) {
    const Vector estimate = x.at[i] * reciprocal;
    x.at[i] = fma(fma(-estimate, b, x.at[i]), reciprocal, estimate);
  });
}

/// The last block of a chunk is not `whole`. Past `count`, it computes on what other chunks left.
template <bool whole>
void run_block(std::span<const BlockStep> steps, double* const* columns, std::size_t row, int count) {
  using Code = BlockStep::Code;
  const auto rows_in = [&](int i) { return std::clamp(count - i * lanes, 0, lanes); };
  Block held{};
  double padded[block_rows];
  for (const BlockStep& step : steps) {
    const auto column = [&](BlockStep::Place place) {
      const double* from = columns[place.column] + row;
      if (!whole && place.is_kept) {
        each_vector([&](int i) { store(padded + i * lanes, load_first(from + i * lanes, rows_in(i))); });
        from = padded;
      }
      return [from](int i) { return load(from + i * lanes); };
    };
    const auto constant = [&] { return [x = all(step.constant)](int) { return x; }; };
    const auto own = [&](int i) { return held.at[i]; };
    const auto take = [&](auto x) { each_vector([&](int i) { held.at[i] = x(i); }); };
    const auto add = [&](auto x) { take([&](int i) { return held.at[i] + x(i); }); };
    const auto subtract = [&](auto x, auto y) { take([&](int i) { return x(i) - y(i); }); };
    const auto multiply = [&](auto x) { take([&](int i) { return held.at[i] * x(i); }); };
    if (step.from.column != no_column) take(column(step.from));
    // clang-format off
    switch (step.code) {
      case Code::add: add(column(step.operand)); break;
      case Code::subtract: subtract(own, column(step.operand)); break;
      case Code::subtract_from: subtract(column(step.operand), own); break;
      case Code::multiply: multiply(column(step.operand)); break;
      case Code::divide: divide(own, column(step.operand), held); break;
      case Code::divide_into: divide(column(step.operand), own, held); break;
      case Code::load_constant: take(constant()); break;
      case Code::add_constant: add(constant()); break;
      case Code::subtract_constant: subtract(own, constant()); break;
      case Code::subtract_from_constant: subtract(constant(), own); break;
      case Code::multiply_constant: multiply(constant()); break;
      case Code::divide_constant: divide(own, constant(), held); break;
      case Code::divide_into_constant: divide(constant(), own, held); break;
      case Code::divide_short: divide_short(held, all(step.constant), all(step.reciprocal)); break;
      case Code::square_root: square_root(held); break;
      case Code::abs: take([&](int i) { return abs(held.at[i]); }); break;
      default: __builtin_unreachable();
    }
    // clang-format on
    if (step.to.column == no_column) continue;
    double* to = columns[step.to.column] + row;
    if (whole || !step.to.is_kept) {
      each_vector([&](int i) { store(to + i * lanes, held.at[i]); });
    } else {
      each_vector([&](int i) { store_between(to + i * lanes, held.at[i], 0, rows_in(i)); });
    }
  }
}

[[gnu::flatten]] inline void run_arithmetic(std::span<const BlockStep> steps, const Chunk& chunk) {
  std::size_t row = 0;
  for (; row + block_rows <= chunk.count; row += block_rows)
    run_block<true>(steps, chunk.columns.data(), row, block_rows);
  if (row < chunk.count)
    run_block<false>(steps, chunk.columns.data(), row, static_cast<int>(chunk.count - row));
}

}  // namespace
}  // namespace tapewarp::cpu
