#include "runtime/pipeline/pipeline.hpp"

#include <algorithm>
#include <thread>

#include "runtime/pipeline/cap_warnings.hpp"
#include "runtime/pipeline/choose_backend.hpp"
#include "runtime/pipeline/ingest_stage.hpp"
#include "runtime/pipeline/input_warnings.hpp"
#include "runtime/pipeline/listed_symbols.hpp"
#include "runtime/pipeline/risk_warnings.hpp"
#include "runtime/pipeline/signal_count.hpp"
#include "runtime/pipeline/snapshot_migration.hpp"
#include "runtime/pipeline/trade_warnings.hpp"

namespace tapewarp {
namespace {

constexpr Nanos idle_interval = 20 * millisecond;
constexpr Nanos most_held_bars = 300;

/// To a back end, the grace is only how long bars may stay open.
PipelineOptions for_back_end(const Plan& plan, PipelineOptions options) {
  options.grace += longest_hold(plan, options.late.max_wait);
  return options;
}

class NoEvents final : public EventSource {
 public:
  std::size_t read(EventSpan /*out*/) override { return 0; }
  ClockRules clock_rules() const override { return {}; }
};

}  // namespace

bool has_market_row(const Plan& plan) {
  return std::ranges::any_of(plan.frames, &Frame::has_market_row);
}

Nanos longest_hold(const Plan& plan, Nanos max_wait) {
  for (const Frame& frame : plan.frames) {
    if (frame.cadence == Cadence::time && frame.period < max_wait / most_held_bars)
      max_wait = frame.period * most_held_bars;
  }
  return max_wait;
}

/// Ingest and compute get a thread each, which lasts from one run to the next. The caller's publishes.
struct Pipeline::Stages {
  Stages(const Plan& whole_plan, SymbolTable& table, const PipelineOptions& options)
      : plan(whole_plan),
        symbols(table),
        backend_choice(settle_backend(plan, options)),
        warn(options.warn),
        on_adjustment(options.on_adjustment),
        editor(plan, actions, options.has_only_quotes),
        compute(plan, symbols, for_back_end(plan, options), demand, failure),
        // Beside a card the host has cores to spare, where it has many.
        clock(plan, symbols, options.grace,
              {longest_hold(plan, options.late.max_wait), options.late.books_late},
              options.threads > 0 ? options.threads : available_cores(),
              options.spin && !compute.backend().computes_on_host() && available_cores() >= 8),
        bars(plan, options, symbols, clock, counts),
        trade_warnings(plan, !options.has_only_quotes) {}
  Stages(const Stages&) = delete;
  ~Stages() { ingest_jobs.put(nullptr); }

  void do_ingest_jobs() {
    while (const std::function<void()>* job = ingest_jobs.take()) {
      failure.attempt(*job);
      // `run` may return as soon as this is done, and the job is gone with it.
      compute.end_run();
    }
  }

  /// Returns whether it reached the end of the input.
  bool run(EventSource& source, const std::vector<Sink*>& sinks, std::atomic<bool>& stop, Ending ending) {
    failure.stop_through(stop);
    const auto goes_on = [&] { return ending == Ending::close ? !stop : !failure.happened(); };
    auto outcome = IngestStage::Outcome::stopped;
    const std::function<void()> ingest_all = [&] {
      if (has_market_row(plan)) symbols.intern(market_symbol);
      outcome = ingest.run(source, stop, ending, goes_on);
    };
    const auto begin = [&] {
      demand.renew(sinks);
      if (!ingest_thread.joinable()) ingest_thread = std::jthread([this] { do_ingest_jobs(); });
      ingest_jobs.put(&ingest_all);
    };
    while (failure.attempt(begin)) {
      publish(sinks, ending);
      // Only now is no number on its way between the threads.
      if (outcome != IngestStage::Outcome::wants_release || failure.happened() ||
          !failure.attempt([&] { expiry.release(); }))
        break;
    }
    const bool complete = outcome == IngestStage::Outcome::complete;
    if (ending == Ending::close) {
      const auto is_whole = [&] { return complete && !failure.happened(); };
      if (is_whole()) input_warnings.finish(warn);
      if (is_whole()) trade_warnings.finish(warn);
      if (is_whole()) failure.attempt([&] { risk_warnings.finish(warn); });
      for (Sink* sink : sinks) failure.attempt([&] { sink->finish(is_whole()); });
    }
    failure.rethrow();
    return complete;
  }

  void publish(const std::vector<Sink*>& sinks, Ending ending) {
    bool healthy = true;
    const auto tell_sinks = [&](auto call) {
      healthy = healthy && failure.attempt([&] {
        for (Sink* sink : sinks) call(*sink);
        demand.renew(sinks);
      });
    };
    while (true) {
      std::optional<BatchInFlight*> next = compute.take_computed(0);
      for (; !next; next = compute.take_computed(idle_interval)) tell_sinks([](Sink& sink) { sink.idle(); });
      BatchInFlight* batch = *next;
      if (batch == nullptr) return;
      if (batch->computed && failure.attempt([&] { batch->slot->await_results(); })) {
        const Slot& slot = *batch->slot;
        if (!batch->expired.empty()) tell_sinks([&](Sink& sink) { sink.forget(batch->expired); });
        tell_sinks([&](Sink& sink) { sink.write(slot.results); });
        counts.ticks += slot.batch.events.ticks() - (editor.makes_trades() ? slot.batch.trades : 0);
        counts.outliers = editor.outliers();
        counts.signals += count_signals(plan, slot.results);
        ++counts.batches;
        healthy = healthy && failure.attempt([&] {
          for (const Adjustment& adjustment : slot.batch.adjustments)
            on_adjustment(adjustment, symbols.name(adjustment.symbol));
          cap_warnings.check(slot.results, warn);
          input_warnings.check(slot.batch, warn);
          spelling_warnings.check(slot.batch.symbols, warn);
          if (slot.batch.events.count != 0 && slot.batch.events.column<&Event::close>() != nullptr)
            spelling_warnings.check_twins(slot.batch.symbols, warn);
          trade_warnings.check(slot.batch, counts.outliers, warn);
          if (ending == Ending::pause) risk_warnings.check(slot.results, warn);
          if (batch->deliver) batch->deliver(std::exchange(batch->snapshot, {}));
        });
      }
      compute.set_free(batch);
    }
  }

  const Plan& plan;
  SymbolTable& symbols;
  BackendChoice backend_choice;
  std::function<void(std::string_view)> warn;
  std::function<void(const Adjustment&, std::string_view)> on_adjustment;
  ActionGate actions{plan, symbols, warn};
  TradeEditor editor;
  PipelineCounts counts;
  FirstFailure failure;
  SinkDemand demand;
  ComputeStage compute;
  BarClock clock;
  LatestBars bars;
  ExpiryGate expiry{plan, symbols, clock};
  IngestStage ingest{symbols, expiry, bars, editor, actions, clock, compute, counts};
  CapWarnings cap_warnings{plan, symbols};
  InputWarnings input_warnings{plan};
  SpellingWarnings spelling_warnings{plan, symbols};
  TradeWarnings trade_warnings;
  RiskWarnings risk_warnings{plan, [this](FrameId frame) { return compute.covariance_if_healthy(frame); }};
  std::atomic<bool> stops_settling{false};
  Handover<const std::function<void()>*, 1> ingest_jobs;
  std::jthread ingest_thread;  // last, so that it ends first
};

Pipeline::Pipeline(const Plan& plan, SymbolTable& symbols, const PipelineOptions& options)
    : stages_(std::make_unique<Stages>(plan, symbols, options)) {}

Pipeline::~Pipeline() = default;

std::string Pipeline::backend_name() const {
  return stages_->compute.backend().name();
}

BackendChoice Pipeline::backend_choice() const {
  return stages_->backend_choice;
}

const PipelineCounts& Pipeline::counts() const {
  return stages_->counts;
}

std::shared_ptr<const SavedCovariance> Pipeline::covariance(FrameId frame) {
  return stages_->compute.covariance(frame);
}

bool Pipeline::run(EventSource& source, const std::vector<Sink*>& sinks, std::atomic<bool>& stop) {
  return stages_->run(source, sinks, stop, Ending::close);
}

void Pipeline::feed(EventSource& source, const std::vector<Sink*>& sinks, std::atomic<bool>& stop) {
  stages_->run(source, sinks, stop, Ending::pause);
}

void Pipeline::request_snapshot(std::function<void(Snapshot)> deliver) {
  stages_->ingest.request_snapshot(std::move(deliver));
}

Snapshot Pipeline::snapshot() {
  return stages_->compute.snapshot(stages_->ingest.save(stages_->symbols.size()));
}

void Pipeline::settle_bars() {
  NoEvents none;
  if (stages_->bars.has_waiting()) stages_->run(none, {}, stages_->stops_settling, Ending::settle);
}

std::vector<std::string> Pipeline::restore(std::string_view encoded) {
  std::vector<SymbolId> ids;
  SavedState state = decode_state(encoded, stages_->symbols, ids);
  migrate(state, stages_->plan);
  return restore(state, ids);
}

std::vector<std::string> Pipeline::restore(const SavedState& state, const std::vector<SymbolId>& ids) {
  if (state.symbols > 0) stages_->input_warnings.resume();
  if (state.symbols > 0) stages_->trade_warnings.resume();
  stages_->editor.restore(find_frame(state, "", TradeEditor::state_key), ids);
  stages_->compute.allow_grace(state.grace);
  if (!state.clock.empty()) stages_->clock.restore(state.clock, state.frames, ids);
  stages_->actions.restore(state.actions, ids);
  stages_->bars.restore(state.bars);
  std::vector<std::string> changed = stages_->compute.restore(state.frames, ids);
  const std::vector<SymbolId> stateless = stages_->expiry.restore(state, ids);
  stages_->ingest.forget(stateless);
  stages_->compute.forget(stateless);
  return changed;
}

void Pipeline::restart_row_counts() {
  stages_->compute.restart_row_counts();
}

std::shared_ptr<const Scores> Pipeline::scores(FrameId frame) {
  return stages_->compute.backend().scores(frame);
}

}  // namespace tapewarp
