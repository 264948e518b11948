#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "formula/config.hpp"
#include "runtime/options.hpp"
#include "runtime/replay_starts.hpp"
#include "runtime/runtime.hpp"
#include "sinks/reloadable_sink.hpp"

namespace tapewarp {

class EventFilter;
class ReadAhead;

using OpenReading = std::function<std::unique_ptr<EventSource>(const Reading&, SymbolTable&, ReadContext&)>;

/// Takes recorded input through the pipeline, for `replay` and for Python.
class Replayer {
 public:
  /// Opens the input. `context` outlives this.
  Replayer(const Config& config, RunOptions options, ReadContext& context, OpenReading open = open_reading);

  /// One, unless the input is a run of the daemon. They may be changed before `start`.
  std::vector<ReplaySegment>& segments() { return segments_; }
  /// Refuses weights for a symbol that the input lacks. It opens the input once more for that.
  void check_held_symbols() const;
  /// Before `start`: leaves out all before that checkpoint. False if it cannot be used after all.
  bool begin_at(const ReplayStart& start);
  /// Before `start`: leaves out all after that one.
  void end_at(const ReplayStart& end);
  /// Before `start`: gives no warning if the last tape has no end.
  void expect_growing_tape() { reading_.options.spans[segments_.back().files.back()].may_grow = true; }
  /// Before `start`: what the size and the selection of the input tell.
  const Job& job();
  /// Starts the back end, with the first segment's formulas.
  Runtime& start(ExtendPlan extend = {});
  /// In place of `run`: hands each segment's number and events to `feed`, for as long as that returns true.
  void walk(const std::vector<ReloadableSink*>& outputs,
            const std::function<bool(std::size_t, EventSource&)>& feed);
  /// Keeps the count so far in `ticks`, in a warm-up too. Returns whether the input was read to its end.
  bool run(const std::vector<ReloadableSink*>& all_outputs, std::atomic<std::uint64_t>& ticks);
  /// Warns of what the selection or the configuration names, but the input lacked.
  void warn_of_absences(bool complete) const;

  /// For how long the input was read while the back end started.
  Nanos head_start() const { return head_start_; }
  /// Without the signals before a warm start.
  Runtime::Totals totals() const;
  const SymbolTable& symbols() const { return symbols_; }
  /// Without the market's. One that came back long after it had expired counts again.
  std::uint64_t symbol_count() const;

 private:
  /// Null, unless the input can be read while a card starts.
  const ReadAhead* read_ahead();
  void take_warm_start();
  /// Begins at the latest checkpoint that has no row at `time` or later before it.
  void begin_before(Nanos time);
  void jump_to_checkpoint(const std::vector<ReloadableSink*>& outputs);
  std::unique_ptr<EventSource> open_input(const Reading& reading, bool symbols_expire);
  void open(const ReplaySegment& segment);
  /// Gives the runtime the segment's formulas and state. Returns whether that changed anything.
  bool cross_into(const ReplaySegment& segment);
  /// Empty unless the state at the beginning of its first tape is for this replay.
  std::optional<SavedState> recorded_state(const ReplaySegment& segment);
  void enter(const ReplaySegment& segment, const std::vector<ReloadableSink*>& outputs);

  Reading reading_;
  PipelineOptions options_;
  ReadContext& context_;
  OpenReading open_;
  SymbolTable symbols_;
  /// Where symbols expire, the input has a table of its own, since a reader may name its symbols long before
  /// their events and hold them to its end.
  std::shared_ptr<EventFilter> renumbering_;
  InputSequence sequence_;
  std::vector<ReplaySegment> segments_;
  std::uint32_t first_part_ = 1;
  std::size_t first_segment_ = 0;
  std::optional<SavedState> checkpoint_;  // in that segment, until the runtime has it
  std::optional<Nanos> rows_from_;        // of a warm start
  bool has_reached_rows_ = false;
  std::uint64_t signals_from_ = 0;
  Nanos head_start_ = 0;
  std::unique_ptr<EventSource> source_;
  std::optional<Runtime> runtime_;
};

}  // namespace tapewarp
