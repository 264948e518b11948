#include <fmt/core.h>

#include "formula/config.hpp"
#include "tests/frames/plain.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/random.hpp"

namespace tapewarp::test {
namespace {

/// Runs the ticks before `cut` under `first`, and the rest under `second` in a new pipeline, from a snapshot.
Outcome run_with_restart(const std::string& first, const std::string& second, const Market& market,
                         std::size_t cut, const Setup& setup) {
  Outcome whole;
  std::string saved;
  for (const bool is_first : {true, false}) {
    const Config config = parse_config(is_first ? first : second, "test.toml", {{"lots.csv", lots_csv}});
    Market part = market;
    const auto middle = market.ticks.begin() + static_cast<std::ptrdiff_t>(cut);
    part.ticks.assign(is_first ? market.ticks.begin() : middle, is_first ? middle : market.ticks.end());
    SymbolTable symbols;
    MarketSource source(part, symbols);
    Collector sink(config.plan, symbols);
    Pipeline pipeline(config.plan, symbols,
                      {.backend = setup.backend,
                       .batch_ticks = setup.batch,
                       .threads = setup.threads,
                       .grace = market.grace});
    std::atomic<bool> stop{false};
    if (is_first) {
      pipeline.feed(source, {&sink}, stop);
      saved = pipeline.snapshot().encode();
      whole = sink.outcome;
    } else {
      REQUIRE(pipeline.restore(saved).empty());
      REQUIRE(pipeline.run(source, {&sink}, stop));
      for (std::size_t i = 0; i < whole.tables.size(); ++i) {
        for (const Row& row : sink.outcome.tables[i].rows) whole.tables[i].rows.push_back(row);
      }
    }
    whole.late += pipeline.counts().late;
  }
  return whole;
}

/// Notes the most rows that a batch gives.
class RowCounter final : public Sink {
 public:
  std::shared_ptr<const Demand> demand() override { return demand_; }
  void write(const Results& results) override {
    most = std::max(most, results[0].count);
    total += results[0].count;
  }
  void finish(bool /*complete*/) override {}

  std::size_t most = 0;
  std::size_t total = 0;

 private:
  std::shared_ptr<const Demand> demand_ = std::make_shared<FixedDemand>(Interest::all);
};

RowCounter count_filled_rows(const Market& market, BackendChoice backend) {
  const Config config =
      parse_config("[frames.f]\nevery = '1s'\nempty = 'fill'\nvalues.v = 'volume'", "test.toml");
  SymbolTable symbols;
  MarketSource source(market, symbols);
  RowCounter counter;
  std::atomic<bool> stop{false};
  Pipeline(config.plan, symbols, {backend, 5000, 1}).run(source, {&counter}, stop);
  return counter;
}

}  // namespace

TEST_CASE("every kind of frame gives the plain result, whatever the batch, the threads and a restart") {
  for (unsigned seed = 0; seed < seed_count(120); ++seed) {
    const FramesCase test = random_case(seed);
    const std::string toml = test.toml();
    const Outcome expected = work_out(test);
    Random random(seed);
    for (const BackendChoice backend : backends()) {
      for (const std::size_t batch : {0, 1 + static_cast<int>(seed % 3), 40}) {
        const Setup setup{backend, batch, random.pick({1U, 3U})};
        const std::size_t cut = batch == 0 ? 0 : random.below(test.market.ticks.size());
        CAPTURE(seed, toml, describe(setup), cut);
        REQUIRE(first_difference(expected, run_with_restart(toml, toml, test.market, cut, setup)) ==
                no_difference);
      }
    }
  }
}

TEST_CASE("at a bar's last trade a forming value is the one that it closes with, and changes nothing") {
  // `gappy` is sometimes undefined, and closes often tie.
  const std::vector<std::string> formulas{"vwap + bid",
                                          "delay(close, 1)",
                                          "delay(gappy, 3)",
                                          "sma(close, 1)",
                                          "sma(gappy, 3)",
                                          "ts_sum(volume, 2)",
                                          "ts_min(gappy, 3)",
                                          "ts_max(high, 5)",
                                          "var(close, 1)",
                                          "var(close, 2)",
                                          "var(gappy, 4)",
                                          "covariance(close, volume, 4)",
                                          "product(close, 3)",
                                          "product(close, 1)",
                                          "decay_linear(close, 5)",
                                          "ts_argmax(close, 4)",
                                          "ts_argmin(close, 2)",
                                          "ema(gappy, 4)",
                                          "ema(gappy, 4, 'first')",
                                          "ema(gappy, 4, 50)",
                                          "rsi(close, 3)",
                                          "rsi(gappy, 3)",
                                          "atr(3)",
                                          "last(gappy, volume > 6)",
                                          "bars_since(gappy > 100)",
                                          "cumsum(gappy, volume > 9)",
                                          "cummax(gappy, volume > 9)",
                                          "cummin(low)",
                                          "prev(gappy)",
                                          "trail",
                                          "decayed_mean(gappy, 20s)",
                                          "seconds_since(close > 100)",
                                          "new_session",
                                          "cross_above(close, sma(close, 3))",
                                          "ema(ema(close, 3) - sma(close, 4), 3)"};
  Random random(1);
  Market market;
  market.quote(0, "A", 99, 101).quote(0, "B", 98, 102);
  for (Nanos time = 0; market.ticks.size() < 1500; time += random.between(1, 4000) * millisecond) {
    market.trade(time, random.pick({"A", "B"}), static_cast<double>(random.between(99, 102)),
                 static_cast<double>(random.between(1, 5)));
  }
  for (const std::string every : {"10s", "7 volume"}) {
    std::string bars = fmt::format(
        "[frames.m]\nevery = '{}'\nvalues.gappy = 'volume == 8 ? undefined : close'\n"
        "values.trail = 'max(prev(trail, low) - 0.5, low)'\n",
        every);
    std::string ticks = "[frames.t]\nevery = 'trade'\n";
    for (std::size_t i = 0; i < formulas.size(); ++i) {
      bars += fmt::format("values.v{} = \"{}\"\n", i, formulas[i]);
      ticks += fmt::format("values.v{0} = 'forming(m.v{0})'\n", i);
    }
    for (const BackendChoice backend : backends()) {
      const Outcome both = run(ticks + bars, market, {backend, 37});
      CHECK(first_difference(run(bars, market, {backend}), {{both.table("m")}}) == no_difference);
      if (every != "10s") continue;
      const std::vector<Row>& trades = both.table("t").rows;
      for (const Row& bar : both.table("m").rows) {
        const auto last = std::find_if(trades.rbegin(), trades.rend(), [&](const Row& trade) {
          return trade.symbol == bar.symbol && trade.time < bar.time;
        });
        for (std::size_t i = 0; i < formulas.size(); ++i) {
          const double closed = bar.values[i + 2];
          const double forming = last->values[i];
          if (std::isnan(closed) ? std::isnan(forming)
                                 : forming == Approx(closed).epsilon(1e-11).margin(1e-11))
            continue;
          FAIL(formulas[i] << " at step " << bar.step << " closes with " << closed << ", not " << forming);
        }
      }
    }
  }
}

TEST_CASE("a long gap is filled in batches of bounded size") {
  Market market;
  for (int i = 0; i < 100; ++i) market.trade(0, fmt::format("S{}", i), 1);
  market.trade(at(2999), "S0", 1);
  for (const BackendChoice backend : backends()) {
    const RowCounter counter = count_filled_rows(market, backend);
    CHECK(counter.total == 300'000);
    CHECK(counter.most <= 5100);
  }
}

TEST_CASE("filling stops a million steps after the last trade, and resumes with the next") {
  Market market;
  market.trade(0, "A", 1).trade(at(2e9), "A", 1).trade(at(2e9 + 2), "A", 1);
  CHECK(count_filled_rows(market, BackendChoice::cpu).total == 1 + 1'000'000 + 3);
}

TEST_CASE("new holidays cost no state, and an open bar keeps its end") {
  const auto config = [](std::string_view early_closes) {
    return fmt::format(
        "[session]\ntimezone = 'UTC'\nopen = '9:00'\nclose = '16:00'\nearly_closes = {{ {} }}\n"
        "[frames.d]\nevery = 'session'\nempty = 'fill'\nvalues.total = 'cumsum(volume)'\n",
        early_closes);
  };
  Market market;
  for (const Nanos time : {10 * hour, 11 * hour, 14 * hour, day + 10 * hour}) market.trade(time, "A", 1);
  const std::string usual = config("");
  const std::string early = config("1970-01-01 = '13:00'");
  const Outcome shortened = run_with_restart(usual, early, market, 1, {});
  CHECK(shortened.column("d", "total") == std::vector<double>{2, 3});
  CHECK(shortened.table("d").rows[0].time == 16 * hour);
  const Outcome lengthened = run_with_restart(early, usual, market, 1, {});
  CHECK(lengthened.column("d", "total") == std::vector<double>{2, 3, 4});
  CHECK(lengthened.table("d").rows[0].time == 13 * hour);
}

}  // namespace tapewarp::test
