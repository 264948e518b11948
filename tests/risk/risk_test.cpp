// That risk has the same bits everywhere. tests/e2e/test_risk.py judges its values.
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <utility>

#include "cpu/kernels.hpp"
#include "engine/risk/square_matrix.hpp"
#include "tests/engine/expect.hpp"

using namespace tapewarp;
using namespace tapewarp::test;

namespace {

/// Symbol i joins at minute i % 7, and misses a fifth of its bars. Symbol 1 is flat, and 3 moves as 2 does.
Market patchy_market(int symbols, int minutes) {
  std::mt19937 random(symbols);
  Market market;
  std::vector<double> prices(symbols, 100);
  for (int step = 0; step < minutes; ++step) {
    for (int i = symbols; i-- > 0;) {
      if (i != 1) prices[i] += static_cast<double>(random() % 41) / 100 - 0.2;
      const bool is_twin = i == 2 || i == 3;
      if (!is_twin && (step < i % 7 || random() % 5 == 0)) continue;
      market.trade(step * minute + symbols - i, fmt::format("S{}", i), prices[is_twin ? 3 : i]);
    }
  }
  return market;
}

class WeightsFile {
 public:
  explicit WeightsFile(int assets) {
    std::ofstream file(path);
    file << "symbol,weight\n";
    for (int i = 0; i < assets; ++i) file << fmt::format("S{},{}\n", i, i % 3 == 2 ? -1.5 : 1 + i % 5);
  }
  ~WeightsFile() { std::remove(path.c_str()); }

  const std::string path = std::filesystem::temp_directory_path() / fmt::format("weights{}.csv", getpid());
};

SquareMatrix matrix_of(Process& process) {
  return make_square({"f", 1, process.pipeline.covariance(0)}, {});
}

}  // namespace

TEST_CASE("portfolios have the same bits on every back end, in any batches and across a restart") {
  for (const int assets : {1, 16, 83}) {
    const WeightsFile weights(assets);
    const std::string toml = fmt::format(R"toml(
      [frames.f]
      every = "1m"
      covariance = {{ half_life = 4, min_steps = 2 }}
      portfolios.a = {{ weights = "{0}", scenarios = 300, student_t = 3.5, horizon = 390 }}
      portfolios.b = {{ weights = "{0}", scenarios = 1100, revalue = "linear", seed = 7 }}
      values.volatility = "portfolio_volatility('b')"
      values.at_risk = "value_at_risk('a', 0.95)"
      values.shortfall = "expected_shortfall('b', 0.5)"
      values.trend = "ema(at_risk, 3) / close"
      signals.rising = "at_risk > delay(at_risk)"
    )toml",
                                         weights.path);
    const Market market = patchy_market(assets + 4, 24);
    const Outcome outcome = agreed(toml, market);
    const cpu::Kernels* usual = std::exchange(cpu::chosen_kernels(), nullptr);
    CHECK(first_difference(outcome, run(toml, market)) == no_difference);
    cpu::chosen_kernels() = usual;
    for (const char* name : {"volatility", "at_risk", "shortfall", "trend"})
      CHECK(std::ranges::count_if(outcome.column("f", name), [](double x) { return x > 0; }) >= 8);
    CHECK_FALSE(outcome.signals.empty());
  }
}

TEST_CASE("a full matrix has the same symbols and bits on every back end, and across a restart") {
  const std::string toml = "[frames.f]\nevery = '1m'\ncovariance = { half_life = 9, max_symbols = 270 }";
  const Market market = patchy_market(300, 70);
  Process whole(toml, 0);
  whole.finish(market, 0);
  const SquareMatrix expected = matrix_of(whole);
  REQUIRE(expected.symbols.size() == 270);
  REQUIRE(whole.warnings.size() == 1);
  for (const BackendChoice backend : backends()) {
    for (const std::size_t batch : {97, 0}) {
      const std::size_t restart = batch == 0 ? 9000 : 500;
      Process first(toml, 0, {backend, batch, 2});
      first.feed(market, 0, restart);
      Process next(toml, 0, {backend, batch, 2});
      next.restore(first.snapshot());
      next.finish(market, restart);
      const SquareMatrix actual = matrix_of(next);
      const bool is_same = actual.symbols == expected.symbols && actual.values == expected.values;
      CHECK(is_same);
      CHECK(actual.time == 70 * minute);
    }
  }
}

TEST_CASE("a symbol that has long been still has a variance of 0 and no correlation") {
  Market market;
  for (int step = 0; step < 1100; ++step)
    market.trade(step * minute, "A", 100 + step % 2).trade(step * minute, "B", step == 0 ? 50 : 51);
  for (const BackendChoice backend : backends()) {
    Process process("[frames.f]\nevery = '1m'\ncovariance.half_life = 1", 0, {backend});
    process.finish(market, 0);
    expect(matrix_of(process).values, {std::pow(std::log(1.01), 2), 0, 0, 0}, 1e-12);
    expect(make_square({"f", 1, process.pipeline.covariance(0)}, {.correlations = true}).values,
           {1, none, none, none});
  }
}

TEST_CASE("a snapshot of version 2 opens, and any part of it is refused") {
  // It was taken at minute 3, after A had traded at 1 and 2 in the first two minutes, and B at 3 in the
  // second.
  const std::string toml = "[frames.f]\nevery = '1m'\ncovariance = { half_life = 1, returns = 'close' }";
  std::ostringstream file;
  file << std::ifstream("tests/risk/version2.snapshot", std::ios::binary).rdbuf();
  const std::string saved = file.str();
  REQUIRE(saved.starts_with('\2'));
  for (const BackendChoice backend : backends()) {
    Process process(toml, 0, {backend});
    for (std::size_t size = 0; size < saved.size(); ++size)
      REQUIRE_THROWS_WITH(process.restore(saved.substr(0, size)), ContainsSubstring("damaged"));
    CHECK(process.restore(saved).empty());
    process.finish(Market().trade(3 * minute, "B", 4), 0);
    const double both = 1.75 * 1.5;
    expect(matrix_of(process).values, {2.25 / 1.75, 3 / std::sqrt(both), 3 / std::sqrt(both), 20.5 / 1.5},
           rounding);
  }
}
