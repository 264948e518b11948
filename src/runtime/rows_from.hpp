#pragma once

#include <memory>
#include <vector>

#include "events/event_source.hpp"
#include "sinks/reloadable_sink.hpp"

// For a replay that computes everything, but gives rows only from some time on.
namespace tapewarp {

/// Reads as if `source` ended before its first event at `time` or later, and then goes on from there. No
/// earlier event can make a row of that time. `has_reached` outlives it, and is set at that pause.
std::unique_ptr<EventSource> pause_at(std::unique_ptr<EventSource> source, Nanos time, bool& has_reached);

/// Passes on only the rows at `from` or later.
class RowsFrom final : public ReloadableSink {
 public:
  /// `sink` outlives this.
  RowsFrom(ReloadableSink& sink, const Plan& plan, Nanos from) : sink_(sink), plan_(&plan), from_(from) {}

  std::shared_ptr<const Demand> demand() override { return sink_.demand(); }
  void write(const Results& results) override;
  void forget(std::span<const SymbolId> symbols) override { sink_.forget(symbols); }
  void idle() override { sink_.idle(); }
  void finish(bool complete) override { sink_.finish(complete); }
  void set_plan(const Plan& plan) override {
    plan_ = &plan;
    sink_.set_plan(plan);
  }

  /// Those that were passed on.
  std::uint64_t signals() const { return signals_; }

 private:
  ReloadableSink& sink_;
  const Plan* plan_;
  Nanos from_;
  std::uint64_t signals_ = 0;
};

}  // namespace tapewarp
