#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace tapewarp::test {

using Numbers = std::vector<double>;

/// The outcome that every back end gives, in one batch, and in several with a restart.
inline Outcome agreed(const std::string& toml, const Market& market) {
  Outcome outcome = run(toml, market);
  for (const BackendChoice backend : backends()) {
    for (const std::size_t batch : {1 + market.ticks.size() / 20, std::size_t{0}}) {
      Setup setup{backend, batch, 2};
      if (batch > 0 && !market.ticks.empty()) setup.restarts = {market.ticks.size() / 2};
      INFO(toml << "\n" << describe(setup));
      REQUIRE(first_difference(outcome, run(toml, market, setup)) == no_difference);
    }
  }
  return outcome;
}

/// Compares `setups`, on each back end, with one thread of the CPU. CUDA has no use for the thread counts.
inline Outcome check_same_bits(const std::string& toml, const Market& market, std::vector<Setup> setups) {
  Outcome expected = run(toml, market);
  for (Setup& setup : setups) {
    for (const BackendChoice backend : backends()) {
      setup.backend = backend;
      INFO(describe(setup));
      REQUIRE(first_difference(expected, run(toml, market, setup)) == no_difference);
    }
  }
  return expected;
}

/// `none` stands for undefined. `tolerance` is relative.
inline void expect(const Numbers& actual, const Numbers& expected, double tolerance = 0) {
  CAPTURE(actual, expected);
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double error = actual[i] - expected[i];
    CAPTURE(i, error);
    REQUIRE((std::isnan(expected[i]) ? std::isnan(actual[i])
                                     : std::fabs(error) <= tolerance * std::fabs(expected[i])));
  }
}

/// For values that no double holds exactly: a few units in the last place.
inline constexpr double rounding = 1e-15;

/// A configuration with the frame `f`, whose value `x` is `formula`.
inline std::string one_value(const std::string& every, const std::string& formula) {
  return "[frames.f]\nevery = '" + every + "'\nvalues.x = '" + formula + "'\n";
}

inline Numbers values(const std::string& every, const std::string& formula, const Market& market) {
  return agreed(one_value(every, formula), market).column("f", "x");
}

/// One trade a minute.
inline Market series(const Numbers& prices) {
  Market market;
  for (const double price : prices)
    market.trade(static_cast<Nanos>(market.ticks.size()) * minute, "A", price);
  return market;
}

/// `formula` at each of `prices`, which a trade frame and a time frame must agree on.
inline Numbers over(const std::string& formula, const Numbers& prices) {
  INFO(formula);
  const Outcome outcome =
      agreed(one_value("trade", formula) + "[frames.bars]\nevery = '1m'\nvalues.x = '" + formula + "'",
             series(prices));
  Numbers per_trade = outcome.column("f", "x");
  const Numbers per_bar = outcome.column("bars", "x");
  REQUIRE(std::ranges::equal(per_trade, per_bar,
                             [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }));
  return per_trade;
}

}  // namespace tapewarp::test
