// State that grows and shrinks with the market: windows by duration, and keys.
#include <fmt/format.h>

#include <map>

#include "engine/pool/state_pool.hpp"
#include "tests/engine/expect.hpp"
#include "tests/reference/generate.hpp"

namespace tapewarp::test {
namespace {

class CountedMemory final : public Memory {
 public:
  void* grow(void* /*block*/, std::size_t /*old_bytes*/, std::size_t wanted, Place /*place*/) override {
    bytes += wanted;
    return ::operator new(wanted);
  }
  void release(void* block, std::size_t freed, Place /*place*/) noexcept override {
    bytes -= freed;
    ::operator delete(block);
  }
  void upload(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) override {
    FAIL("a pool copies nothing");
  }
  void download(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) override {
    FAIL("a pool copies nothing");
  }

  std::size_t bytes = 0;
};

TEST_CASE("a pool's blocks never overlap, and what comes back is used again") {
  CountedMemory memory;
  StateBudget budget(std::size_t{1} << 30, "the test");
  StatePool pool(memory, budget, 1 << 18);
  const Resizer resize{&pool};
  constexpr BlockShape shape{2, 1};
  std::vector<Block> blocks(500);
  Random random(3);
  std::size_t most_words = 0;
  std::size_t words = 0;
  for (int turn = 0; turn < 20'000; ++turn) {
    const std::size_t owner = random.below(blocks.size());
    Block& block = blocks[owner];
    const std::size_t before = shape.words(block.capacity);
    REQUIRE(static_cast<std::size_t>(std::count(block.words, block.words + before, owner)) == before);
    resize({&block, block, shape, random.chance(0.1) ? 0 : std::uint64_t{8} << random.below(9)});
    std::fill_n(block.words, shape.words(block.capacity), owner);
    words += shape.words(block.capacity) - before;
    most_words = std::max(most_words, words);
  }
  CHECK(memory.bytes < most_words * sizeof(std::uint64_t) * 3 / 2);
}

TEST_CASE("a pool refuses to pass the memory, and names what to do") {
  CountedMemory memory;
  StateBudget budget(1 << 20, "the test");
  StatePool pool(memory, budget, 1 << 18);
  Block first{};
  Block other{};
  Resizer{&pool}({&first, first, {1, 0}, 1 << 16});
  CHECK_THROWS_WITH(Resizer{&pool}({&other, other, {1, 0}, 1 << 16}),
                    ContainsSubstring("would not fit") && ContainsSubstring("max_steps"));
  CHECK(memory.bytes <= 1 << 20);
}

TEST_CASE("a ring that keeps doubling leaves nothing behind, and its memory can go to symbols") {
  CountedMemory memory;
  StateBudget budget(13 << 20, "the test");
  budget.add_shared(1 << 20);
  StatePool pool(memory, budget, 1 << 18);
  const Resizer resize{&pool};
  Block ring{};
  for (std::uint64_t capacity = 8; capacity <= 1 << 20; capacity *= 2)
    resize({&ring, ring, {1, 0}, capacity});
  resize({&ring, ring, {1, 0}, 0});
  pool.trim();
  CHECK(memory.bytes == 0);
  CHECK(budget.room_for(13) == 13);
}

/// Three symbols, whose rate swings a thousandfold. Sizes are whole, so that any order sums them exactly.
Market bursts(std::size_t ticks, bool has_late_ticks) {
  Random random(5);
  Market market;
  Nanos time = 0;
  for (std::size_t i = 0; i < ticks; ++i) {
    time += random.between(0, i / 9000 % 2 == 0 ? 200 * microsecond : 200 * millisecond);
    const Nanos delay = has_late_ticks && random.chance(0.01) ? random.between(0, time / 1000) : 0;
    market.trade(time - delay, "S" + std::to_string(random.below(1 + random.below(3))),
                 static_cast<double>(random.between(1, 3000)) / 100,
                 static_cast<double>(random.between(1, 500)));
  }
  return market;
}

const std::vector<Setup> uneven_setups{{.batch = 61},
                                       {.batch = 2503, .threads = 3, .restarts = {8000, 21'000}},
                                       {.batch = 1 << 16, .restarts = {5000}}};

TEST_CASE("windows by duration and keys hold what bursts bring, as their room grows and shrinks") {
  const Market market = bursts(30'000, false);
  std::map<SymbolId, std::vector<Event>> earlier;
  std::map<std::pair<SymbolId, double>, std::vector<Event>> earlier_by_price;
  const auto sum_within = [](std::vector<Event>& ticks, const Event& last, Nanos duration) {
    ticks.push_back(last);
    double sum = 0;
    for (auto tick = ticks.rbegin(); tick != ticks.rend() && tick->time > last.time - duration; ++tick)
      sum += tick->size;
    return sum;
  };
  Numbers plain;
  Numbers keyed;
  for (const Event& tick : market.ticks) {
    plain.push_back(sum_within(earlier[tick.symbol], tick, second / 2));
    keyed.push_back(sum_within(earlier_by_price[{tick.symbol, tick.price}], tick, 10 * minute));
  }
  const std::string toml =
      one_value("trade", "ts_sum(size, 500ms)") + "values.y = 'per(price, ts_sum(size, 10m))'\n";
  for (Setup setup : uneven_setups) {
    for (const BackendChoice backend : backends()) {
      setup.backend = backend;
      INFO(describe(setup));
      const Outcome outcome = run(toml, market, setup);
      CHECK(outcome.column("f", "x") == plain);
      CHECK(outcome.column("f", "y") == keyed);
    }
  }
}

TEST_CASE("pooled state of every kind gives the same bits in long runs", "[bits][large]") {
  const std::string caps = GENERATE("", "max_steps = 900\nmax_keys = 70\n");
  std::string toml = "[frames.f]\nevery = 'trade'\n" + caps + R"toml(
    [frames.f.values]
    gappy = "size > 2 ? price : undefined"
    odd = "size > 30 ? size - 2 * floor(size / 2) : undefined"
    nested = "per(odd, per(floor(price), ema(size, 3) + delay(size, 2)))"
    stop = "per(odd, trail(price))"
    across = "per(odd, coalesce(trail(price), 7) + cumsum(2))"
    mixed = "per(odd, sma(prev(mixed, 0), 7)) / 2 + size"
    key_in_loop = "per(floor(prev(key_in_loop, 0) / 5), ts_max(size, 300ms) + ema(price, 2))"
    window_in_loop = "price + sma(prev(window_in_loop, 0), 400ms) / 2"
    count = "ts_sum(1, 1s)"
    lag = "delay(price, 300ms) + per(odd, delay(price, 70))"
    order = "median(price, 3ms) + per(odd, ts_rank(price, 20))"
  )toml";
  for (const char* length : {"1ms", "20ms", "400ms"}) {
    for (const char* call : {"ts_sum(gappy", "sma(price", "stddev(price", "correl(price, size",
                             "ts_min(price", "ts_argmax(price", "product(1 + price / 1e5"}) {
      toml += fmt::format("v{} = '{}, {})'\n", toml.size(), call, length);
      toml += fmt::format("v{} = 'per(odd, {}, {}))'\n", toml.size(), call, length);
    }
  }
  for (const int length : {2, 64, 700})
    toml += fmt::format("v{0} = 'per(odd, zscore(price, {1}) + ts_max(size, {1}))'\n", toml.size(), length);
  toml += "[functions]\n'trail(x)' = 'max(x, prev(trail, 0) * 0.99)'\n";

  const Market market = bursts(30'000, true);
  for (const Setup& setup : uneven_setups) {
    DYNAMIC_SECTION("batch " << setup.batch) {
      const Outcome outcome = check_same_bits(toml, market, {setup});
      for (const std::string& name : outcome.table("f").names) {
        INFO(name);
        CHECK(std::ranges::count_if(outcome.column("f", name), [](double x) { return !std::isnan(x); }) >
              1000);
      }
    }
  }
}

}  // namespace
}  // namespace tapewarp::test
