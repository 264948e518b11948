#include "runtime/pipeline/job_cost.hpp"

#include "formula/config.hpp"
#include "tests/support/catch.hpp"

namespace tapewarp::test {
namespace {

Plan plan_of_value(const std::string& every, const std::string& formula) {
  return parse_config("frames.f = { every = '" + every + "', values = { x = '" + formula + "' } }", "test")
      .plan;
}

/// `call` has a # for its length.
std::string sum_of_calls(const std::string& call, int count) {
  std::string sum = "0";
  for (int i = 0; i < count; ++i)
    sum += " + " + std::string(call).replace(call.find('#'), 1, std::to_string(i + 2));
  return sum;
}

TEST_CASE("a small job does not wait for a card, and a large or endless one takes it") {
  const Plan plan = GENERATE(plan_of_value("trade", sum_of_calls("zscore(price, #)", 30)),
                             plan_of_value("1m", "rsi(close, 14) + atr(14)"));
  const unsigned cores = GENERATE(1, 16);
  CHECK(is_sooner_on_cpu(plan, {.ticks = 0}, cores));
  CHECK(is_sooner_on_cpu(plan, {.ticks = 3e5}, cores));
  CHECK_FALSE(is_sooner_on_cpu(plan, {.ticks = 1e9}, cores));
  CHECK_FALSE(is_sooner_on_cpu(plan, {}, cores));
  CHECK(is_brief_on_card(plan, {.ticks = 1e7}));
  CHECK_FALSE(is_brief_on_card(plan, {.ticks = 1e9}));
  CHECK_FALSE(is_brief_on_card(plan, {}));
}

TEST_CASE("fewer cores, more formulas, values or a card that has started tip the same input to the card") {
  const Plan few = plan_of_value("1m", sum_of_calls("sma(close, #)", 3));
  CHECK(is_sooner_on_cpu(few, {.ticks = 1e7}, 16));
  CHECK_FALSE(is_sooner_on_cpu(few, {.ticks = 1e7}, 1));
  CHECK_FALSE(is_sooner_on_cpu(few, {.ticks = 1e7}, 16, true));
  CHECK_FALSE(is_sooner_on_cpu(plan_of_value("1m", sum_of_calls("sma(close, #)", 100)), {.ticks = 1e7}, 16));
  const Plan values = load_config("bench/values.toml").plan;
  CHECK(is_sooner_on_cpu(values, {.ticks = 3e7}, 16));
  CHECK_FALSE(is_sooner_on_cpu(values, {.ticks = 3e7, .gives_values = true}, 16));
}

TEST_CASE("loops, windows by duration and keys take the card") {
  const std::string name = GENERATE("desk", "loops", "durations", "keyed");
  CHECK_FALSE(is_sooner_on_cpu(load_config("bench/" + name + ".toml").plan, {}, 16));
}

TEST_CASE("what a card is slow at stays on the CPU, however long the job") {
  const auto takes_cpu = [](const std::string& formula) {
    return is_sooner_on_cpu(plan_of_value("trade", formula), {}, 16);
  };
  CHECK_FALSE(takes_cpu("median(price, 50)"));
  CHECK(takes_cpu("median(price, 10000)"));
  CHECK(takes_cpu("ts_rank(price, 5m)"));
  CHECK_FALSE(takes_cpu("prev(x, 0) + per(side, sma(price, 9))"));
  CHECK(takes_cpu("per(side, sma(price - prev(x, 0), 9))"));
  CHECK(takes_cpu("per(prev(x, 0) > 1, ema(price, 9))"));
}

TEST_CASE("a few symbols stay on the CPU") {
  const Plan average = plan_of_value("trade", "ema(price, 9)");
  CHECK(is_sooner_on_cpu(average, {.symbols = 1}, 16));
  CHECK_FALSE(is_sooner_on_cpu(average, {.symbols = 3000}, 16));
  const Plan wide = load_config("bench/ticks.toml").plan;
  CHECK_FALSE(is_sooner_on_cpu(wide, {.symbols = 50}, 16));
  CHECK(is_sooner_on_cpu(wide, {.symbols = 50, .is_live = true}, 16));
  CHECK_FALSE(is_sooner_on_cpu(wide, {.symbols = 3000, .is_live = true}, 16));
}

TEST_CASE("a covariance matrix takes the card, however few the ticks") {
  CHECK_FALSE(is_sooner_on_cpu(load_config("bench/covariance.toml").plan, {.ticks = 1000}, 16));
}

}  // namespace
}  // namespace tapewarp::test
