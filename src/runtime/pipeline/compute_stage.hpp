#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <thread>

#include "engine/backend.hpp"
#include "runtime/pipeline/batch_sizes.hpp"
#include "runtime/pipeline/first_failure.hpp"
#include "runtime/pipeline/handover.hpp"
#include "runtime/pipeline/pipeline.hpp"
#include "runtime/pipeline/sink_demand.hpp"

namespace tapewarp {

/// The ingest thread's part of a snapshot.
struct IngestState {
  std::string clock;
  std::string actions;
  std::vector<SavedFrame> frames;  ///< what it keeps by symbol
  std::string bars;
};

/// A slot, and the snapshot to take once it is computed.
struct BatchInFlight {
  std::unique_ptr<Slot> slot;
  std::vector<SymbolId> expired;  ///< before anything else in the slot
  bool computed = false;
  std::function<void(Snapshot)> deliver;
  IngestState ingested;
  Snapshot snapshot;
};

/// The back end and its slots, which go round from ingest through here to the publisher. After a failure they
/// are still passed on, untouched, so that no thread waits for ever.
class ComputeStage {
 public:
  /// All but `options` outlive this.
  ComputeStage(const Plan& plan, const SymbolTable& symbols, PipelineOptions options, SinkDemand& demand,
               FirstFailure& failure);
  ComputeStage(const ComputeStage&) = delete;
  ~ComputeStage() { filled_.put(nullptr); }

  Backend& backend() const { return *backend_; }

  // For the ingest thread.
  std::size_t batch_ticks() const { return sizes_->most(); }
  std::size_t ticks_to_read() const { return sizes_->quickest_for(symbols_.size()); }
  std::size_t batch_limit() const { return sizes_->most_for(*demand_.get()); }
  BatchInFlight* take_free() { return free_.take(); }
  /// Hands it to the compute thread.
  void queue(BatchInFlight* batch);
  /// A source that has run dry gathers ticks meanwhile, so that batches grow with the load and none queues.
  /// The ingest thread would only wait, so it spares the time that another takes to wake.
  void compute_here(BatchInFlight* batch);
  /// Waits for what is queued, and then tells the publisher that no more will come.
  void end_run();

  // For the publisher thread, which gets null at the end.
  std::optional<BatchInFlight*> take_computed(Nanos patience) { return computed_.take_within(patience); }
  void set_free(BatchInFlight* batch) {
    batch->slot->batch.adjustments.clear();
    batch->expired = {};
    free_.put(batch);
  }

  // For any thread.
  std::shared_ptr<const SavedCovariance> covariance(FrameId frame);
  /// Null if a batch has failed halfway.
  std::shared_ptr<const SavedCovariance> covariance_if_healthy(FrameId frame);

  // For when nothing runs.
  Snapshot snapshot(IngestState ingested);
  /// The bars that a longer grace left open need their room.
  void allow_grace(Nanos grace);
  std::vector<std::string> restore(const std::vector<SavedFrame>& frames, const std::vector<SymbolId>& ids);
  void forget(std::span<const SymbolId> symbols);
  void restart_row_counts();

 private:
  /// One each to fill, to copy, to compute and to publish.
  static constexpr std::size_t slot_count = 4;

  void start_backend();
  void compute_queued();
  /// After this, the compute thread rests, and the ingest thread may take its place at `computed_`.
  void await_queued();
  void compute(BatchInFlight* batch);
  Snapshot take_snapshot(IngestState ingested, std::uint32_t symbols);

  const Plan& plan_;
  const SymbolTable& symbols_;
  PipelineOptions options_;
  SinkDemand& demand_;
  FirstFailure& failure_;
  std::unique_ptr<Backend> backend_;
  std::mutex mutex_;  // keeps `covariance` from the back end's other uses
  bool healthy_ = true;
  std::optional<BatchSizes> sizes_;
  std::optional<std::string> outline_;
  std::array<BatchInFlight, slot_count> batches_;
  Handover<BatchInFlight*, slot_count> free_{options_.spin};
  Handover<BatchInFlight*, slot_count + 1> filled_{options_.spin};
  Handover<BatchInFlight*, slot_count + 1> computed_{options_.spin};
  std::atomic<std::uint32_t> unfinished_batches_{0};
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace tapewarp
