#include "tests/support/harness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "core/toml_file.hpp"
#include "cuda/compiled/compiling.hpp"
#include "formula/library.hpp"
#include "formula/lowering/lowering.hpp"

namespace tapewarp::test {
namespace {

constexpr std::string_view raw_functions = R"formulas(["Primitives"]
raw_fma(a, b, c) "Rounded once." = _fma(a, b, c);
raw_delay_by(x, steps, most: window) "A delay that varies." = _delay_by(x, steps, most);
raw_count_below(x, than, n: span, tie: constant) "A count." = _count_below(x, than, n, tie);
raw_newest_max(x, n: span) "Steps since the highest." = _window_newest_max(x, n);
raw_moment3(x, n: span) "A central moment." = _window_moment3(x, n);
raw_moment4(x, n: span) "A central moment." = _window_moment4(x, n);
raw_smooth_by(x, fast, seed: constant) "An average with two weights." = _smooth_by(x, fast ? 0.5 : 0.125, seed);
)formulas";

Plan compile(std::string_view toml) {
  static const formula::FunctionTable library = [] {
    formula::FunctionTable table = formula::standard_library();
    formula::add_library_file(table, {"raw.formulas", raw_functions});
    return table;
  }();
  const formula::Source source("test.toml", toml);
  std::ostringstream contents;
  const auto read_file = [&](const std::string& path) {
    contents.str("");
    contents << std::ifstream(path).rdbuf();
    return contents.view();
  };
  return formula::lower(formula::read_definitions({source.text(), source.name()}, read_file), library,
                        source);
}

}  // namespace

const std::vector<BackendChoice>& backends() {
  static const auto usable = []() -> std::vector<BackendChoice> {
    // In the background, chance would decide which code is tested.
    cuda::compiling = std::getenv("TAPEWARP_COMPILE_ALL") != nullptr ? cuda::Compiling::at_first_use
                                                                     : cuda::Compiling::never;
    const std::string reason = cuda_unavailable_reason();
    if (reason.empty()) return {BackendChoice::cpu, BackendChoice::cuda};
    if (std::getenv("TAPEWARP_REQUIRE_GPU") != nullptr) {
      throw std::runtime_error("TAPEWARP_REQUIRE_GPU is set, but " + reason);
    }
    fmt::print("SKIPPED: the CUDA back end: {}\n", reason);
    return {BackendChoice::cpu};
  }();
  return usable;
}

unsigned seed_count(unsigned usual) {
  const char* factor = std::getenv("TAPEWARP_SEED_FACTOR");
  return factor == nullptr ? usual : std::max(1U, static_cast<unsigned>(usual * std::stod(factor)));
}

std::size_t MarketSource::read(EventSpan out) {
  const std::size_t count = std::min(out.count, end_ - next_);
  for (std::size_t i = 0; i < count; ++i) {
    const Tick& given = market_.ticks[next_++];
    Event tick = given;
    if (tick.kind != EventKind::clock) tick.symbol = symbols_.intern(market_.symbols[tick.symbol]);
    out.set(i, tick);
    for (const auto& [name, value] : given.further) {
      if (double* cells = out.add_further(FurtherColumn::named(name))) cells[i] = value;
    }
  }
  return count;
}

Collector::Collector(const Plan& plan, const SymbolTable& symbols, const std::vector<Interest>& interests)
    : plan_(plan), symbols_(symbols) {
  for (const Interest interest : interests) demands_.push_back(std::make_shared<FixedDemand>(interest));
  for (const Frame& frame : plan.frames) {
    if (frame.values.empty()) continue;
    Table& table = outcome.tables.emplace_back(Table{frame.name});
    for (const Output& value : frame.values) table.names.push_back(value.name);
  }
}

void Collector::write(const Results& results) {
  collect_rows(results);
  collect_signals(results);
  ++writes_;
}

void Collector::collect_rows(const Results& results) {
  auto table = outcome.tables.begin();
  for (FrameId frame = 0; frame < plan_.frames.size(); ++frame) {
    if (plan_.frames[frame].values.empty()) continue;
    const FrameRows& rows = results.at(frame);
    for (std::size_t i = 0; i < rows.count; ++i) {
      Row row{rows.time[i], std::string(symbols_.name(rows.symbol[i])), rows.step[i]};
      row.values.resize(table->names.size());
      for (std::size_t v = 0; v < row.values.size(); ++v) row.values[v] = rows.column(v)[i];
      table->rows.push_back(std::move(row));
    }
    ++table;
  }
}

void Collector::collect_signals(const Results& results) {
  using Order = std::tuple<std::uint32_t, bool, Nanos, std::string_view>;
  std::vector<std::pair<Order, Firing>> fired;
  for (FrameId id = 0; id < plan_.frames.size(); ++id) {
    const Frame& frame = plan_.frames[id];
    const FrameRows& rows = results.at(id);
    for (std::size_t i = 0; i < rows.count; ++i) {
      for (std::size_t s = 0; s < frame.signals.size(); ++s) {
        if (!rows.fired(i, s)) continue;
        const std::string_view symbol = symbols_.name(rows.symbol[i]);
        fired.emplace_back(Order{rows.event[i], frame.cadence != Cadence::time, rows.time[i], symbol},
                           Firing{rows.time[i], std::string(symbol), frame.signals[s].name, rows.price[i]});
      }
    }
  }
  std::ranges::stable_sort(fired, {}, &std::pair<Order, Firing>::first);
  for (auto& [order, firing] : fired) outcome.signals.push_back(std::move(firing));
}

std::string describe(const Setup& setup) {
  std::string text =
      fmt::format("{}, batch {}, {} threads", setup.backend == BackendChoice::cuda ? "cuda" : "cpu",
                  setup.batch, setup.threads);
  for (const std::size_t restart : setup.restarts) text += fmt::format(", restart at {}", restart);
  return text;
}

Process::Process(std::string_view toml, Nanos grace, const Setup& setup, Nanos max_wait)
    : plan(compile(toml)),
      sink(plan, symbols, setup.interests),
      pipeline(plan, symbols,
               {.backend = setup.backend,
                .batch_ticks = setup.batch,
                .threads = setup.threads,
                .grace = grace,
                .late = {max_wait},
                .warn = [this](std::string_view text) { warnings.emplace_back(text); }}) {}

void Process::feed(const Market& market, std::size_t begin, std::size_t end) {
  MarketSource source(market, symbols, begin, end);
  pipeline.feed(source, {&sink}, stop);
  sink.outcome.late = pipeline.counts().late;
}

Outcome Process::finish(const Market& market, std::size_t begin) {
  MarketSource source(market, symbols, begin);
  if (!pipeline.run(source, {&sink}, stop)) throw std::logic_error("the run ended early");
  sink.outcome.late = pipeline.counts().late;
  return std::move(sink.outcome);
}

Outcome run(std::string_view toml, const Market& market, const Setup& setup) {
  Setup current = setup;
  auto process = std::make_unique<Process>(toml, market.grace, current, market.max_wait);
  Outcome outcome;
  std::size_t done = 0;
  for (const std::size_t restart : setup.restarts) {
    process->feed(market, std::exchange(done, restart), restart);
    const std::string saved = process->snapshot();
    outcome.append(std::move(process->sink.outcome));
    process.reset();
    current.backend = current.backend == backends().front() ? backends().back() : backends().front();
    process = std::make_unique<Process>(toml, market.grace, current, market.max_wait);
    // The symbols must not depend on keeping their numbers.
    process->symbols.intern(market.symbols[restart % market.symbols.size()]);
    if (!process->restore(saved).empty()) throw std::logic_error("a frame has changed in a restart");
  }
  outcome.append(process->finish(market, done));
  return outcome;
}

}  // namespace tapewarp::test
