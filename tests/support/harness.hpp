#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/pipeline/pipeline.hpp"
#include "tests/support/market.hpp"
#include "tests/support/outcome.hpp"

namespace tapewarp::test {

/// The CPU, and CUDA where it is usable. Where it is not, prints one `SKIPPED:` line, or throws if
/// TAPEWARP_REQUIRE_GPU is set.
const std::vector<BackendChoice>& backends();

/// `usual` times TAPEWARP_SEED_FACTOR.
unsigned seed_count(unsigned usual);

/// Interns each symbol only when its first tick is read, as a feed does.
class MarketSource : public EventSource {
 public:
  /// Gives the ticks from `begin` up to `end`.
  MarketSource(const Market& market, SymbolTable& symbols, std::size_t begin = 0, std::size_t end = SIZE_MAX)
      : market_(market), symbols_(symbols), next_(begin), end_(std::min(end, market.ticks.size())) {}

  std::size_t read(EventSpan out) override;
  ClockRules clock_rules() const override { return {market_.grace, never}; }
  void let_go(IdleSymbols& /*idle*/) override {}

 private:
  const Market& market_;
  SymbolTable& symbols_;
  std::size_t next_;
  std::size_t end_;
};

/// The same interest in every frame. `some` is the symbols whose last byte is even.
class FixedDemand final : public Demand {
 public:
  explicit FixedDemand(Interest interest) : interest_(interest) {}

  Interest interest(FrameId /*frame*/) const override { return interest_; }
  bool wants(FrameId /*frame*/, std::string_view symbol) const override { return symbol.back() % 2 == 0; }

 private:
  Interest interest_;
};

/// Keeps every row that it is given.
class Collector : public Sink {
 public:
  /// It takes up the next of `interests` after each batch, round and round.
  Collector(const Plan& plan, const SymbolTable& symbols,
            const std::vector<Interest>& interests = {Interest::all});

  std::shared_ptr<const Demand> demand() override { return demands_[writes_ % demands_.size()]; }
  void write(const Results& results) override;
  void finish(bool complete) override { finishes.push_back(complete); }

  Outcome outcome;
  std::vector<bool> finishes;

 private:
  void collect_rows(const Results& results);
  void collect_signals(const Results& results);

  const Plan& plan_;
  const SymbolTable& symbols_;
  std::vector<std::shared_ptr<const Demand>> demands_;
  std::size_t writes_ = 0;
};

/// What must not change a result.
struct Setup {
  BackendChoice backend = BackendChoice::cpu;
  std::size_t batch = 0;
  unsigned threads = 1;
  std::vector<Interest> interests{Interest::all};
  /// After each of these numbers of ticks, in rising order, a new pipeline goes on from a snapshot, on the
  /// next of `backends()`.
  std::vector<std::size_t> restarts = {};
};

std::string describe(const Setup& setup);

/// One pipeline with a symbol table and a sink of its own. Beside the standard library, its formulas can call
/// `raw_` functions, which are primitives that no built-in function gives unchanged.
struct Process {
  Process(std::string_view toml, Nanos grace, const Setup& setup = {}, Nanos max_wait = 0);

  void feed(const Market& market, std::size_t begin, std::size_t end);
  /// From tick `begin` to the end of the run.
  Outcome finish(const Market& market, std::size_t begin);
  std::string snapshot() { return pipeline.snapshot().encode(); }
  std::vector<std::string> restore(std::string_view encoded) { return pipeline.restore(encoded); }

  Plan plan;
  SymbolTable symbols;
  Collector sink;
  std::vector<std::string> warnings;
  Pipeline pipeline;
  std::atomic<bool> stop{false};
};

/// Runs the configuration `toml` over `market` to its end.
Outcome run(std::string_view toml, const Market& market, const Setup& setup = {});

}  // namespace tapewarp::test
