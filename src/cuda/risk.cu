#include "cuda/risk.hpp"
#include "cuda/sort_and_scan.cuh"
#include "cuda/stream.cuh"
#include "engine/risk/risk_engine.hpp"

namespace tapewarp::cuda {
namespace {

constexpr unsigned update_rows = 8;
constexpr unsigned update_columns = 256;
constexpr unsigned thread_scenarios = ops::block_scenarios / 32;
/// Warps that take neighbouring groups of the same scenarios, and so share their draws in the cache.
constexpr unsigned revalue_warps = 4;

template <class Body>
__global__ void risk_loop_kernel(std::uint32_t count, Body body) {
  const std::uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

/// Memory sets the pace, so a thread has several rows of its column in flight.
__global__ void __launch_bounds__(update_columns) update_kernel(ops::MatrixUpdate work) {
  const std::uint32_t j = blockIdx.x * update_columns + threadIdx.x;
  const std::uint32_t first = blockIdx.y * update_rows;
  if (j >= min(first + update_rows, work.symbols)) return;
  const auto exists = [&](std::uint32_t i) { return j <= i && i < work.symbols; };
  double sums[update_rows];
#pragma unroll
  for (unsigned k = 0; k < update_rows; ++k)
    sums[k] = exists(first + k) ? work.sums[ops::triangle(first + k) + j] : 0;
  for (std::uint32_t step = 0; step < work.steps; ++step) {
    const double* returns = work.returns + step * work.symbols;
#pragma unroll
    for (unsigned k = 0; k < update_rows; ++k)
      sums[k] =
          ops::add_product(sums[k], work.decays[step], returns[min(first + k, work.symbols - 1)], returns[j]);
  }
#pragma unroll
  for (unsigned k = 0; k < update_rows; ++k) {
    if (exists(first + k)) work.sums[ops::triangle(first + k) + j] = sums[k];
  }
}

/// A warp takes a group of assets in a block of scenarios, whose returns are never written out.
__global__ void __launch_bounds__(32 * revalue_warps) revalue_kernel(ops::Revaluation work) {
  const std::uint32_t blocks_across = blocks_for(work.factor.groups, revalue_warps);
  const std::uint32_t group = blockIdx.x % blocks_across * revalue_warps + threadIdx.x / 32;
  const std::uint32_t first =
      blockIdx.x / blocks_across * ops::block_scenarios + threadIdx.x % 32 * thread_scenarios;
  if (group >= work.factor.groups) return;
  const std::uint32_t end = work.assets_through(group);
  const auto* factor = reinterpret_cast<const double2*>(work.factor.tile(group, 0));
  const auto* draws = reinterpret_cast<const float4*>(work.draws + work.draw_index(first, 0));

  double moves[ops::group_assets][thread_scenarios] = {};
  __shared__ double2 tiles[revalue_warps][ops::tile_entries / 2];
  double2* tile = tiles[threadIdx.x / 32];
  for (std::uint32_t done = 0; done < end; done += ops::group_assets) {
    // A whole tile at a time, with no branch. Past the last asset the factor is 0, so any draw will do.
    float4 fours[ops::group_assets];
#pragma unroll
    for (unsigned k = 0; k < ops::group_assets; ++k) fours[k] = __ldg(draws + min(done + k, end - 1) * 32);
    __syncwarp();
#pragma unroll
    for (unsigned i = 0; i < ops::tile_entries / 2; i += 32)
      tile[i + threadIdx.x % 32] = __ldg(factor + done * ops::group_assets / 2 + i + threadIdx.x % 32);
    __syncwarp();
#pragma unroll
    for (unsigned k = 0; k < ops::group_assets; ++k) {
      const double drawn[thread_scenarios] = {fours[k].x, fours[k].y, fours[k].z, fours[k].w};
#pragma unroll
      for (unsigned i = 0; i < ops::group_assets; i += 2) {
        const double2 two = tile[(k * ops::group_assets + i) / 2];
#pragma unroll
        for (unsigned j = 0; j < thread_scenarios; ++j) {
          moves[i][j] = fma(two.x, drawn[j], moves[i][j]);
          moves[i + 1][j] = fma(two.y, drawn[j], moves[i + 1][j]);
        }
      }
    }
  }

  // A copy outside the registers lets one `exp` for each scenario serve all assets, side by side.
  double kept[ops::group_assets][thread_scenarios];
#pragma unroll
  for (unsigned i = 0; i < ops::group_assets * thread_scenarios; ++i)
    kept[i / thread_scenarios][i % thread_scenarios] = moves[i / thread_scenarios][i % thread_scenarios];
  double profits[thread_scenarios] = {};
#pragma unroll 1
  for (std::uint32_t asset = group * ops::group_assets; asset < end; ++asset) {
#pragma unroll
    for (unsigned j = 0; j < thread_scenarios; ++j) {
      const double move = kept[asset % ops::group_assets][j];
      profits[j] = fma(work.weights[asset], work.is_linear ? move : ops::gain(move), profits[j]);
    }
  }
#pragma unroll
  for (unsigned j = 0; j < thread_scenarios; ++j)
    work.profits[std::size_t{group} * work.scenarios + first + j] = profits[j];
}

}  // namespace

class RiskKernels {
 public:
  explicit RiskKernels(Allocator& card) : card_(card) {}

  Memory& memory() { return card_; }

  template <class Body>
  void for_each(std::uint32_t count, const Body& body) {
    constexpr unsigned threads = 128;
    if (count > 0)
      launch(risk_loop_kernel<Body>, {blocks_for(count, threads), threads, card_.stream()}, count, body);
  }

  template <class Body>
  void for_each_heavy(std::uint32_t count, const Body& body) {
    for_each(count, body);
  }

  void sort(std::uint32_t* keys, std::uint32_t* values, std::uint32_t* sorted_keys,
            std::uint32_t* sorted_values, std::uint32_t count) {
    cub_sort(card_, sort_scratch_, keys, values, sorted_keys, sorted_values, count, 32);
  }

  void update(const ops::MatrixUpdate& work) {
    const dim3 blocks(blocks_for(work.symbols, update_columns), blocks_for(work.symbols, update_rows));
    launch(update_kernel, {blocks, update_columns, card_.stream()}, work);
  }

  void revalue(const ops::Revaluation& work) {
    const std::uint32_t blocks =
        blocks_for(work.factor.groups, revalue_warps) * (work.scenarios / ops::block_scenarios);
    launch(revalue_kernel, {blocks, 32 * revalue_warps, card_.stream()}, work);
  }

 private:
  Allocator& card_;
  Array<std::byte> sort_scratch_;
};

std::unique_ptr<FrameRisk> make_frame_risk(Allocator& card, const Plan& plan, FrameId id,
                                           const SymbolTable& symbols) {
  return std::make_unique<RiskEngine<RiskKernels>>(card, plan, id, symbols);
}

}  // namespace tapewarp::cuda
