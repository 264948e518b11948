#include "engine/risk/square_matrix.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/limits.hpp"
#include "core/spelling.hpp"
#include "engine/risk/saved_covariance.hpp"
#include "ops/covariance.hpp"

namespace tapewarp {
namespace {

std::vector<std::uint32_t> ready_places(const MatrixCopy& copy) {
  const SavedCovariance& saved = *copy.saved;
  std::vector<std::uint32_t> places;
  for (std::uint32_t place = 0; place < saved.symbols.size(); ++place) {
    if (std::cmp_greater_equal(saved.returns[place], copy.min_steps)) places.push_back(place);
  }
  std::ranges::sort(places, {}, [&](std::uint32_t place) { return std::string_view(saved.symbols[place]); });
  return places;
}

std::vector<std::uint32_t> places_of(const MatrixCopy& copy, const std::vector<std::string>& wanted) {
  const SavedCovariance& saved = *copy.saved;
  std::unordered_map<std::string_view, std::uint32_t> known;
  for (const std::string& symbol : saved.symbols) known.emplace(symbol, known.size());
  std::vector<bool> taken(known.size());
  std::vector<std::uint32_t> places;
  for (const std::string_view symbol : wanted) {
    const auto found = known.find(symbol);
    if (found == known.end()) {
      const std::string_view shown = symbol.substr(0, max_symbol_bytes);
      throw UsageError(fmt::format("'{}' is not in the matrix of the frame '{}'{}", shown, copy.frame,
                                   suggestion(shown, {saved.symbols.begin(), saved.symbols.end()})));
    }
    const std::uint32_t place = places.emplace_back(found->second);
    if (taken[place]) throw UsageError(fmt::format("'{}' is asked for twice", symbol));
    taken[place] = true;
    if (std::cmp_less(saved.returns[place], copy.min_steps)) {
      throw UsageError(fmt::format("'{}' has had {} of the {} returns that min_steps asks for", symbol,
                                   saved.returns[place], copy.min_steps));
    }
  }
  return places;
}

}  // namespace

std::size_t choose_matrix(const std::vector<std::string_view>& frames, std::string_view name) {
  if (const auto found = std::ranges::find(frames, name); found != frames.end())
    return found - frames.begin();
  if (frames.empty())
    throw UsageError("no frame has a matrix; add [frames.NAME.covariance] with a half_life");
  if (name.empty() && frames.size() == 1) return 0;
  if (name.empty()) throw UsageError(fmt::format("say which frame: {}", fmt::join(frames, " or ")));
  const std::string_view shown = name.substr(0, 128);
  throw UsageError(fmt::format("no frame '{}' has a matrix{}", shown, suggestion_or_list(shown, frames)));
}

SquareMatrix make_square(const MatrixCopy& copy, const MatrixRequest& request) {
  const SavedCovariance& saved = *copy.saved;
  const std::vector<std::uint32_t> places =
      request.symbols ? places_of(copy, *request.symbols) : ready_places(copy);
  SquareMatrix matrix{.frame = copy.frame};
  if (!places.empty()) matrix.time = saved.time;

  std::vector<double> scales;
  for (const std::uint32_t place : places) {
    matrix.symbols.push_back(saved.symbols[place]);
    const double squares = ops::sum_at(saved.sums.data(), place, place);
    const double scale = ops::covariance_scale(squares, saved.decayed_steps[place]);
    scales.push_back(!request.correlations ? scale : scale == 0 ? ops::undefined : 1 / std::sqrt(squares));
  }
  matrix.values.reserve(places.size() * places.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    for (std::size_t j = 0; j < places.size(); ++j) {
      double value = ops::sum_at(saved.sums.data(), places[i], places[j]) * (scales[i] * scales[j]);
      if (request.correlations && ops::is_defined(value)) value = i == j ? 1 : std::clamp(value, -1.0, 1.0);
      matrix.values.push_back(ops::canonical(value));
    }
  }
  return matrix;
}

}  // namespace tapewarp
