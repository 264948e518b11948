// Worked examples of windows by duration, keys, loops and other symbols, and their caps.
#include "tests/engine/expect.hpp"

namespace tapewarp::test {
namespace {

/// Trades with the prices 1, 2, 4 and so on, so that a sum names its terms.
Market doubling(const Numbers& seconds) {
  Market market;
  for (const double time : seconds)
    market.trade(at(time), "A", std::ldexp(1, static_cast<int>(market.ticks.size())));
  return market;
}

std::vector<std::string> warnings_of(const std::string& toml, const Market& market, BackendChoice backend) {
  Process process(toml, 0, {backend, 2});
  process.finish(market, 0);
  return process.warnings;
}

TEST_CASE("a window by duration leaves out its oldest instant, and a late step counts as simultaneous") {
  const Market market = doubling({0, 0, 9.999999999, 10, 3, 19.999999999, 20, 100});
  expect(values("trade", "ts_sum(price, 10s)", market), {1, 3, 7, 12, 28, 56, 96, 128});
  expect(values("trade", "delay(price, 10s)", market), {none, none, none, 2, 2, 4, 16, 64});
}

TEST_CASE("a burst past max_steps is undefined for as long as it is in the window, with one warning") {
  const std::string toml = one_value("trade", "ts_sum(price, 10s)") + "max_steps = 3\n";
  const Market market = doubling({0, 1, 2, 3, 4, 11, 13, 13});
  expect(agreed(toml, market).column("f", "x"), {1, 3, 7, none, none, none, 112, none});
  for (const BackendChoice backend : backends()) {
    const std::vector<std::string> warnings = warnings_of(toml, market, backend);
    REQUIRE(warnings.size() == 1);
    CHECK_THAT(warnings[0], ContainsSubstring("A has more than 3 steps") && ContainsSubstring("max_steps"));
    CHECK(warnings_of(toml, doubling({0, 1, 2, 10, 11}), backend).empty());
  }
}

TEST_CASE("by default a window holds a burst of any size that users bring") {
  Market market;
  Numbers expected;
  for (int i = 1; i <= 70'000; ++i) {
    market.trade(0, "A", 1);
    expected.push_back(i);
  }
  market.trade(second, "A", 5);
  expected.push_back(5);
  expect(values("trade", "ts_sum(price, 1s)", market), expected);
}

TEST_CASE("each key has its own memory, and an undefined key takes no step") {
  expect(over("per(close > 0 ? close > 10 : undefined, cumsum(close))", {1, 20, -5, 2, 30, 3}),
         {1, 20, none, 3, 50, 6});
  // 0 and -0 are one key.
  expect(over("per(close * 0, cumsum(1))", {1, -1, 1}), {1, 2, 3});
  expect(over("per(close > 0, per(abs(close), cumsum(1)))", {1, -1, 2, 1, -1, -2, 1}), {1, 1, 1, 2, 2, 1, 3});
}

TEST_CASE("keys past max_keys are undefined, with one warning, and the earlier ones go on") {
  const std::string toml = one_value("trade", "per(price, cumsum(1))") + "max_keys = 2\n";
  const Market market = series({7, 8, 9, 7, 9, 8});
  expect(agreed(toml, market).column("f", "x"), {1, 1, none, 2, none, 2});
  for (const BackendChoice backend : backends()) {
    const std::vector<std::string> warnings = warnings_of(toml, market, backend);
    REQUIRE(warnings.size() == 1);
    CHECK_THAT(warnings[0], ContainsSubstring("A has more than 2 keys") && ContainsSubstring("max_keys"));
    CHECK(warnings_of(toml, series({7, 8, 7}), backend).empty());
  }
}

TEST_CASE("a first value does not stand in for a key that has no memory") {
  for (const std::string inner :
       {"prev(price, 0)", "cross_above(price, 1)", "new_session", "decayed_sum(price, 1s)"}) {
    const std::string toml =
        one_value("trade", "defined(per(sqrt(price), " + inner + "))") + "max_keys = 2\n";
    expect(agreed(toml, series({7, -1, 8, 9, 7})).column("f", "x"), {1, 0, 1, 0, 1});
  }
}

TEST_CASE("by default a symbol has room for as many keys as it brings") {
  Numbers prices;
  Numbers expected;
  for (int round = 1; round <= 3; ++round) {
    for (int key = 1; key <= 5000; ++key) {
      prices.push_back(key);
      expected.push_back(round > 1 ? 2 * key : none);
    }
  }
  expect(values("trade", "per(price, ts_sum(price, 2))", series(prices)), expected);
}

TEST_CASE("a loop looks past its gaps, and can hold a window") {
  expect(values("trade", "prev(x, 10) + sqrt(price)", series({1, -1, 4})), {11, none, 13});
  expect(values("trade", "coalesce(ts_sum(prev(x, 1), 2), 1)", series(Numbers(7, 1))),
         {1, 2, 3, 5, 8, 13, 21});
  const std::string own =
      "functions.'peak(y)' = 'max(y, prev(peak, 0))'\n" + one_value("trade", "peak(price) + peak(-price)");
  expect(agreed(own, series({2, -3, 1, 5})).column("f", "x"), {2, 5, 5, 8});
}

TEST_CASE("`of` sees the bar that closes now, and no later trade") {
  Market market;
  market.trade(0, "A", 1).trade(at(60), "A", 2).trade(at(61), "Z", 7).trade(at(120), "A", 3);
  market.trade(at(180), "Z", 9).trade(at(180), "A", 4);
  expect(values("trade", "of(\"Z\", price)", market), {none, none, 7, 7, 9, 9});
  expect(values("1m", "of(\"Z\", close)", market), {none, 7, 7, 7, 9, 9});
}

TEST_CASE("a symbol that missed bars reads the market's memory of them") {
  Market market;
  market.trade(0, "A", 1).trade(0, "B", 3).trade(minute, "A", 10).trade(2 * minute, "B", 100);
  expect(values("1m", "cumsum(cs_sum(close))", market), {4, 14, 114});
  expect(values("1m", "cumsum(cs_sum(close)) - close", market), {3, 1, 4, 14});
}

TEST_CASE("a market-wide call counts the market's steps, also inside a symbol's formula") {
  // The highest closes are 5, 1, 6 and 7, and B has only the last bar.
  const Market market = series({5, 1, 6, 7}).trade(3 * minute, "B", 2);
  expect(values("1m", "0 * close + ts_argmin(cs_max(close), 4m)", market), {1, 2, 2, 2, 2});
  expect(values("1m", "0 * close + 2 * ts_rank(cs_max(close), 4m)", market), {2, 1, 2, 2, 2});
  expect(values("1m", "0 * close + cross_above(cs_max(close), sma(6.5, 2))", market), {none, 0, 0, 1, 1});
}

TEST_CASE("correl and beta take the market at the steps of the symbol") {
  // B misses the bars in which the market is far away.
  Market market;
  const Numbers highest{10, 900, 20, 700, 50, 800, 60};
  for (std::size_t i = 0; i < highest.size(); ++i) {
    market.trade(static_cast<Nanos>(i) * minute, "A", highest[i]);
    if (i % 2 == 0) market.trade(static_cast<Nanos>(i) * minute, "B", highest[i] / 10);
  }
  for (const char* formula : {"correl(cs_max(close), close, 3)", "correl(close, cs_max(close), 3)",
                              "beta(cs_max(close), close, 3)", "beta(close, cs_max(close), 3)"}) {
    INFO(formula);
    expect({values("1m", formula, market).back()}, {1}, 1e-14);
  }
}

}  // namespace
}  // namespace tapewarp::test
