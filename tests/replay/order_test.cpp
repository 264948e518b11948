#include <algorithm>
#include <thread>

#include "replay/join.hpp"
#include "replay/jump_guard.hpp"
#include "replay/merge.hpp"
#include "replay/pacer.hpp"
#include "replay/read_ahead.hpp"
#include "replay/read_buffer.hpp"
#include "replay/table_sort.hpp"
#include "tapewarp/error.hpp"
#include "tests/replay/support.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/random.hpp"

namespace tapewarp::test {
namespace {

using Times = std::vector<Nanos>;

std::unique_ptr<EventSource> trades_at(const Times& seconds) {
  Market market;
  for (const Nanos time : seconds) market.trade(time * second, "A", 1);
  return source_of(market);
}

Times seconds_of(EventSource& source, std::size_t chunk = 100) {
  Times seconds;
  for (const Event& tick : rows_of(source, chunk)) seconds.push_back(tick.time / second);
  return seconds;
}

Market stably_sorted(Market market) {
  std::ranges::stable_sort(market.ticks, {}, &Event::time);
  return market;
}

/// Time passes only in `sleep`.
class StillWatch final : public Stopwatch {
 public:
  explicit StillWatch(Nanos& time) : time_(time) {}
  Nanos now() override { return time_; }
  void sleep(Nanos duration) override { time_ += duration; }

 private:
  Nanos& time_;
};

}  // namespace

TEST_CASE("a table is sorted as std::stable_sort does it, in memory and through the disk") {
  // All in memory; a table that just fills a chunk; one merge; and merges of merges, also on threads.
  const SortLimits limits = GENERATE(SortLimits{}, SortLimits{3000, 2}, SortLimits{500, 1024},
                                     SortLimits{64, 3}, SortLimits{100, 4, 3}, SortLimits{300, 4, 5});
  Random random(1);
  const std::vector<std::function<Nanos(Nanos row)>> orders{
      [](Nanos row) { return row / 3; },
      [](Nanos row) { return -row / 3; },
      [](Nanos) { return 5; },
      [](Nanos row) { return row % 700 * second; },
      [&](Nanos row) { return row + random.between(0, 20); },
      [&](Nanos) { return random.between(-5, 5) * 4096; },
      [&](Nanos) { return random.between(min_time, max_time); },
  };
  for (std::size_t order = 0; order < orders.size(); ++order) {
    for (const std::size_t rows : {0, 1, 3000}) {
      CAPTURE(limits.chunk_ticks, order, rows);
      Market table = random_market(order, rows, 9, true);
      for (std::size_t row = 0; row < rows; ++row)
        table.ticks[row].time = orders[order](static_cast<Nanos>(row));
      ReadContext context;
      const auto sorted = sort_table(source_of(table), 1000, context, limits);
      const Market actual{table.symbols, rows_of(*sorted, random.pick({1, 77, 5000}))};
      CHECK(difference(actual, stably_sorted(table)) == nothing);
      CHECK((context.counts.work_done == 1000 && context.counts.work_total == 1000));
    }
  }
}

TEST_CASE("threads write and read the blocks of a long table at once") {
  constexpr std::size_t rows = 300'000;
  const Nanos disorder = GENERATE(0, 1000);
  Market table = random_market(1, rows, 9, true);
  Random random(1);
  for (std::size_t row = 0; row < rows; ++row)
    table.ticks[row].time = static_cast<Nanos>(row) + random.between(0, disorder);
  ReadContext context;
  const auto sorted = sort_table(source_of(table), 0, context, {.chunk_ticks = 280'000, .threads = 3});
  CHECK(difference({table.symbols, rows_of(*sorted, 170'000)}, stably_sorted(table)) == nothing);
}

TEST_CASE("a table that is stopped while it is taken in gives nothing") {
  ReadContext context;
  const auto sorted = sort_table(trades_at({3, 2, 1}), 0, context, {2, 2});
  context.stop = true;
  CHECK(seconds_of(*sorted).empty());
}

TEST_CASE("a source that is read ahead gives the same events") {
  const Market market = random_market(5, GENERATE(0, 100, 40'000), 30, true);
  ReadContext context;
  {
    ReadAhead ahead(source_of(market), context);
    CHECK(difference({market.symbols, rows_of(ahead, GENERATE(7, 30'000))}, market) == nothing);
  }
  CHECK_FALSE(context.stop);
}

/// Reads until it is stopped, and then fails.
class Unending final : public EventSource {
 public:
  explicit Unending(const ReadContext& context) : context_(context) {}

  std::size_t read(EventSpan /*out*/) override {
    while (!context_.stop) std::this_thread::yield();
    throw Error("stopped");
  }
  ClockRules clock_rules() const override { return ClockRules::table(); }

 private:
  const ReadContext& context_;
};

TEST_CASE("reading ahead keeps its failure for the first read, and is stopped if that never comes") {
  ReadContext context;
  CHECK_FALSE(ReadAhead(std::make_unique<Unending>(context), context).wait(millisecond));
  CHECK(context.stop);
  ReadAhead failing(std::make_unique<Unending>(context), context);
  CHECK_THROWS_WITH(rows_of(failing), "stopped");
}

TEST_CASE("a merge goes by time, and ties by the order of the inputs") {
  const std::size_t count = GENERATE(2, 3, 600);
  const std::size_t chunk = GENERATE(1, 1000, 20'000);
  Random random(count);
  Market all{{"S0"}};
  std::vector<MergeInput> inputs;
  for (std::size_t input = 0; input < count; ++input) {
    // Some are empty, and some longer than their share of the merge's buffer.
    Market part = random_market(input, input < 2 ? 9000 : random.pick({0, 1, 20}), 1, true);
    for (Event& tick : part.ticks) tick.time = floor_to(tick.time, (input % 2 == 0 ? 1 : 20) * millisecond);
    all.ticks.insert(all.ticks.end(), part.ticks.begin(), part.ticks.end());
    inputs.push_back({source_of(part), random.chance(0.5)});
  }
  const ReadContext context;
  const auto merged = merge_by_time(std::move(inputs), context);
  CHECK(difference({all.symbols, rows_of(*merged, chunk)}, stably_sorted(all)) == nothing);
}

TEST_CASE("a merge keeps the disorder within a stream, and a join keeps all") {
  const ReadContext context;
  std::vector<MergeInput> inputs;
  inputs.push_back({trades_at({1, 5, 2, 7})});
  inputs.push_back({trades_at({3, 6})});
  const auto merged = merge_by_time(std::move(inputs), context);
  CHECK(seconds_of(*merged) == Times{1, 3, 5, 2, 6, 7});

  std::vector<std::unique_ptr<EventSource>> parts;
  for (const Times& part : {Times{}, Times{4, 9}, Times{}, Times{8, 1}}) parts.push_back(trades_at(part));
  const auto joined = join(std::move(parts), {}, context);
  CHECK(seconds_of(*joined) == Times{4, 9, 8, 1});
}

TEST_CASE("a lone jump is rejected, and one that the next event or the end confirms is not") {
  const std::size_t chunk = GENERATE(1, 2, 3, 100);
  const std::vector<std::pair<Times, Times>> cases{
      {{10, 86'410, 11, 12}, {10, 11, 12}},
      {{10, 86'410, 11, 86'412, 13, 14}, {10, 11, 13, 14}},
      {{10, 86'410, 86'411, 12}, {10, 86'410, 86'411, 12}},
      {{10, 86'410}, {10, 86'410}},
      {{10, 86'410, 999'999, 86'411}, {10, 86'410, 86'411}},
      // The clock is a second, the grace, behind the latest event.
      {{10, 3609, 11}, {10, 3609, 11}},
      {{10, 3610, 11}, {10, 11}},
  };
  for (const auto& [input, expected] : cases) {
    CAPTURE(input, chunk);
    Run run;
    CHECK(seconds_of(*guard_jumps(trades_at(input), second, hour, "in", run.context), chunk) == expected);
    CHECK(run.context.counts.rejected == input.size() - expected.size());
    const bool lags = expected.back() < expected[expected.size() - 2] - 3600;
    CHECK((run.warnings.find("behind the clock") != std::string::npos) == lags);
    CHECK(std::ranges::count(run.warnings, '\n') == (input == expected ? 0 : 1) + (lags ? 1 : 0));
  }
}

TEST_CASE("a move of the clock is no jump, and neither confirms nor refutes one") {
  const auto guarded = [](const Market& market) {
    ReadContext context;
    return seconds_of(*guard_jumps(source_of(market), 0, hour, "in", context));
  };
  CHECK(guarded(Market().trade(0, "A", 1).clock(at(9000)).trade(at(9001), "A", 1).trade(at(5), "A", 1)) ==
        Times{0, 9000, 9001, 5});
  CHECK(guarded(Market().trade(0, "A", 1).trade(at(9000), "A", 1).clock(at(1)).trade(at(2), "A", 1)) ==
        Times{0, 1, 2});
}

TEST_CASE("a bar or a row with further numbers is never rejected, and judges a jump like any event") {
  const std::size_t chunk = GENERATE(1, 2, 100);
  using Add = std::function<void(Market&, Nanos)>;
  const std::vector<Add> shielded{
      [](Market& market, Nanos time) { market.bar(time, "A", 1, 2, 0, 1, 5); },
      [](Market& market, Nanos time) { market.trade(time, "A", 1).with("x", 2); },
      [](Market& market, Nanos time) { market.values(time, "A").with("x", 2); },
  };
  // A negative time is that of the shielded row.
  const std::vector<std::pair<Times, Times>> cases{
      {{10, -9000, 11}, {10, -9000, 11}},
      {{10, 9000, -9001, 11}, {10, 9000, -9001, 11}},
      {{10, 9000, -11, 12}, {10, -11, 12}},
      {{10, 9000, 11, -12, 13}, {10, 11, -12, 13}},
  };
  for (const Add& add : shielded) {
    const auto market_of = [&](const Times& seconds) {
      Market market;
      for (const Nanos time : seconds)
        time < 0 ? add(market, -time * second) : void(market.trade(time * second, "A", 1));
      return market;
    };
    for (const auto& [input, expected] : cases) {
      ReadContext context;
      const auto guarded = guard_jumps(source_of(market_of(input)), 0, hour, "in", context);
      CHECK(difference({{"A"}, rows_of(*guarded, chunk)}, market_of(expected)) == nothing);
    }
  }
}

TEST_CASE("a buffer for reading holds fewer rows when they are wide") {
  Market market;
  for (int row = 0; row < 3000; ++row) market.trade(row, "A", 1);
  const auto second_read = [&] {
    const auto source = source_of(market);
    ReadBuffer buffer(2000);
    buffer.read(*source);
    const EventSpan rows = buffer.read(*source);
    return std::pair(rows.count, rows.count * rows.row_bytes());
  };
  CHECK(second_read().first == 2000);
  for (const std::size_t row : {0, 16}) {
    for (int column = 0; column < 200; ++column) market.ticks[row].further[std::to_string(column)] = 1;
  }
  CHECK(second_read().second <= 2000 * usual_row_bytes);
}

TEST_CASE("paced ticks come when they are due, and a slow reader catches up") {
  Nanos now = 0;
  ReadContext context;
  const auto paced = pace(trades_at({100, 100, 110, 105, 120, 130, 140, 9999}), 10, context,
                          std::make_unique<StillWatch>(now));
  const EventBuffer buffer(10);
  const auto next = [&] {
    const std::size_t count = paced->read(buffer.span());
    return std::pair(count, now / second);
  };
  using Read = std::pair<std::size_t, Nanos>;
  CHECK(next() == Read{2, 0});
  CHECK(next() == Read{2, 1});
  now = at(3.5);
  CHECK(next() == Read{2, 3});
  CHECK(next() == Read{1, 4});
  CHECK(now == 4 * second);
  context.stop = true;
  CHECK(next() == Read{0, 4});
}

}  // namespace tapewarp::test
