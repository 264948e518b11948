#pragma once

#include "engine/risk/live_matrix.hpp"
#include "engine/risk/ordered_sum.hpp"

namespace tapewarp {

/// The covariances of a portfolio's assets over its horizon, at the latest step.
struct HoldingsView {
  std::uint32_t assets = 0;
  const double* weights = nullptr;
  const std::uint32_t* places = nullptr;
  double* scales = nullptr;  ///< undefined for an asset with too few returns
  const double* sums = nullptr;

  TAPEWARP_SHARED double covariance(std::uint32_t i, std::uint32_t j) const {
    return ops::sum_at(sums, places[i], places[j]) * (scales[i] * scales[j]);
  }
};

/// A portfolio's part of the matrix, and its volatility.
template <class Kernels>
class Holdings {
 public:
  Holdings(Kernels& kernels, const Portfolio& portfolio, const MatrixMembers& members,
           std::uint64_t min_steps)
      : kernels_(kernels), root_horizon_(std::sqrt(portfolio.horizon)), min_steps_(min_steps) {
    Memory& memory = kernels.memory();
    std::vector<std::uint32_t> places;
    places.reserve(portfolio.symbols.size());
    for (const std::string& symbol : portfolio.symbols) places.push_back(members.place_of(symbol));
    view_ = {static_cast<std::uint32_t>(places.size()), weights_.assign(memory, portfolio.weights),
             places_.assign(memory, places), scales_.reserve(memory, places.size())};
    terms_.reserve(memory, places.size() * lanes);
  }

  const HoldingsView& view() const { return view_; }

  /// Looks at the matrix as it stands, and returns whether every asset has had its returns.
  bool measure(const MatrixView& matrix) {
    view_.sums = matrix.sums;
    const HoldingsView view = view_;
    const double root_horizon = root_horizon_;
    const std::uint64_t min_steps = min_steps_;
    kernels_.for_each(
        view.assets, TAPEWARP_BODY(std::uint32_t i) {
          const std::uint32_t place = view.places[i];
          const double scale =
              ops::covariance_scale(ops::sum_at(view.sums, place, place), matrix.decayed_steps[place]);
          view.scales[i] = matrix.returns[place] < min_steps ? ops::undefined : scale * root_horizon;
        });
    // The back end is waited for only during the warm-up.
    if (!is_ready_) {
      std::vector<double> scales(view.assets);
      kernels_.memory().download(scales.data(), view.scales, scales.size() * sizeof(double));
      is_ready_ = std::ranges::all_of(scales, [](double scale) { return ops::is_defined(scale); });
    }
    return is_ready_;
  }

  void find_volatility(double* out) {
    const HoldingsView view = view_;
    double* terms = terms_.data();
    kernels_.for_each(
        view.assets * lanes, TAPEWARP_BODY(std::uint32_t index) {
          const std::uint32_t i = index / lanes;
          double sum = 0;
          for (std::uint32_t j = index % lanes; j <= i; j += lanes)
            sum = std::fma(view.covariance(i, j), (j < i ? 2 : 1) * view.weights[j], sum);
          terms[index] = sum * view.weights[i];
        });
    sum_in_place(kernels_, terms, view.assets * lanes);
    // A perfect hedge may round to below 0.
    kernels_.for_each(
        1, TAPEWARP_BODY(std::uint32_t) { *out = terms[0] < 0 ? 0 : std::sqrt(terms[0]); });
  }

 private:
  static constexpr std::uint32_t lanes = 32;

  Kernels& kernels_;
  double root_horizon_;
  std::uint64_t min_steps_;
  bool is_ready_ = false;
  Array<double> weights_;
  Array<std::uint32_t> places_;
  Array<double> scales_;
  Array<double> terms_;
  HoldingsView view_;
};

}  // namespace tapewarp
