#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <thread>

#include "cuda/compiled/compiling.hpp"
#include "cuda/compiled/loop_code.hpp"
#include "cuda/compiled/map_code.hpp"
#include "tests/reference/generate.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace tapewarp::test {
namespace {

using cuda::Compiling;

/// Between them, they have each class of op that a loop may hold. `gappy` is sometimes undefined or huge.
const std::string loops = R"toml(
  [frames.tick]
  every = "trade"
  [frames.tick.values]
  gappy = "price * size"
  stop = "price < prev(stop, 0) ? price * 0.995 : max(prev(stop, 0), price * 0.995)"
  wider = "price < prev(wider, 0) ? price * 0.9 : max(prev(wider, 0), price * 0.9)"
  gappy_stop = "gappy > prev(gappy_stop, 1) ? gappy * 1.01 : min(prev(gappy_stop, 1), gappy * 1.01)"
  parabola = "sar()"
  trend = "supertrend(10, 3).trend"
  swing = "zigzag(2).pivotidx"
  count = "prev(count, 0) + 1"
  latch = "(prev(latch, price > 90) or price > 120) and not gappy < 80"
  toggle = "prev(toggle, price > 0) != (gappy > 100)"
  same = "(prev(same, price > 0) == (price >= 100)) ? price > 99 : price <= 101"
  odd_start = "prev(odd_start, 7) == price or prev(odd_start, 7) != 1"
  filled = "coalesce(gappy, prev(filled, 0) - 1) + defined(prev(filled) * gappy)"
  overflow = "prev(overflow, 1) * abs(price)"
  zeros = "min(-prev(zeros, 0), 0 * price)"
  curved = "log(abs(prev(curved, 1)) + price) + sqrt(exp(sin(prev(curved, 1)))) / (2 + cos(prev(curved, 1)))"
  bent = "floor(log10(price + atan(prev(bent, 1)))) + abs(prev(bent, 1)) ^ 0.3 + raw_fma(prev(bent, 1), 0.1, 1)"
  averaged = "ema(prev(averaged, 0) / 2 + gappy, 9) + coalesce(rsi(prev(averaged, 0) + price, 5), 0)"
  adaptive = "raw_smooth_by(gappy, price > prev(adaptive, 0), 3)"
  summed = "cumsum(prev(summed, 0) / 100 + size, price > 130) + cummax(prev(summed, 0) / 9, price < 70)"
  widest = "greatest(prev(widest, 0) - 1, gappy, 50) + least(prev(widest, 0), price, gappy) / 1000"
  echo = "gappy + coalesce(delay(prev(echo, 0), 3), 0) / 2 - coalesce(median(prev(echo, 0), 7), 0) / 4"
  slow = "price + coalesce(sma(prev(slow, 0), 40), 0) / 2 + coalesce(correl(prev(slow, 0), gappy, 9), 0)"
  timed = "price + coalesce(ts_max(prev(timed, 0), 70ms) / 4 + stddev(prev(timed, 0), 2s) / 4, 0)"
  keyed = "per(price > 100, max(prev(keyed, 0) - 0.1, gappy))"
)toml";

/// One symbol has half of the trades, and many have a few. Two of the busiest have no gaps.
Market wandering_market(Nanos ticks) {
  Random random(23);
  Market market;
  std::vector<double> prices(600, 100);
  for (Nanos time = 0; time < ticks; ++time) {
    const std::size_t symbol = random.chance(0.5) ? 0 : random.below(1 + random.below(1 + random.below(600)));
    double& price = prices[symbol];
    price = std::clamp(price + static_cast<double>(random.between(-100, 100)) / 50, 60.0, 140.0);
    const bool is_odd = symbol != 1 && symbol != 2 && random.chance(0.001);
    market.trade(time * millisecond, "S" + std::to_string(symbol), price,
                 !is_odd              ? 1
                 : random.chance(0.5) ? none
                                      : 1e306);
  }
  return market;
}

std::string random_formulas(std::uint64_t seed) {
  Random random(9'000'000 + seed);
  return to_toml(reference::random_spec(random, 40));
}

struct Pieces {
  explicit Pieces(const std::string& toml) : schedules(make_schedules(Process(toml, 0).plan, 0)) {
    for (const Schedule& schedule : schedules) {
      for (const Stage& stage : schedule.stages) {
        for (const Serial& serial : stage.serials) {
          if (const auto loop = cuda::shape_loop(schedule, serial)) shapes.push_back(loop->shape);
        }
        std::ranges::copy(cuda::cut_maps(stage.maps), std::back_inserter(maps));
      }
    }
  }

  std::vector<Schedule> schedules;
  std::vector<cuda::LoopShape> shapes;
  std::vector<std::span<const Instruction>> maps;
};

void check_module(const std::string& ptx) {
  // Only without a rounding mode may the driver fuse a multiply and an add.
  for (const char* loose : {"add.f64", "sub.f64", "mul.f64", "mad.f64", ".approx"})
    CHECK(ptx.find(loose) == std::string::npos);
  const auto path = std::filesystem::temp_directory_path() / fmt::format("tapewarp-{}.ptx", getpid());
  std::ofstream(path) << ptx;
  REQUIRE(std::system(
              fmt::format("ptxas -arch=sm_75 -O1 -Werror -o /dev/null '{}'", path.string()).c_str()) == 0);
  std::filesystem::remove(path);
}

bool has_card() {
  return backends().back() == BackendChoice::cuda;
}

/// Compiled and interpreted, against the CPU.
Outcome check_on_card(const std::string& toml, const Market& market, std::vector<Setup> setups) {
  Outcome expected = run(toml, market);
  for (Setup& setup : setups) {
    for (const Compiling when : {Compiling::at_first_use, Compiling::never}) {
      cuda::compiling = when;
      setup.backend = BackendChoice::cuda;
      INFO(describe(setup) << (when == Compiling::never ? ", interpreted" : ", compiled"));
      const std::uint64_t launches = cuda::compiled_launches;
      REQUIRE(first_difference(expected, run(toml, market, setup)) == no_difference);
      if (when == Compiling::never) CHECK(cuda::compiled_launches == launches);
    }
  }
  return expected;
}

TEST_CASE("the code for loops and maps assembles", "[ptxas]") {
  const Pieces own(loops);
  CHECK(own.shapes.size() > 20);
  check_module(cuda::write_loops(own.shapes));
  std::vector<cuda::LoopShape> shapes;
  for (unsigned seed = 0; seed < seed_count(8); ++seed) {
    const Pieces pieces(random_formulas(seed));
    shapes.insert(shapes.end(), pieces.shapes.begin(), pieces.shapes.end());
    check_module(cuda::write_maps(
        std::ranges::max(pieces.maps, {}, [](std::span<const Instruction> maps) { return maps.size(); })));
  }
  REQUIRE(!shapes.empty());
  check_module(cuda::write_loops(shapes));
}

TEST_CASE("loops that differ only in their constants and inputs have one shape") {
  const Pieces pieces(R"toml(
    [frames.tick]
    every = "trade"
    [frames.tick.values]
    a = "ema(prev(a, 1) * 0.5 + price, 9)"
    b = "ema(prev(b, 2) * 0.7 + size, 30)"
    c = "ema(prev(c, 2) * 0.7 - size, 30)")toml");
  std::set<std::string> keys;
  for (const cuda::LoopShape& shape : pieces.shapes) keys.insert(shape.key());
  CHECK(pieces.shapes.size() == 3);
  CHECK(keys.size() == 2);
}

std::string many_maps() {
  std::string toml = "[frames.tick]\nevery = 'trade'\n[frames.tick.values]\n";
  for (int i = 1; i <= 150; ++i) {
    toml += fmt::format("v{0} = '(price + {0}) * (size - {0}.5) / max(price - {0}, {1}) + (price + {0})'\n",
                        i, i > 40 ? fmt::format("v{}", i - 40) : "1");
  }
  return toml;
}

TEST_CASE("a long pass of maps is cut where no value is under way") {
  const Pieces pieces(many_maps());
  CHECK(pieces.maps.size() > 1);
  for (const std::span<const Instruction> maps : pieces.maps) {
    std::set<std::uint32_t> locals;
    for (const Instruction& map : maps) {
      for (const Operand& operand : map.arguments) {
        if (operand.kind == Operand::Kind::local) CHECK(locals.contains(operand.index));
        if (operand.kind == Operand::Kind::previous) CHECK(&map != maps.data());
      }
      if (map.result.kind == Operand::Kind::local) locals.insert(map.result.index);
    }
  }
}

TEST_CASE("compiled loops give the CPU's bits, over long and short runs and gaps", "[bits][loops]") {
  if (!has_card()) return;
  const std::uint64_t launches = cuda::compiled_launches;
  Setup setup;
  SECTION("small batches") {
    setup = {.batch = 97};
  }
  SECTION("middling batches") {
    setup = {.batch = 3001};
  }
  SECTION("large batches") {
    setup = {.batch = 1 << 16, .restarts = {19'000, 20'000}};
  }
  const Outcome outcome = check_on_card(loops, wandering_market(50'000), {setup});
  CHECK(cuda::compiled_launches > launches + 50'000 / setup.batch);
  for (const std::string& name : outcome.table("tick").names) {
    INFO(name);
    CHECK(std::ranges::count_if(outcome.column("tick", name), [](double x) { return !std::isnan(x); }) >
          5000);
  }
}

TEST_CASE("compiled maps give the CPU's bits", "[bits][maps]") {
  if (!has_card()) return;
  const std::uint64_t launches = cuda::compiled_launches;
  check_on_card(many_maps(), wandering_market(40'000), {{.batch = 17'001}});
  CHECK(cuda::compiled_launches == launches + 2 * Pieces(many_maps()).maps.size());
}

TEST_CASE("every recurrence over a busy symbol gives the CPU's bits", "[bits][recurrences]") {
  if (!has_card()) return;
  std::string toml = R"toml(
    [frames.tick]
    every = "trade"
    signals = { rested = { when = "gappy > 100", on = "every", cooldown = "70ms" } }
    [frames.tick.values]
    gappy = "price * size"
    before = "prev(gappy)"
    sum = "cumsum(gappy, price > 139)"
    peak = "cummax(gappy, price < 61)"
    held = "last(gappy, price > 130)"
    adaptive = "raw_smooth_by(gappy, price > 100, 3)"
  )toml";
  for (int n = 2; n < 400; n += 19)
    toml += fmt::format("a{0} = 'dema(gappy, {0})'\nb{0} = 'rsi(gappy, {0})'\n", n);
  check_on_card(toml, wandering_market(70'000),
                {{.batch = 16'999}, {.batch = 1 << 17, .restarts = {30'000}}});
}

TEST_CASE("random formulas give the CPU's bits when compiled", "[bits][random]") {
  if (!has_card()) return;
  const std::uint64_t launches = cuda::compiled_launches;
  for (unsigned seed = 0; seed < seed_count(12); ++seed) {
    Random random(seed);
    const std::string toml = random_formulas(seed);
    INFO(toml);
    check_on_card(toml, reference::random_market(random, {45'000, 3 + 20 * seed, minute}),
                  {{.batch = 1021}, {.batch = 1 << 16}});
  }
  CHECK(cuda::compiled_launches > launches);
}

TEST_CASE("a loop is interpreted until it has been compiled, and other constants share its code", "[bits]") {
  if (!has_card()) return;
  const auto with_share = [](double share) {
    return fmt::format("[frames.tick]\nevery = 'trade'\nvalues = {{ x = 'abs(prev(x, 3) * {} - price)' }}",
                       share);
  };
  const Market market = wandering_market(4000);
  cuda::compiling = Compiling::in_background;
  const std::uint64_t kernels = cuda::compiled_kernels;
  for (const double share : {0.25, 0.75}) {
    Process process(with_share(share), 0, {.backend = BackendChoice::cuda, .batch = 500});
    process.feed(market, 0, 2000);
    while (cuda::compiled_kernels == kernels) std::this_thread::yield();
    const std::uint64_t launches = cuda::compiled_launches;
    CHECK(first_difference(run(with_share(share), market), process.finish(market, 2000)) == no_difference);
    CHECK(cuda::compiled_launches > launches);
  }
  CHECK(cuda::compiled_kernels == kernels + 1);
}

}  // namespace
}  // namespace tapewarp::test
