#pragma once

#include "engine/risk/holdings.hpp"
#include "ops/cross.hpp"
#include "ops/random.hpp"
#include "ops/scenarios.hpp"

namespace tapewarp {

/// A portfolio's scenarios. Every step uses the same draws, so a result moves only as the matrix does.
template <class Kernels>
class Simulation {
 public:
  Simulation(Kernels& kernels, const Portfolio& portfolio)
      : kernels_(kernels), scenarios_(portfolio.scenarios) {
    const auto assets = static_cast<std::uint32_t>(portfolio.symbols.size());
    Memory& memory = kernels.memory();
    const std::uint32_t groups = (assets + ops::group_assets - 1) / ops::group_assets;
    const std::size_t padded =
        (scenarios_ + ops::block_scenarios - 1) / ops::block_scenarios * ops::block_scenarios;
    work_ = {{factor_.reserve_exactly(memory, ops::triangle(groups) * ops::tile_entries), groups},
             assets,
             static_cast<std::uint32_t>(padded),
             portfolio.is_linear,
             draws_.reserve_exactly(memory, padded * assets),
             nullptr,
             profits_.reserve_exactly(memory, padded * groups)};
    terms_.reserve_exactly(memory, scenarios_);
    sorting_.reserve_exactly(memory, std::size_t{4} * scenarios_);
    draw(portfolio.seed, portfolio.degrees);
  }

  /// Revalues the portfolio in every scenario.
  void run(const HoldingsView& holdings) {
    load_factor(holdings);
    factorise();
    work_.weights = holdings.weights;
    kernels_.revalue(work_);
    sort_profits();
  }

  /// The least of the worst losses, or their mean. The worst are the share 1 - `level` of all.
  void find_tail(bool is_mean, double level, double* out) {
    // Neither 0.99 nor its distance from 1 is exact.
    const auto count = static_cast<std::uint32_t>(std::ceil((1 - level) * scenarios_ - 1e-6));
    const std::uint32_t first = is_mean ? 0 : count - 1;
    const std::uint32_t last = scenarios_ - 1;
    const std::uint32_t* order = sorting_.data() + scenarios_;
    const double* profits = work_.profits;
    double* terms = terms_.data();
    kernels_.for_each(
        count - first, TAPEWARP_BODY(std::uint32_t i) { terms[i] = -profits[order[first + i]]; });
    sum_in_place(kernels_, terms, count - first);
    // A scenario that overflowed is sorted last, though it may be the worst.
    kernels_.for_each(
        1, TAPEWARP_BODY(std::uint32_t) {
          *out = ops::is_defined(profits[order[last]]) ? terms[0] / (count - first) : ops::undefined;
        });
  }

  // The rest is public only because nvcc asks that of a function with a device lambda.

  /// Student's t scales all draws of a scenario alike, and keeps their variance at 1.
  void draw(std::uint64_t seed, double degrees) {
    const ops::Revaluation work = work_;
    float* draws = draws_.data();
    kernels_.for_each_heavy(
        work.scenarios, TAPEWARP_BODY(std::uint32_t scenario) {
          const auto words = [&](std::uint64_t attempt) {
            return ops::philox(seed, {attempt, scenario, 1, 0});
          };
          const double scale = degrees == 0 ? 1 : std::sqrt((degrees - 2) / ops::chi_square(degrees, words));
          for (std::uint32_t first = 0; first < work.assets; first += 4) {
            const ops::RandomWords drawn = ops::philox(seed, {first / 4, scenario, 0, 0});
            const auto low = ops::normal_pair(drawn[0], drawn[1]);
            const auto high = ops::normal_pair(drawn[2], drawn[3]);
            const double normals[] = {low[0], low[1], high[0], high[1]};
            for (std::uint32_t i = 0; i < 4 && first + i < work.assets; ++i)
              draws[work.draw_index(scenario, first + i)] = static_cast<float>(scale * normals[i]);
          }
        });
  }

  void load_factor(const HoldingsView& holdings) {
    const ops::Factor factor = work_.factor;
    const std::uint32_t side = factor.groups * ops::group_assets;
    kernels_.for_each(
        side * side, TAPEWARP_BODY(std::uint32_t index) {
          const std::uint32_t i = index / side;
          const std::uint32_t j = index % side;
          constexpr std::uint32_t size = ops::group_assets;
          if (j / size > i / size) return;
          const double entry = j <= i && i < holdings.assets ? holdings.covariance(i, j) : 0;
          factor.tile(i / size, j / size)[j % size * size + i % size] =
              i == j ? entry * (1 + ops::ridge) : entry;
        });
  }

  /// Cholesky's method, a column of tiles at a time.
  void factorise() {
    const ops::Factor factor = work_.factor;
    constexpr std::uint32_t size = ops::group_assets;
    for (std::uint32_t done = 0; done < factor.groups; ++done) {
      double* diagonal = factor.tile(done, done);
      kernels_.for_each(
          1, TAPEWARP_BODY(std::uint32_t) { ops::factorise_tile(diagonal); });
      const std::uint32_t next = done + 1;
      const std::uint32_t below = factor.groups - next;
      kernels_.for_each(
          below * size, TAPEWARP_BODY(std::uint32_t i) {
            ops::solve_row(factor.tile(next + i / size, done) + i % size, diagonal);
          });
      kernels_.for_each(
          below * below * size, TAPEWARP_BODY(std::uint32_t i) {
            const std::uint32_t row = next + i / size / below;
            const std::uint32_t column = next + i / size % below;
            if (column > row) return;
            ops::reduce_column(factor.tile(row, column), i % size, factor.tile(row, done),
                               factor.tile(column, done));
          });
    }
  }

  /// Leaves each scenario's profit in the first group's place, and their rising order in `sorting_`.
  void sort_profits() {
    const ops::Revaluation work = work_;
    const std::uint32_t count = scenarios_;
    std::uint32_t* keys = sorting_.data();
    std::uint32_t* order = keys + count;
    std::uint32_t* other_keys = order + count;
    std::uint32_t* other_order = other_keys + count;
    kernels_.for_each(
        count, TAPEWARP_BODY(std::uint32_t scenario) {
          double profit = 0;
          for (std::size_t group = 0; group < work.factor.groups; ++group)
            profit += work.profits[group * work.scenarios + scenario];
          work.profits[scenario] = profit;
          keys[scenario] = static_cast<std::uint32_t>(ops::order_key(profit));
          order[scenario] = scenario;
        });
    // A stable sort by the low half of each key, and then by the high half.
    kernels_.sort(keys, order, other_keys, other_order, count);
    kernels_.for_each(
        count, TAPEWARP_BODY(std::uint32_t i) {
          other_keys[i] = static_cast<std::uint32_t>(ops::order_key(work.profits[other_order[i]]) >> 32);
        });
    kernels_.sort(other_keys, other_order, keys, order, count);
  }

 private:
  Kernels& kernels_;
  std::uint32_t scenarios_;
  Array<double> factor_;
  Array<float> draws_;
  Array<double> profits_;
  Array<double> terms_;
  Array<std::uint32_t> sorting_;
  ops::Revaluation work_{};
};

}  // namespace tapewarp
