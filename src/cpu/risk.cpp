#include "cpu/risk.hpp"

#include "cpu/device.hpp"
#include "engine/risk/risk_engine.hpp"

namespace tapewarp::cpu {
namespace {

/// In multiplications: enough to pay for waking a thread.
constexpr std::size_t least_risk_share = 200'000;

/// The profits of one group of assets in one block of scenarios.
void revalue_block(const ops::Revaluation& work, std::uint32_t group, std::uint32_t first) {
  constexpr std::uint32_t size = ops::block_scenarios;
  constexpr std::uint32_t side = 4;
  constexpr std::uint32_t run = 8;
  const std::uint32_t end = work.assets_through(group);
  const std::uint32_t assets = end - group * ops::group_assets;
  const double* factor = work.factor.tile(group, 0);
  const float* draws = work.draws + work.draw_index(first, 0);

  double moves[ops::group_assets][size];
  for (std::uint32_t scenario = 0; scenario < size; scenario += run) {
    for (std::uint32_t asset = 0; asset < assets; asset += side) {
      double sums[side][run] = {};
      for (std::size_t k = 0; k < end; ++k) {
#pragma GCC unroll 4
        for (std::uint32_t i = 0; i < side; ++i) {
#pragma GCC unroll 1
          for (std::size_t j = 0; j < run; ++j) {
            sums[i][j] = std::fma(factor[k * ops::group_assets + asset + i],
                                  double{draws[k * size + scenario + j]}, sums[i][j]);
          }
        }
      }
      for (std::uint32_t i = 0; i < side; ++i) std::copy_n(sums[i], run, &moves[asset + i][scenario]);
    }
  }

  double profits[size] = {};
  for (std::uint32_t asset = 0; asset < assets; ++asset) {
    if (!work.is_linear) {
      for (double& move : moves[asset]) move = ops::gain(move);
    }
    const double weight = work.weights[group * ops::group_assets + asset];
    for (std::uint32_t j = 0; j < size; ++j) profits[j] = std::fma(weight, moves[asset][j], profits[j]);
  }
  std::copy_n(profits, size, work.profits + std::size_t{group} * work.scenarios + first);
}

class RiskKernels {
 public:
  explicit RiskKernels(Device& device) : device_(device) {}

  Memory& memory() { return device_; }

  template <class Body>
  void for_each(std::uint32_t count, const Body& body) {
    device_.for_each(count, body);
  }

  template <class Body>
  void for_each_heavy(std::uint32_t count, const Body& body) {
    device_.for_each_heavy(count, body);
  }

  void sort(std::uint32_t* keys, std::uint32_t* values, std::uint32_t* sorted_keys,
            std::uint32_t* sorted_values, std::uint32_t count) {
    device_.sort(keys, values, sorted_keys, sorted_values, count, 32);
  }

  /// A row stays in cache for all the steps.
  void update(const ops::MatrixUpdate& work) {
    share_out(work.symbols, std::size_t{work.symbols} * work.steps / 2, [work](std::size_t i) {
      double* row = work.sums + ops::triangle(i);
      for (std::size_t step = 0; step < work.steps; ++step) {
        const double* returns = work.returns + step * work.symbols;
        const double decay = work.decays[step];
        const double own = returns[i];
        for (std::size_t j = 0; j <= i; ++j) row[j] = ops::add_product(row[j], decay, own, returns[j]);
      }
    });
  }

  void revalue(const ops::Revaluation& work) {
    // An `exp` costs about as much as 100 multiplications.
    const std::size_t cost = std::size_t{ops::block_scenarios} * work.assets * (work.assets / 2 + 100);
    share_out(work.scenarios / ops::block_scenarios, cost, [work](std::size_t block) {
      for (std::uint32_t group = 0; group < work.factor.groups; ++group)
        revalue_block(work, group, block * ops::block_scenarios);
    });
  }

 private:
  /// Calls `body` for each index below `count`, where a call has about that `cost`.
  template <class Body>
  void share_out(std::size_t count, std::size_t cost, const Body& body) {
    const std::size_t share = least_risk_share / (cost + 1) + 1;
    const auto run_share = [&](std::size_t index, unsigned) {
      run_tuned([&] {
        for (std::size_t i = index * share; i < std::min(count, (index + 1) * share); ++i) body(i);
      });
    };
    device_.pool().run((count + share - 1) / share, std::cref(run_share));
  }

  Device& device_;
};

}  // namespace

std::unique_ptr<FrameRisk> make_frame_risk(Device& device, const Plan& plan, FrameId id,
                                           const SymbolTable& symbols) {
  return std::make_unique<RiskEngine<RiskKernels>>(device, plan, id, symbols);
}

}  // namespace tapewarp::cpu
