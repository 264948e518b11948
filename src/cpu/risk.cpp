#include "cpu/risk.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "cpu/device.hpp"
#include "cpu/kernels.hpp"
#include "engine/risk/risk_engine.hpp"

namespace tapewarp::cpu {
namespace {

/// In multiplications: enough to pay for waking a thread.
constexpr std::size_t least_risk_share = 200'000;

/// The returns of one group of assets in one block of scenarios.
using Moves = double[ops::group_assets][ops::block_scenarios];

void multiply_plainly(const double* factor, const float* draws, std::size_t columns, std::size_t assets,
                      Moves& moves) {
  for (std::size_t i = 0; i < assets; ++i) {
    std::ranges::fill(moves[i], 0);
    for (std::size_t k = 0; k < columns; ++k) {
      for (std::size_t j = 0; j < ops::block_scenarios; ++j) {
        moves[i][j] = std::fma(factor[k * ops::group_assets + i], double{draws[k * ops::block_scenarios + j]},
                               moves[i][j]);
      }
    }
  }
}

#ifdef __x86_64__
/// The same bits, from 4 assets by 8 scenarios at a time. Compilers do not keep these in registers unaided.
[[gnu::target("avx2,fma")]] void multiply_with_avx2(const double* factor, const float* draws,
                                                    std::size_t columns, std::size_t assets, Moves& moves) {
  for (std::size_t scenario = 0; scenario < ops::block_scenarios; scenario += 8) {
    for (std::size_t asset = 0; asset < assets; asset += 4) {
      __m256d sums[8] = {};
      for (std::size_t k = 0; k < columns; ++k) {
#pragma GCC unroll 8
        for (std::size_t i = 0; i < 8; ++i) {
          const __m128 drawn = _mm_loadu_ps(draws + k * ops::block_scenarios + scenario + i % 2 * 4);
          sums[i] = _mm256_fmadd_pd(_mm256_set1_pd(factor[k * ops::group_assets + asset + i / 2]),
                                    _mm256_cvtps_pd(drawn), sums[i]);
        }
      }
#pragma GCC unroll 8
      for (std::size_t i = 0; i < 8; ++i)
        _mm256_storeu_pd(&moves[asset + i / 2][scenario + i % 2 * 4], sums[i]);
    }
  }
}
#endif

void revalue_block(const ops::Revaluation& work, std::uint32_t group, std::uint32_t first) {
  constexpr std::uint32_t size = ops::block_scenarios;
  const std::uint32_t end = work.assets_through(group);
  const std::uint32_t assets = end - group * ops::group_assets;
  auto* multiply = multiply_plainly;
#ifdef __x86_64__
  if (chosen_kernels() != nullptr) multiply = multiply_with_avx2;
#endif
  Moves moves;
  multiply(work.factor.tile(group, 0), work.draws + work.draw_index(first, 0), end, assets, moves);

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
    device_.abandon().check();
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
