#pragma once

#include "runtime/pipeline/action_gate.hpp"
#include "runtime/pipeline/bar_clock.hpp"
#include "runtime/pipeline/compute_stage.hpp"
#include "runtime/pipeline/expiry_gate.hpp"
#include "runtime/pipeline/latest_bars.hpp"
#include "runtime/pipeline/trade_editor.hpp"

namespace tapewarp {

/// What the end of a source means: the end of the run, a pause, or a pause in which no ready-made bar waits.
enum class Ending : std::uint8_t { close, pause, settle };

/// Fills slots from a source, takes them past the clock, and hands them on to be computed.
class IngestStage {
 public:
  using GoesOn = std::function<bool()>;

  /// All outlive this.
  IngestStage(SymbolTable& symbols, ExpiryGate& expiry, LatestBars& bars, TradeEditor& editor,
              ActionGate& actions, BarClock& clock, ComputeStage& compute, PipelineCounts& counts)
      : symbols_(symbols),
        expiry_(expiry),
        bars_(bars),
        editor_(editor),
        actions_(actions),
        clock_(clock),
        compute_(compute),
        counts_(counts) {}

  enum class Outcome : std::uint8_t { complete, stopped, wants_release };

  /// `stop` is the flag that the source obeys, and `goes_on` is asked between batches.
  Outcome run(EventSource& source, const std::atomic<bool>& stop, Ending ending, const GoesOn& goes_on);

  void request_snapshot(std::function<void(Snapshot)> deliver) { requested_ = std::move(deliver); }
  IngestState save(std::uint32_t symbols) const;
  /// Leaves these symbols as new ones in all that comes before the back end.
  void forget(std::span<const SymbolId> symbols);

 private:
  /// As `admit`, and a new batch begins wherever an action takes effect.
  bool admit_across_actions(BatchInFlight*& batch, EventSpan events, const GoesOn& goes_on);
  /// Where a frame fills a long gap, `events` take several batches, and `batch` is left at the last, unsent.
  /// False if the run ended before that.
  bool admit(BatchInFlight*& batch, EventSpan events, const GoesOn& goes_on);
  void seal(BatchInFlight* batch, std::function<void(Snapshot)> deliver);
  BatchInFlight* send_and_take(BatchInFlight* batch);

  SymbolTable& symbols_;
  ExpiryGate& expiry_;
  LatestBars& bars_;
  TradeEditor& editor_;
  ActionGate& actions_;
  BarClock& clock_;
  ComputeStage& compute_;
  PipelineCounts& counts_;
  std::function<void(Snapshot)> requested_;
};

}  // namespace tapewarp
