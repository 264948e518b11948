// Symbols that expire. The reference gives each life of a symbol a name of its own, and lets nothing expire.

#include <fmt/core.h>

#include <set>
#include <utility>

#include "engine/risk/saved_covariance.hpp"
#include "tests/engine/expect.hpp"
#include "tests/reference/generate.hpp"

namespace tapewarp::test {
namespace {

struct Lives {
  Market market;
  std::size_t returns = 0;
};

/// For an `after` under an hour, which is checked at whole seconds. The names keep their order.
Lives in_lives(const Market& given, Nanos after, const std::set<std::string>& exempt) {
  Lives lives{given};
  lives.market.symbols.clear();
  std::map<SymbolId, std::pair<Nanos, SymbolId>> latest_and_life;
  Nanos clock = min_time;
  for (Tick& tick : lives.market.ticks) {
    clock = std::max(clock, tick.kind == EventKind::clock ? tick.time : tick.time - given.grace);
    if (tick.kind == EventKind::clock) continue;
    const std::string& name = given.symbols[tick.symbol];
    const auto [entry, is_new] = latest_and_life.try_emplace(tick.symbol, min_time, 0);
    auto& [latest, life] = entry->second;
    const bool returns = !is_new && !exempt.contains(name) && floor_to(clock, second) > latest + after;
    lives.returns += returns ? 1 : 0;
    if (is_new || returns) {
      life = static_cast<SymbolId>(lives.market.symbols.size());
      lives.market.symbols.push_back(exempt.contains(name) ? name : fmt::format("{}\t{}", name, life));
    }
    latest = std::max({latest, tick.time, clock});
    tick.symbol = life;
  }
  return lives;
}

Outcome without_lives(Outcome outcome) {
  const auto cut = [](std::string& name) { name = name.substr(0, name.find('\t')); };
  for (Table& table : outcome.tables) {
    for (Row& row : table.rows) cut(row.symbol);
  }
  for (Firing& firing : outcome.signals) cut(firing.symbol);
  return outcome;
}

/// Each second brings new symbols. Most trade for a moment, some come back much later, and two of them are
/// first seen when numbers are being reused.
Market passing_symbols(int seconds, int new_each_second) {
  Random random(1);
  Market market{.symbols = {"INDEX", "LISTED"}, .grace = 100 * millisecond};
  for (int now = 0; now < seconds; ++now) {
    for (int i = 0; i < new_each_second; ++i) market.symbols.push_back(fmt::format("{:x}", random.bits()));
    const int ticks = 5 * new_each_second;
    for (int i = 0; i < ticks; ++i) {
      const std::size_t all = market.symbols.size();
      const std::size_t recent = std::min<std::size_t>(all - 2, 2 * new_each_second);
      auto symbol = static_cast<SymbolId>(all - 1 - random.below(random.below(8) == 0 ? all - 2 : recent));
      if (now >= seconds / 2 && now % 7 == 0 && i < 4) symbol = i % 2;
      const Nanos time = now * second + i * second / ticks;
      const auto price = static_cast<double>(10 + random.below(20));
      market.ticks.emplace_back(random.below(4) == 0 ? quote_event(time, symbol, price, 1, price + 1, 2)
                                                     : trade_event(time, symbol, price, 1 + i % 3));
      if (random.below(5) == 0) market.with("interest", i);
    }
  }
  return market;
}

const std::string every_kind_of_state = R"toml(
  sign_trades = "lee_ready"
  columns = { interest = "last" }
  [frames.tick]
  every = "trade"
  values.total = "cumsum(size * side)"
  values.mean = "ema(price, 3) + sma(price, 2) + median(price, 2)"
  values.lately = "ts_sum(size, 1m)"
  values.by_size = "per(size, cumsum(price))"
  values.others = "coalesce(bid, 0) + coalesce(interest, 0) + coalesce(bar.close, 0)"
  values.beside = "price - of('INDEX', price)"
  signals.up = { when = "price > 20", cooldown = "1m" }
  [frames.bar]
  every = "1s"
  values = { close = "close", place = "rank(cumsum(volume))", interest = "interest", all = "cs_sum(volume)" }
  [frames.three]
  every = "3 trades"
  values.volume = "volume"
  [frames.listed]
  every = "1s"
  symbols = ["LISTED"]
  values.total = "cumsum(volume)"
)toml";

TEST_CASE("a symbol that comes back is a new one, whatever number it gets", "[expiry]") {
  const Market market = passing_symbols(24, 300);
  const Lives lives = in_lives(market, 2 * second, {"INDEX", "LISTED"});
  CHECK(lives.returns > 1000);
  const Outcome expected = without_lives(run(every_kind_of_state, lives.market));
  REQUIRE(expected.table("listed").rows.size() == 2);

  const std::string toml = "expire_after = '2s'\n" + every_kind_of_state;
  const std::size_t ticks = market.ticks.size();
  for (const BackendChoice backend : backends()) {
    for (const Setup& setup : {Setup{backend}, Setup{backend, 37, 2},
                               Setup{backend, 1000, 2, {Interest::all}, {ticks / 3, ticks * 3 / 4}}}) {
      INFO(describe(setup));
      REQUIRE(first_difference(expected, run(toml, market, setup)) == no_difference);
    }

    Process process(toml, market.grace, {backend, 500, 1, {Interest::some}});
    const Outcome some = process.finish(market, 0);
    CHECK(process.symbols.releases() > 3);
    CHECK(process.symbols.size() < market.symbols.size() / 2);
    const auto wanted = [](const Outcome& outcome) {
      return std::ranges::count_if(outcome.table("bar").rows,
                                   [](const Row& row) { return row.symbol.back() % 2 == 0; });
    };
    CHECK(wanted(some) == wanted(expected));
    CHECK(std::cmp_equal(wanted(some), some.table("bar").rows.size()));
  }
}

TEST_CASE("random formulas start cold for a symbol that has expired", "[expiry]") {
  std::size_t returns = 0;
  for (unsigned seed = 0; seed < seed_count(30); ++seed) {
    Random random(9'000'000 + seed);
    const Market market = reference::random_market(random, {600, 2 + seed % 12, 300 * second});
    const std::string toml = to_toml(reference::random_spec(random, 12));
    const std::vector<std::string> named = Process(toml, market.grace).plan.named_symbols;
    const Lives lives = in_lives(market, 5 * second, {named.begin(), named.end()});
    returns += lives.returns;
    const Outcome expected = without_lives(run(toml, lives.market));
    for (const BackendChoice backend : backends()) {
      const Setup setup{backend, 1 + random.below(200), 2, {Interest::all}, {random.below(600)}};
      INFO("seed " << seed << ", " << describe(setup) << "\n" << toml);
      REQUIRE(first_difference(expected, run("expire_after = '5s'\n" + toml, market, setup)) ==
              no_difference);
    }
  }
  CHECK(returns > 500);
}

const std::string running_total = "frames.f = { every = 'trade', values.x = 'cumsum(size)' }\n";

TEST_CASE("by default a stock that is halted for years goes on where it stopped", "[expiry]") {
  Market market;
  market.trade(0, "A", 1).trade(1000 * day, "B", 1).trade(3000 * day, "A", 1);
  expect(agreed(running_total, market).column("f", "x"), {1, 1, 2});
  expect(agreed("expire_after = 'never'\n" + running_total, market).column("f", "x"), {1, 1, 2});
  expect(agreed("expire_after = '7d'\n" + running_total, market).column("f", "x"), {1, 1, 1});
}

TEST_CASE("a symbol expires at the first whole hour after its time, and any event keeps it", "[expiry]") {
  Market market;
  for (const char* symbol : {"EARLY", "LATE", "QUOTES", "FUNDING"}) market.trade(10 * minute, symbol, 1);
  market.quote(4 * day, "QUOTES", 1, 2).values(4 * day, "FUNDING");
  market.trade(7 * day + hour - 1, "EARLY", 1);
  for (const char* symbol : {"LATE", "QUOTES", "FUNDING"}) market.trade(7 * day + hour, symbol, 1);
  expect(agreed("expire_after = '7d'\n" + running_total, market).column("f", "x"), {1, 1, 1, 1, 2, 1, 2, 2});
}

TEST_CASE("a frame fills a symbol's empty bars until it expires, also while the market is silent",
          "[expiry]") {
  Market market;
  market.trade(hour, "A", 5).trade(30 * day + hour, "A", 6);
  const Outcome outcome = agreed(
      "expire_after = '3d'\nframes.f = { every = '1d', empty = 'fill', values.x = 'cumsum(close)' }", market);
  expect(outcome.column("f", "x"), {5, 10, 15, 6});
  CHECK(outcome.table("f").rows.back().time == 31 * day);
}

TEST_CASE("a symbol does not expire while its feed is down", "[expiry]") {
  Market market;
  const auto mark = [&](const char* symbol, Coverage coverage, Nanos from, Nanos until) {
    market.ticks.emplace_back(Event{.symbol = market.index_of(symbol),
                                    .kind = EventKind::coverage,
                                    .coverage = coverage,
                                    .from = from,
                                    .until = until});
  };
  for (const char* symbol : {"DOWN", "BLIP", "LEFT"}) market.trade(0, symbol, 1);
  mark("DOWN", Coverage::gap, hour, never);
  mark("LEFT", Coverage::retired, hour, never);
  market.clock(20 * hour);
  mark("BLIP", Coverage::gap, 19 * hour, 20 * hour);
  market.clock(30 * hour);
  mark("DOWN", Coverage::resumed, never, never);
  for (const char* symbol : {"DOWN", "BLIP", "LEFT"}) market.trade(31 * hour, symbol, 1);
  expect(agreed("expire_after = '1d'\n" + running_total, market).column("f", "x"), {1, 1, 1, 2, 1, 1});
}

TEST_CASE("an action that waits, and a trade that is held back, expire with their symbol", "[expiry]") {
  Market market;
  market.trade(0, "A", 100).trade(1, "A", 500).action(2, "A", 2);
  market.trade(9 * day, "A", 500).trade(9 * day + 1, "A", 510);
  expect(agreed("expire_after = '7d'\nmax_price_jump = '10%'\n" + one_value("trade", "cumsum(price)"), market)
             .column("f", "x"),
         {100, 500, 1010});
}

TEST_CASE("a check at the session's close leaves the bars open for the auction", "[expiry]") {
  Market market;
  market.trade(16 * hour - 1 - day, "GONE", 1).trade(15 * hour, "A", 10);
  market.trade(16 * hour + second, "A", 11, 5, Side::unknown, Condition::auction);
  const Outcome outcome = agreed(R"toml(
    expire_after = "1d"
    session = { timezone = "UTC", open = "09:00", close = "16:00", closing_wait = "15m" }
    frames.f = { every = "1d", values.x = "volume" })toml",
                                 market);
  expect(outcome.column("f", "x"), {1, 6});
}

TEST_CASE("a matrix finds its members again under other numbers", "[expiry]") {
  Market market;
  for (int round = 0; round < 4; ++round) {
    for (int step = 0; step < 4; ++step) {
      const Nanos time = round * minute + step * second;
      if (round % 2 == 0) market.trade(time, "A", 10 + step * step + round).trade(time, "B", 20 - step);
      for (int i = 0; round % 2 == 1 && step == 0 && i < 1500; ++i) {
        market.symbols.push_back(fmt::format("{}.{}", round, i));
        market.ticks.emplace_back(trade_event(time, static_cast<SymbolId>(market.symbols.size() - 1), 1, 1));
      }
    }
    market.clock(round * minute + 30 * second);
  }
  const std::string toml =
      "expire_after = '5s'\n[frames.f]\nevery = '1s'\nvalues.x = 'close'\n"
      "covariance = { half_life = 9, min_steps = 2 }";
  for (const BackendChoice backend : backends()) {
    Process process(toml, 0, {backend, 100});
    process.finish(market, 0);
    CHECK(process.symbols.releases() == 2);
    const std::shared_ptr<const SavedCovariance> matrix = process.pipeline.covariance(0);
    CHECK(matrix->symbols == std::vector<std::string>{"A", "B"});
    // Each life's first bar has no return.
    REQUIRE(matrix->returns.size() == 2);
    CHECK((matrix->returns[0] == 6 && matrix->returns[1] == 6));
  }
}

}  // namespace
}  // namespace tapewarp::test
