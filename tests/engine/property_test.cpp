#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "tests/engine/expect.hpp"
#include "tests/reference/bar.hpp"
#include "tests/reference/functions.hpp"
#include "tests/reference/generate.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace tapewarp::test {
namespace {

using reference::Exercised;
using reference::MarketShape;

/// Random formulas over a random market.
struct Case {
  Case(std::uint64_t number, const MarketShape& shape, std::size_t longest_window)
      : seed(number), random(number), market(reference::random_market(random, shape)) {
    use(reference::random_spec(random, longest_window));
  }

  void use(reference::Spec formulas) {
    spec = std::move(formulas);
    toml = to_toml(spec);
    label = "seed " + std::to_string(seed) + ", grace " + std::to_string(market.grace) + "\n" + toml;
  }

  /// Places for restarts.
  std::vector<std::size_t> cuts(std::size_t count) {
    std::vector<std::size_t> places(count);
    for (std::size_t& place : places) place = random.below(market.ticks.size() + 1);
    std::ranges::sort(places);
    return places;
  }

  std::uint64_t seed;
  Random random;
  reference::Spec spec;
  std::string toml;
  Market market;
  std::string label;
};

MarketShape small_shape(unsigned seed, std::size_t ticks) {
  return {ticks, 1 + seed % 9, static_cast<Nanos>(ticks) * second / 10};
}

Outcome check_against_reference(const Case& given, const Setup& setup, Exercised& coverage) {
  INFO(given.label << describe(setup));
  const Outcome probed = run(to_toml(with_probes(given.spec)), given.market, setup);
  Outcome expected;
  REQUIRE_NOTHROW(expected = predict(given.spec, given.market, probed, coverage));
  REQUIRE(first_difference(expected, run(given.toml, given.market, setup)) == no_difference);
  return expected;
}

TEST_CASE("random formulas give what the reference gives", "[reference]") {
  for (const BackendChoice backend : backends()) {
    Exercised coverage;
    std::size_t signals = 0;
    std::size_t late = 0;
    for (unsigned seed = 0; seed < seed_count(200); ++seed) {
      const Outcome outcome =
          check_against_reference({seed, small_shape(seed, 800), 70}, {backend, 300}, coverage);
      signals += outcome.signals.size();
      late += outcome.late;
    }
    CHECK(signals > 1000);
    CHECK(late > 100);
    CHECK(coverage.loose < coverage.rounded / 100);
    CHECK(coverage.past_max_steps > 1000);
    CHECK(coverage.past_max_keys > 1000);
    for (const auto& function : reference::functions()) {
      INFO(function.label());
      CHECK(coverage.defined[function.label()] > 100);
    }
    for (const auto& input : reference::inputs()) {
      INFO(input.name);
      CHECK(coverage.defined[input.name] > 100);
    }
  }
}

TEST_CASE("each function gives what the reference gives, wherever it stands", "[reference]") {
  for (const BackendChoice backend : backends()) {
    for (unsigned seed = 0; seed < seed_count(1); ++seed) {
      Random random(7'000'000 + seed);
      for (const reference::Function& function : reference::functions()) {
        Case given(random.bits(), small_shape(4, 600), 12);
        given.use(reference::showcase_spec(given.random, function));
        Exercised coverage;
        check_against_reference(given, {backend, 97, 2, {Interest::all}, given.cuts(2)}, coverage);
        for (const std::string& use : reference::uses_of(function)) {
          INFO(given.label << function.label() << use);
          CHECK(coverage.defined[function.label() + use] > 10);
        }
      }
    }
  }
}

TEST_CASE("cross-sections of thousands of symbols give what the reference gives", "[reference][large]") {
  // A GPU merges these in two kinds of memory. The second step has few, and the prices tie.
  const SymbolId symbols = GENERATE(4500U, 30'000U);
  Case given(0, small_shape(0, 1), 2);
  given.market = {};
  for (SymbolId symbol = 0; symbol < symbols; ++symbol)
    given.market.symbols.push_back("S" + std::to_string(symbol));
  for (const Nanos time : {Nanos{0}, second, 2 * second}) {
    for (SymbolId symbol = 0; symbol < symbols; symbol += time == second ? 1000 : 1) {
      const double price = static_cast<double>(given.random.between(-500, 4000)) / 100;
      given.market.ticks.emplace_back(
          trade_event(time, symbol, price, static_cast<double>(given.random.below(12))));
    }
  }
  using reference::applied;
  using reference::named;
  reference::FrameSpec frame{.name = "f", .every = reference::Every::period, .period = second};
  for (const reference::Function& function : reference::functions()) {
    if (function.sight != reference::Sight::other_symbols || function.name == "of") continue;
    // Some members and some groups are undefined.
    reference::Expression call = applied(function.name, {applied("sqrt", {named("close")})});
    if (function.name == "cs_quantile") call.arguments.push_back(reference::number(0.3));
    if (function.signature.ends_with('g'))
      call.arguments.push_back(applied("floor", {applied("/", {reference::number(1000), named("volume")})}));
    frame.values.push_back({"v" + std::to_string(frame.values.size()), call});
  }
  given.use({.frames = {frame}});
  for (const BackendChoice backend : backends()) {
    Exercised coverage;
    check_against_reference(given, {backend, 0, 3}, coverage);
    CHECK(coverage.loose == 0);
    CHECK(coverage.defined["rank(xg)"] > symbols * 4 / 3);
  }
}

TEST_CASE("many symbols and long windows give what the reference gives", "[reference]") {
  for (const BackendChoice backend : backends()) {
    Exercised coverage;
    for (unsigned seed = 0; seed < seed_count(6); ++seed) {
      const MarketShape shape{12'000, seed % 2 == 0 ? 1500U : 3U, seed % 2 == 0 ? 20 * second : 20 * minute};
      check_against_reference({1'000'000 + seed, shape, 600}, {backend, 5000, 3}, coverage);
    }
    CHECK(coverage.loose < coverage.rounded / 100);
  }
}

TEST_CASE("tiny batches give the same bits", "[bits]") {
  for (unsigned seed = 0; seed < seed_count(12); ++seed) {
    const Case given(2'000'000 + seed, small_shape(seed, 200), 12);
    INFO(given.label);
    check_same_bits(given.toml, given.market, {{.batch = 1}, {.batch = 3, .threads = 2}, {.batch = 7}});
  }
}

TEST_CASE("batch sizes, threads and back ends give the same bits", "[bits]") {
  for (unsigned seed = 0; seed < seed_count(40); ++seed) {
    const Case given(3'000'000 + seed, {3000, 1 + seed * seed % 97, 3 * minute}, 200);
    INFO(given.label);
    check_same_bits(given.toml, given.market,
                    {{.batch = 61, .threads = 2}, {.batch = 1021, .threads = 5}, {}});
  }
}

TEST_CASE("a feed of whole bars gives the same bits, with one period in each batch", "[bits]") {
  // Then the host knows the count of rows before a GPU has built them, and values leave as they are made.
  const std::string toml = R"toml(
    [frames.f]
    every = "1s"
    [frames.f.values]
    mean = "sma(close, 3)"
    trend = "rank(ema(close, 2) - open)"
    breadth = "cs_mean(close > open)"
    plain = "high"
    [frames.f.signals]
    high_rank = "trend > 0.9"
    [frames.without_market]
    every = "1s"
    values = { mean = "sma(close, 3)", spread = "ask - bid" })toml";
  for (const int symbols : {3, 700, 2500, 7000}) {
    Random random(symbols);
    Market market;
    for (Nanos time = 0; time < 6 * second; time += second) {
      for (int tick = 0; tick < 2 * symbols; ++tick) {
        market.trade(time + tick, "S" + std::to_string(random.below(symbols)),
                     static_cast<double>(random.between(1, 50)), 1);
        Event& last = market.ticks.back();
        if (time % (2 * second) == 0 && random.chance(0.2))
          last = quote_event(last.time, last.symbol, last.price, 1, last.price + 1, 1);
      }
      market.clock(time + second);
    }
    const auto period = 2 * static_cast<std::size_t>(symbols) + 1;
    const Outcome outcome = check_same_bits(toml, market, {{.batch = period}, {.batch = period + 1}});
    CHECK(outcome.signals.size() > static_cast<std::size_t>(symbols) / 4);
  }
}

TEST_CASE("restarts give the same bits", "[bits][restart]") {
  for (unsigned seed = 0; seed < seed_count(60); ++seed) {
    Case given(8'000'000 + seed, small_shape(seed, 1000), 70);
    INFO(given.label);
    check_same_bits(given.toml, given.market, {{.batch = 211, .threads = 2, .restarts = given.cuts(4)}});
  }
}

TEST_CASE("a restart after every tick gives the same bits", "[bits][restart]") {
  for (unsigned seed = 0; seed < seed_count(4); ++seed) {
    const Case given(9'000'000 + seed, {50, 2, 20 * second}, 5);
    INFO(given.label);
    Setup setup;
    for (std::size_t i = 0; i <= given.market.ticks.size(); ++i) setup.restarts.push_back(i);
    check_same_bits(given.toml, given.market, {setup});
  }
}

TEST_CASE("every function of TA-Lib gives the same bits after restarts", "[bits][restart]") {
  std::ostringstream toml;
  toml << std::ifstream("tests/data/every_function.toml").rdbuf();
  Random random(1);
  Market market;
  for (const char* symbol : {"A", "B"}) {
    std::int64_t cents = 5000;
    for (Nanos time = 0; time < 300 * minute; time += 15 * second) {
      cents += random.between(-9, 9);
      market.trade(time, symbol, static_cast<double>(cents) / 100,
                   static_cast<double>(random.between(1, 99)));
    }
  }
  std::ranges::stable_sort(market.ticks, {}, &Event::time);
  const Table table =
      check_same_bits(toml.str(), market, {{.batch = 331, .threads = 2, .restarts = {45, 403, 1699}}})
          .table("bar");
  REQUIRE(table.names.size() > 250);
  CHECK(std::ranges::count_if(table.rows.back().values, [](double x) { return std::isnan(x); }) < 10);
}

TEST_CASE("random formulas over a large market give the same bits", "[bits][large]") {
  for (unsigned seed = 0; seed < seed_count(3); ++seed) {
    const Case given(4'000'000 + seed, {180'000, 3000, minute}, 3000);
    INFO(given.label);
    check_same_bits(
        given.toml, given.market,
        {{.batch = 2503, .threads = 3}, {.batch = 1 << 17, .threads = 8}, {.batch = 1 << 18, .threads = 2}});
  }
}

TEST_CASE("every kind of node over a large market gives the same bits", "[bits][large]") {
  const std::string toml = R"toml(
    [frames.s1]
    every = "1s"
    [frames.s1.values]
    trend = "ema(close, 5) - sma(vwap, 7)"
    heat = "rank(volume / sma(volume, 3))"
    swing = "atr(3) * willr(4) + (buy_volume - sell_volume) / trades + open"
    spread = "coalesce(ask - bid, s5.move)"
    mood = "ema(cs_mean(close > open), 3)"
    edge = "neutralize(returns(close), trades > 2) + mood + of('BUSY', close)"
    [frames.s1.signals]
    hot = { when = "heat > 0.9 and trend > 0", on = "cross" }

    [frames.s5]
    every = "5s"
    values = { move = "rank(returns(close))" }

    [frames.s2]
    every = "2s"
    values = { last = "tick.short" }

    [frames.book]
    every = "quote"
    values = { lean = "sma(bid_size - ask_size, 9) + s1.heat" }

    [frames.tick]
    every = "trade"
    [frames.tick.values]
    short = "zscore(price, 20)"
    long = "zscore(price, 2500) + ts_max(price, 1700) - ts_min(price, 300) + delay(price, 2100)"
    paired = "correl(price, ts_sum(volume, 3), 33)"
    smooth = "rsi(price, 14) + log(abs(ema(price, 1500))) + exp(side) + volume ^ 0.3"
    others = "coalesce(s1.trend, 0) + coalesce(bid, 0) + coalesce(book.lean, 0)"
    recent = "zscore(price, 2s) + ts_max(size, 100ms) + median(price, 50ms)"
    by_side = "per(side, sma(price, 40) + prev(size, 0))"
    looped = "price + sma(prev(looped, 0), 20ms) / 2 + decayed_sum(volume, 1s)"
    [frames.tick.signals]
    spike = { when = "abs(short) > 2", on = "every", cooldown = "1s" }
    turn = "cross_above(price, ema(price, 50))"
  )toml";
  // This seed gives a grace, quotes, late trades, and one symbol an eighth of all ticks.
  Random random(13);
  const Market market = reference::random_market(random, {300'000, 5000, minute});
  const Outcome outcome = check_same_bits(
      toml, market, {{.batch = 1499, .threads = 2}, {.batch = 1 << 18, .threads = 7, .restarts = {170'000}}});

  CHECK(outcome.late > 0);
  CHECK(outcome.signals.size() > 1000);
  for (const Table& table : outcome.tables) {
    for (const std::string& name : table.names) {
      INFO(name);
      CHECK(std::ranges::count_if(outcome.column(table.frame, name),
                                  [](double x) { return x < 0 || x > 0; }) > (name == "mood" ? 50 : 1000));
    }
  }
}

TEST_CASE("extremes and averages of long runs give the same bits", "[bits][large]") {
  // A few prices pass the most that an average accepts, and a few undefined sizes leave gaps.
  Random random(17);
  Market market;
  for (Nanos time = 0; time < 40'000; ++time) {
    const double price = random.chance(0.003) ? 1.2e308 : static_cast<double>(random.between(1, 9000));
    market.trade(time, "S" + std::to_string(random.below(1 + random.below(12))), price,
                 random.chance(0.0005) ? none : 1);
  }
  std::string toml = "[frames.tick]\nevery = 'trade'\n[frames.tick.values]\ngappy = 'price * size'\n";
  // Lengths lie around powers of two, and the longest that a GPU's table takes.
  for (const int n : {2, 3, 4, 5, 31, 32, 33, 128, 129, 256, 257, 700, 1280, 1281}) {
    for (const std::string call : {"ts_min(price", "ts_max(price", "ts_min(gappy", "ema(gappy", "rsi(gappy"})
      toml += fmt::format("v{} = '{}, {})'\n", toml.size(), call, n);
  }
  const Outcome outcome = check_same_bits(
      toml, market, {{.batch = 97}, {.batch = 3001, .threads = 2}, {.batch = 1 << 16, .restarts = {25'000}}});
  for (const std::string& name : outcome.table("tick").names) {
    INFO(name);
    const auto undefined =
        std::ranges::count_if(outcome.column("tick", name), [](double x) { return std::isnan(x); });
    CHECK((undefined > 0 && undefined < 35'000));
  }
}

TEST_CASE("no value depends on a later tick", "[causal]") {
  for (unsigned seed = 0; seed < seed_count(40); ++seed) {
    Case given(5'000'000 + seed, small_shape(seed, 600), 20);
    Market past = given.market;
    past.ticks.resize(1 + given.random.below(past.ticks.size()));
    Nanos clock = min_time;
    for (const Event& tick : past.ticks) {
      clock = std::max(clock, tick.time - (tick.kind == EventKind::clock ? 0 : past.grace));
    }
    // Only the end of the input closes the bars that are still open at the cut.
    std::set<std::string> of_time_frames;
    for (const auto& frame : given.spec.frames) {
      if (frame.every != reference::Every::period) continue;
      of_time_frames.insert(frame.name);
      for (const auto& signal : frame.signals) of_time_frames.insert(signal.name);
    }
    const auto still_open = [&](const std::string& name, Nanos time) {
      return time > clock && of_time_frames.contains(name);
    };

    for (const BackendChoice backend : backends()) {
      INFO(given.label << describe({backend}) << ", cut at " << past.ticks.size());
      Outcome known = run(given.toml, past, {backend});
      Outcome whole = run(given.toml, given.market, {backend});
      for (std::size_t i = 0; i < known.tables.size(); ++i) {
        Table& table = known.tables[i];
        std::erase_if(table.rows, [&](const Row& row) { return still_open(table.frame, row.time); });
        whole.tables[i].rows.resize(std::min(table.rows.size(), whole.tables[i].rows.size()));
      }
      std::erase_if(known.signals,
                    [&](const Firing& firing) { return still_open(firing.signal, firing.time); });
      whole.signals.resize(known.signals.size());
      whole.late = known.late;
      REQUIRE(first_difference(known, whole) == no_difference);
    }
  }
}

/// The rows of `all` that a sink must get, and those that it did get besides.
Outcome rows_due(Outcome all, const Outcome& given, const std::vector<Interest>& interests) {
  const bool wants_some = std::ranges::count(interests, Interest::none) == 0;
  const FixedDemand demand(Interest::some);
  for (std::size_t i = 0; i < all.tables.size(); ++i) {
    std::set<std::pair<std::string, std::uint64_t>> got;
    for (const Row& row : given.tables[i].rows) got.emplace(row.symbol, row.step);
    std::erase_if(all.tables[i].rows, [&](const Row& row) {
      return !(wants_some && demand.wants(0, row.symbol)) && !got.contains({row.symbol, row.step});
    });
  }
  return all;
}

TEST_CASE("what a sink demands changes no value, step or signal", "[demand]") {
  using enum Interest;
  const std::vector<std::vector<Interest>> plans{{none}, {some}, {some, all}, {none, all, some}};
  for (unsigned seed = 0; seed < seed_count(25); ++seed) {
    const Case given(6'000'000 + seed, small_shape(seed, 600), 20);
    const Outcome everything = run(given.toml, given.market);
    for (const BackendChoice backend : backends()) {
      for (std::size_t plan = 0; plan < plans.size(); ++plan) {
        const Setup setup{backend, 53, 2, plans[plan]};
        INFO(given.label << describe(setup) << ", interests " << plan);
        const Outcome outcome = run(given.toml, given.market, setup);
        REQUIRE(first_difference(rows_due(everything, outcome, plans[plan]), outcome) == no_difference);
      }
    }
  }
}

}  // namespace
}  // namespace tapewarp::test
