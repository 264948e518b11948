// Reloads with no tape: what an edit leaves alone goes on, and what needs the past is undefined.
#include "tests/engine/expect.hpp"
#include "tests/reload/desk.hpp"

namespace tapewarp::test {
namespace {

/// What `after` gives from tick `cut` on, with a restart on the way.
Outcome edited_at(std::size_t cut, const std::shared_ptr<const Formulas>& before,
                  const std::shared_ptr<const Formulas>& after, const Market& market) {
  Outcome first;
  for (const BackendChoice backend : backends()) {
    Desk desk(before, market, backend);
    desk.feed_to(cut);
    desk.runtime().reload(after);
    Outcome outcome = desk.feed_to(cut + 1);
    desk.restart();
    outcome.append(desk.finish());
    if (backend == backends().front()) first = outcome;
    REQUIRE(first_difference(first, outcome) == no_difference);
  }
  return first;
}

Outcome edited_at(std::size_t cut, const std::string& before, const std::string& after,
                  const Market& market) {
  return edited_at(cut, compiled(before), compiled(after), market);
}

/// The values of a formula that is added after the third of `prices`.
Numbers added(const std::string& formula, const Numbers& prices) {
  INFO(formula);
  return edited_at(3, one_value("trade", "price"), one_value("trade", formula), series(prices))
      .column("f", "x");
}

Numbers times_of(const Outcome& outcome) {
  Numbers minutes;
  for (const Firing& firing : outcome.signals) minutes.push_back(static_cast<double>(firing.time) / minute);
  return minutes;
}

const Numbers rising{1, 2, 3, 4, 5, 6, 7, 8};

TEST_CASE("the first release's caps rise with no loss of state, but for what had met them") {
  // The first 9,000 trades are in one second, and have 1,500 prices.
  Market market;
  for (int i = 0; i < 9000; ++i) market.trade(0, "A", i % 1500);
  market.trade(second / 2, "A", 1499).trade(3 * second, "A", 1499).trade(5 * second, "A", 1499);
  const auto after_upgrade = [&](std::size_t first, const std::string& formula) {
    INFO(formula);
    Market rest = market;
    rest.ticks.erase(rest.ticks.begin(), rest.ticks.begin() + static_cast<std::ptrdiff_t>(first));
    const std::shared_ptr<const Formulas> now = compiled(one_value("trade", formula));
    FormulaText then = now->text;
    then.defaults = Defaults::first_release;
    return edited_at(9000 - first, compile_recorded(then, "a tape"), now, rest).column("f", "x");
  };
  expect(after_upgrade(8000, "ts_sum(1, 1s)"), {1001, 1, 1});
  expect(after_upgrade(8000, "cumsum(ts_max(1, 1s))"), {1001, 1002, 1003});
  expect(after_upgrade(8000, "per(price, cumsum(1))"), {2, 3, 4});
  expect(after_upgrade(0, "ts_sum(1, 1s)"), {none, 1, 1});
  expect(after_upgrade(0, "per(price, cumsum(1))"), {none, none, none});
  expect(after_upgrade(0, "per(floor(price / 1000), cumsum(1))"), {3001, 3002, 3003});
}

TEST_CASE("a new window is undefined until it is full, and no function passes over that") {
  expect(added("sma(price, 3)", rising), {none, none, 5, 6, 7});
  expect(added("coalesce(sma(price, 3), 0)", rising), {none, none, 5, 6, 7});
  expect(added("defined(delay(price, 2))", rising), {none, none, 1, 1, 1});
  expect(added("ts_sum(price, 150s)", rising), {none, none, 15, 18, 21});
  expect(added("delay(price, 30s)", rising), {none, 4, 5, 6, 7});
  expect(added("greatest(ts_max(price, 2), 0)", rising), {none, 5, 6, 7, 8});
}

TEST_CASE("a condition that its known side decides is known") {
  expect(added("price > 6 or cumsum(price) > 0", rising), {none, none, none, 1, 1});
  expect(added("price > 6 and cumsum(price) > 0", rising), {0, 0, 0, none, none});
  expect(added("price > 6 ? price : cumsum(price)", rising), {none, none, none, 7, 8});
}

TEST_CASE("a new running value is undefined until something sets it anew") {
  expect(added("cumsum(price)", rising), {none, none, none, none, none});
  expect(added("cumsum(price, price == 6)", rising), {none, none, 6, 13, 21});
  expect(added("cummin(price, price == 6)", rising), {none, none, 6, 6, 6});
  expect(added("coalesce(last(price, price == 2 or price == 7), 0)", rising), {none, none, none, 7, 7});
  expect(added("price == 2 ? 1 : price == 6 ? -1 : prev(x, 0)", rising), {none, none, -1, -1, -1});
  expect(added("prev(x, 0) + 1", rising), {none, none, none, none, none});
  expect(added("per(price > 5, ts_sum(price, 2))", {6, 1, 2, 3, 7, 4, 8}), {none, none, 7, 15});
}

TEST_CASE("a new average is undefined until the missing past weighs nothing") {
  Numbers prices(70, 1);
  prices[2] = 1000;
  for (const char* formula :
       {"ema(price, 3)", "0.5 * price + 0.5 * prev(x, 0)", "decayed_mean(price, 30s)"}) {
    const Numbers values = added(formula, prices);
    CAPTURE(formula, values);
    CHECK(std::isnan(values[15]));
    CHECK(values.back() == 1);
    double truth = 500;
    for (const double value : values) {
      truth /= 2;
      if (formula[0] != 'd') CHECK_FALSE(std::fabs(value - 1 - truth) > 1e-9);
    }
  }
}

TEST_CASE("a new session's VWAP is undefined until the next session") {
  const std::string vwap = one_value("trade", "cumsum(notional, new_session) / cumsum(volume, new_session)");
  Market market;
  market.trade(hour, "A", 10).trade(2 * hour, "A", 20).trade(3 * hour, "A", 30);
  market.trade(day + hour, "A", 40).trade(day + 2 * hour, "A", 50);
  expect(edited_at(1, one_value("trade", "1"), vwap, market).column("f", "x"), {none, none, 40, 45});
  // After the session's last trade, the next session is whole.
  expect(edited_at(3, one_value("trade", "1"), vwap, market).column("f", "x"), {40, 45});
}

TEST_CASE("a new frame's first bar has only its close") {
  const std::string bars =
      "[frames.f]\nevery = '3m'\nvalues = { x = 'volume', high = 'high', close = 'close' }\n"
      "[frames.tick]\nevery = 'trade'\nvalues.x = 'forming(f.volume)'";
  const Outcome outcome = edited_at(4, one_value("1m", "volume"), bars, series(rising));
  expect(outcome.column("f", "x"), {none, 2});
  expect(outcome.column("f", "high"), {none, 8});
  expect(outcome.column("f", "close"), {6, 8});
  expect(outcome.column("tick", "x"), {none, none, 1, 2});
}

TEST_CASE("a symbol that is new has missed nothing, but its rank depends on the others") {
  Market market;
  market.trade(0, "A", 1).trade(minute, "A", 2).trade(minute, "B", 5).trade(2 * minute, "A", 3);
  market.trade(2 * minute, "B", 7).trade(3 * minute, "B", 9);
  const std::string before = one_value("1m", "close");
  expect(edited_at(2, before, one_value("1m", "cumsum(close)"), market).column("f", "x"),
         {none, 5, none, 12, 21});
  expect(
      edited_at(2, before, one_value("1m", "cs_sum(ts_sum(close, 2)) + 0 * close"), market).column("f", "x"),
      {none, none, 17, 17, 16});
  expect(edited_at(0, before, one_value("1m", "cumsum(cs_sum(close))"), market).column("f", "x"),
         {1, 8, 18, 27});
}

TEST_CASE("a shorter window takes the history of a longer one") {
  const auto after = [](const std::string& formula) {
    return edited_at(5, one_value("trade", "sma(price, 4)"), one_value("trade", formula), series(rising))
        .column("f", "x");
  };
  expect(after("ts_sum(price, 3)"), {15, 18, 21});
  CHECK(std::isnan(after("ts_sum(price, 7)")[0]));
}

TEST_CASE("an edit leaves the other nodes of its frame alone") {
  const std::string frame = R"toml(
    [frames.f]
    every = "trade"
    values.count = "prev(count, 0) + 1"
    values.mixed = "ts_sum(price, 3) + ts_max(price, 4m) + per(price > 4, cumsum(price))"
    signals.top = { when = "price > 2", on = "every", cooldown = "4m" }
    signals.high = "price > 1"
  )toml";
  const Outcome outcome = edited_at(4, frame, frame + "values.x = 'cumsum(size)'", series(rising));
  expect(outcome.column("f", "count"), {5, 6, 7, 8});
  expect(outcome.column("f", "mixed"), {12 + 5 + 5, 15 + 6 + 11, 18 + 7 + 18, 21 + 8 + 26});
  expect(times_of(outcome), {6});
}

TEST_CASE("any change of meaning loses a node's state, however far round a loop it lies") {
  const auto ring = [](const std::string& step) {
    std::string toml = one_value("trade", "prev(v20, 0)") + "values.v0 = 'prev(x, 0) + " + step + "'\n";
    for (int i = 1; i <= 20; ++i)
      toml += "values.v" + std::to_string(i) + " = 'prev(v" + std::to_string(i - 1) + ", 0)'\n";
    return toml;
  };
  const Market market = series(rising);
  expect(edited_at(6, ring("1"), ring("1") + "values.y = 'size'", market).column("f", "v10"), {0, 0});
  expect(edited_at(6, ring("1"), ring("2"), market).column("f", "v10"), {none, none});

  const auto [from, to] =
      GENERATE(table<std::string, std::string>({{"prev(x, 0) + 1", "prev(x, 5) + 1"},
                                                {"ts_max(price, 4m)", "ts_max(price, 5m)"},
                                                {"ema(price, 2)", "ema(size, 2)"},
                                                {"per(price > 4, cumsum(1))", "per(price > 5, cumsum(1))"}}));
  CAPTURE(to);
  expect(edited_at(6, one_value("trade", from), one_value("trade", to), market).column("f", "x"),
         {none, none});
}

TEST_CASE(
    "a new signal does not take a condition that may have held for an edge, nor fire within its cooldown") {
  const auto fires = [](const std::string& signal, const Numbers& prices) {
    const std::string frame = one_value("trade", "price");
    return times_of(edited_at(2, frame, frame + "signals.s = " + signal, series(prices)));
  };
  expect(fires("'price > 1'", {2, 2, 2, 1, 2}), {4});
  expect(fires("{ when = 'price > 1', cooldown = '3m' }", {1, 2, 1, 2, 1, 1, 2}), {6});
}

TEST_CASE("attributes keep their meaning when their texts get other numbers") {
  const std::string toml = R"toml(
    attributes = "a.csv"
    [frames.f]
    every = "trade"
    values.x = "per(sector, cumsum(volume))"
    signals.tech = 'sector == "Tech"'
  )toml";
  const std::string sheet = "symbol,sector\nA,Tech\nB,Oil\n";
  const Outcome outcome =
      edited_at(4, compiled(toml, 0, {{"a.csv", sheet}}), compiled(toml, 0, {{"a.csv", sheet + "C,Autos\n"}}),
                series({1, 2, 3, 4, 5}));
  expect(outcome.column("f", "x"), {5});
  CHECK(outcome.signals.empty());
}

TEST_CASE("symbols join and leave a frame, and the others keep their bars and their state") {
  Market market;
  for (int i = 0; i < 6; ++i)
    market.trade(i * minute, "A", 1).trade(i * minute, "B", 1, 10).trade(i * minute, "C", 1, 100);
  const auto listing = [](const std::string& symbols) {
    return one_value("2m", "cumsum(volume)") + "values.bar = 'volume'\nsymbols = " + symbols;
  };
  const Outcome outcome = edited_at(9, listing("['A', 'C']"), listing("['A', 'B']"), market);
  expect(outcome.column("f", "x"), {4, none, 6, none});
  expect(outcome.column("f", "bar"), {2, none, 2, 20});
}

TEST_CASE("a frame that begins to sum a column does not get its whole total") {
  Market market;
  for (int i = 1; i <= 5; ++i) market.trade(i * minute, "A", 1).with("flow", i);
  const std::string before = "columns.flow = 'sum'\n[frames.other]\nevery = 'trade'\nvalues.x = 'flow'\n";
  const Outcome outcome = edited_at(3, before, before + one_value("trade", "flow"), market);
  expect(outcome.column("other", "x"), {4, 5});
  expect(outcome.column("f", "x"), {none, 5});
}

}  // namespace
}  // namespace tapewarp::test
