#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "events/event_source.hpp"
#include "replay/held_event.hpp"
#include "runtime/pipeline/bar_clock.hpp"
#include "runtime/pipeline/pipeline.hpp"

namespace tapewarp {

/// Keeps each symbol's latest ready-made bar from the frames until one of them is about to step on it, so
/// that a repeat can still replace it. Results come when they would without this.
class LatestBars {
 public:
  struct Read {
    std::size_t count = 0;
    bool is_end = false;
  };

  /// `symbols`, `clock` and `counts` outlive this. Unless a stream's bars may repeat, it passes all on.
  LatestBars(const Plan& plan, const PipelineOptions& options, SymbolTable& symbols, BarClock& clock,
             PipelineCounts& counts);

  /// What is to be computed next, which may be nothing. At the end of `source`, `lets_go` gives up what
  /// waits.
  Read read(EventSource& source, const EventSpan& out, bool lets_go);
  /// Whether all that was read has been given or waits. Only then may it be saved.
  bool is_drained() const { return ready_.empty(); }
  bool has_waiting() const { return due_ != never; }
  void forget(std::span<const SymbolId> symbols);

  std::string save() const;
  /// After the clock has been restored. Throws Error for damage.
  void restore(std::string_view saved);

 private:
  struct Latest {
    Nanos time = -never;
    Nanos period = 0;
    Nanos start = 0;
    std::optional<HeldEvent> waiting;
    Nanos due = never;  ///< when the clock gets here, a frame needs that
  };

  /// Whether no bar is among `events` or has to go before one of them.
  bool can_pass(const EventSpan& events) const;
  /// The furthest that an event can move the clock.
  Nanos reach_of(EventKind kind, Nanos time) const { return kind == EventKind::clock ? time : time - grace_; }
  void take(HeldEvent event);
  void take_bar(HeldEvent bar);
  void drop_repeat(const Event& bar);
  void keep(HeldEvent bar);
  void release(SymbolId symbol);
  /// Those that are needed once the clock is at `reach`.
  void release_due(Nanos reach);

  SymbolTable& symbols_;
  BarClock& clock_;
  PipelineCounts& counts_;
  std::function<void(std::string_view)> warn_;
  Nanos grace_;
  bool is_on_;
  bool steps_at_once_;          // whether a frame steps on each bar as it comes
  std::vector<Latest> latest_;  // by symbol
  Nanos due_ = never;           // no bar that waits is due before this
  std::deque<HeldEvent> ready_;
  std::pair<Nanos, Nanos> closed_by_{never, never};  // the time and the watermark of the last bar
  bool source_has_ended_ = false;
  bool has_warned_ = false;
};

}  // namespace tapewarp
