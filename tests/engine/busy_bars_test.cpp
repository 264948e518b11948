#include <fmt/format.h>

#include "tests/engine/expect.hpp"
#include "tests/reference/generate.hpp"

namespace tapewarp::test {
namespace {

TEST_CASE("the bars of busy symbols, closed and forming, give the same bits", "[bits][large]") {
  const std::string rule = GENERATE("market", "volume");
  std::string toml = "special_trades = '" + rule + "'\n";
  std::string readings;
  for (const std::string every : {"30ms", "1s", "1m", "40000 volume"}) {
    const std::string name = "f" + std::to_string(toml.size());
    toml += fmt::format("[frames.{}]\nevery = '{}'\n", name, every);
    for (const char* input :
         {"open", "high", "low", "close", "volume", "notional", "trades", "buy_volume", "sell_volume"}) {
      toml += fmt::format("values.{0} = '{0}'\n", input);
      readings += fmt::format("values.{0}_{1} = 'forming({0}.{1})'\n", name, input);
    }
    toml += "values.spread = 'ask - bid'\n";
  }
  toml += "[frames.tick]\nevery = 'trade'\n" + readings + "[frames.book]\nevery = 'quote'\n" + readings;

  // Within the grace, ticks come for a period whose successor has begun. A few come later still.
  Random random(11);
  Market market;
  market.grace = 50 * millisecond;
  for (Nanos time = second; market.ticks.size() < 60'000; time += random.between(0, 200 * microsecond)) {
    const Nanos stamp = time - (random.chance(0.01) ? random.between(0, 60 * millisecond) : 0);
    const double price = static_cast<double>(random.between(1, 3000)) / 100;
    market.trade(stamp, "S" + std::to_string(random.below(1 + random.below(3))), price,
                 static_cast<double>(random.between(1, 5000)) / 10);
    Event& tick = market.ticks.back();
    tick.side = random.pick<Side>({Side::buy, Side::sell, Side::unknown});
    // For a while, no trade is regular.
    if (random.chance(time / second == 3 ? 1 : 0.2))
      tick.condition = random.pick<Condition>({Condition::special, Condition::out_of_sequence});
    if (random.chance(0.3)) tick = quote_event(stamp, tick.symbol, price, 1, price * 1.01, 2);
  }
  const Outcome expected = check_same_bits(
      toml, market, {{.batch = 700}, {.batch = 5003, .restarts = {21'000}}, {.batch = 1 << 16}});
  const Numbers trades = expected.column("tick", expected.table("tick").names[15]);
  CHECK(std::ranges::count_if(trades, [](double count) { return count > 2000; }) > 1000);
}

}  // namespace
}  // namespace tapewarp::test
