#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/abandon.hpp"
#include "events/event_source.hpp"
#include "formula/plan.hpp"
#include "runtime/pipeline/job.hpp"
#include "sinks/sink.hpp"

namespace tapewarp {

struct SavedCovariance;
struct SavedState;
struct Scores;

enum class BackendChoice : std::uint8_t { automatic, cpu, cuda };

struct PipelineOptions {
  BackendChoice backend = BackendChoice::automatic;
  std::size_t batch_ticks = 0;  ///< the most in a batch; 0 leaves it to the back end
  unsigned threads = 0;         ///< of the CPU back end; 0 is every core
  unsigned device = 0;          ///< of the CUDA back end, as the driver numbers them
  bool spin = false;            ///< whether waiting threads keep their cores, to wake sooner
  Nanos grace = 0;
  LateRules late;
  Abandon abandon;  ///< fails the run at once, where a stop would compute all that was read
  /// Gives what each snapshot is to say of the plan. It is asked once, for the first.
  std::function<std::string()> outline = [] { return std::string(); };
  /// Told once of each cap that a frame passes, on the sinks' thread.
  std::function<void(std::string_view)> warn = [](std::string_view) {};
  /// Told of each corporate action that has been applied, on the same thread.
  std::function<void(const Adjustment&, std::string_view symbol)> on_adjustment = [](const Adjustment&,
                                                                                     std::string_view) {};
  /// Whether the whole input lacks trades, where that can be found out. Asked on the ingest thread.
  std::function<bool()> has_only_quotes;
  /// Whether a caller brings the events. Their bars may then come again, as the daemon's may.
  bool is_pushed = false;
  Job job;  ///< by which, and by the plan, `automatic` chooses
};

/// Any thread may look while the pipeline runs.
struct PipelineCounts {
  std::atomic<std::uint64_t> ticks{0};  ///< trades and quotes that have been computed
  std::atomic<std::uint64_t> late{0};
  std::atomic<std::uint64_t> outside{0};   ///< ticks outside the session, which step nothing
  std::atomic<std::uint64_t> outliers{0};  ///< trades that were held back, and never confirmed
  std::atomic<std::uint64_t> replaced{0};  ///< ready-made bars
  std::atomic<std::uint64_t> signals{0};
  std::atomic<std::uint64_t> batches{0};
};

bool has_market_row(const Plan& plan);

/// How far watermarks can hold the clock back under this plan. Each symbol needs room for the bars that stay
/// open meanwhile, so very short bars shorten it.
Nanos longest_hold(const Plan& plan, Nanos max_wait);

/// Why that GPU cannot be used, or empty if it can.
std::string cuda_unavailable_reason(unsigned device = 0);

/// The bytes of state that `frame` keeps for each symbol.
std::size_t state_bytes_per_symbol(const Plan& plan, FrameId frame, Nanos grace);

/// The same for the further columns, which the frames share.
std::size_t column_bytes_per_symbol(const Plan& plan, Nanos grace);

/// A copy of all state at one point of the input. It is quick to take, and any thread may encode it later,
/// while the plan lasts and the symbol table releases no number.
struct Snapshot {
  /// The state in a versioned, logical form that depends on no back end's layout.
  std::function<std::string()> encode;
  std::shared_ptr<const SavedState> state;
};

/// The ingest and compute threads, and the rings between them and the sinks, which run on the calling thread.
/// The two start when they are first needed, and sleep between calls.
class Pipeline {
 public:
  /// Starts the back end. Throws Error if it cannot, or if one symbol's state would not fit in memory.
  /// `plan` and `symbols` outlive the pipeline. A run adds `market_symbol` to them if the plan
  /// `has_market_row`.
  Pipeline(const Plan& plan, SymbolTable& symbols, const PipelineOptions& options);
  ~Pipeline();

  /// Such as `cpu (8 threads)` or `cuda (NVIDIA H100 80GB HBM3)`.
  std::string backend_name() const;
  /// As its options had it, but the CPU if `automatic` had no use for a card.
  BackendChoice backend_choice() const;
  const PipelineCounts& counts() const;
  /// For any thread: the frame's matrix after the latest batch, or null if it has none.
  std::shared_ptr<const SavedCovariance> covariance(FrameId frame);

  /// Runs `source` to its end, closes the last bars and finishes the sinks.
  /// `stop` is the flag that the source obeys. Once it is set, what was read is drained, no further bar
  /// closes, and the result is false. A failure on any thread sets it and is rethrown here.
  bool run(EventSource& source, const std::vector<Sink*>& sinks, std::atomic<bool>& stop);

  /// Computes what `source` gives until it returns 0, and no more: bars stay open, the sinks are not
  /// finished, and another call may follow unless this one throws. A failure sets `stop`, and only that ends
  /// it early.
  void feed(EventSource& source, const std::vector<Sink*>& sinks, std::atomic<bool>& stop);

  /// For a source to call inside `read`. The snapshot includes the ticks that this `read` returns, which may
  /// be none. `deliver` gets it on the sinks' thread, after they have written those results and before any
  /// later.
  void request_snapshot(std::function<void(Snapshot)> deliver);

  // These are for when nothing runs.
  Snapshot snapshot();
  /// Computes the ready-made bars that wait for a repeat, which gives no row. Other formulas would not have
  /// kept the same ones waiting.
  void settle_bars();
  /// Takes up an encoded snapshot of any back end and plan, before anything has run. Each node takes the
  /// state that is saved for it, or starts with none, so other formulas need `Runtime::restore`. The symbol
  /// table gains the snapshot's symbols. Returns the names of the frames whose formulas are not the saved
  /// ones.
  std::vector<std::string> restore(std::string_view encoded);
  /// The same for a decoded one. `ids` are its symbols, as they are numbered now.
  std::vector<std::string> restore(const SavedState& state, const std::vector<SymbolId>& ids);
  /// Counts `FrameRows::step` from 1 again, as after a warm-up.
  void restart_row_counts();
  /// What the positions of a frame with `scoring` have earned. No snapshot holds this.
  std::shared_ptr<const Scores> scores(FrameId frame);

 private:
  struct Stages;
  std::unique_ptr<Stages> stages_;
};

}  // namespace tapewarp
