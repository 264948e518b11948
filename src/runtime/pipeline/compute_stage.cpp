#include "runtime/pipeline/compute_stage.hpp"

#include <utility>

#include "core/thread_pool.hpp"
#include "engine/state_budget.hpp"
#include "runtime/pipeline/choose_backend.hpp"
#include "runtime/pipeline/snapshot.hpp"

namespace tapewarp {

ComputeStage::ComputeStage(const Plan& plan, const SymbolTable& symbols, PipelineOptions options,
                           SinkDemand& demand, FirstFailure& failure)
    : plan_(plan), symbols_(symbols), options_(std::move(options)), demand_(demand), failure_(failure) {
  start_backend();
}

void ComputeStage::start_backend() {
  while (free_.take_within(0)) {
  }
  for (BatchInFlight& batch : batches_) batch.slot.reset();
  backend_.reset();
  backend_ = choose_backend(plan_, symbols_, options_);
  const unsigned threads = options_.threads > 0 ? options_.threads : available_cores();
  sizes_.emplace(plan_, options_.batch_ticks, backend_->best_batch_ticks(),
                 backend_->computes_on_host() ? threads : 0);
  for (BatchInFlight& batch : batches_) {
    batch.slot = backend_->make_slot();
    free_.put(&batch);
  }
}

void ComputeStage::queue(BatchInFlight* batch) {
  if (!thread_.joinable()) thread_ = std::jthread([this] { compute_queued(); });
  ++unfinished_batches_;
  filled_.put(batch);
}

void ComputeStage::compute_here(BatchInFlight* batch) {
  await_queued();
  compute(batch);
}

void ComputeStage::end_run() {
  await_queued();
  computed_.put(nullptr);
}

void ComputeStage::await_queued() {
  while (const std::uint32_t batches = unfinished_batches_) unfinished_batches_.wait(batches);
}

void ComputeStage::compute_queued() {
  while (BatchInFlight* batch = filled_.take()) {
    compute(batch);
    if (--unfinished_batches_ == 0) unfinished_batches_.notify_one();
  }
}

void ComputeStage::compute(BatchInFlight* batch) {
  const auto work = [&] {
    options_.abandon.check();
    try {
      if (!batch->expired.empty()) backend_->forget(batch->expired);
      backend_->run(*batch->slot, demand_.get());
      if (batch->deliver)
        batch->snapshot = take_snapshot(std::move(batch->ingested), batch->slot->batch.symbols);
    } catch (const std::bad_alloc&) {
      throw StateTooLarge("out of memory for the state and a batch; choose fewer symbols or a smaller batch");
    }
  };
  {
    const std::scoped_lock lock(mutex_);
    batch->computed = healthy_ = healthy_ && failure_.attempt(work);
  }
  computed_.put(batch);
}

std::shared_ptr<const SavedCovariance> ComputeStage::covariance(FrameId frame) {
  const std::scoped_lock lock(mutex_);
  return backend_->covariance(frame);
}

std::shared_ptr<const SavedCovariance> ComputeStage::covariance_if_healthy(FrameId frame) {
  const std::scoped_lock lock(mutex_);
  return healthy_ ? backend_->covariance(frame) : nullptr;
}

Snapshot ComputeStage::snapshot(IngestState ingested) {
  const std::scoped_lock lock(mutex_);
  return take_snapshot(std::move(ingested), symbols_.size());
}

Snapshot ComputeStage::take_snapshot(IngestState ingested, std::uint32_t symbols) {
  if (!outline_) outline_ = options_.outline();
  std::vector<SavedFrame> frames = backend_->save(symbols);
  for (SavedFrame& frame : ingested.frames) frames.push_back(std::move(frame));
  const auto state = std::make_shared<const SavedState>(
      SavedState{options_.grace, std::move(ingested.clock), symbols, std::move(frames), *outline_,
                 std::move(ingested.actions), std::move(ingested.bars)});
  return {[state, &table = symbols_] { return encode_state(*state, table); }, state};
}

void ComputeStage::allow_grace(Nanos grace) {
  if (grace <= options_.grace) return;
  const std::scoped_lock lock(mutex_);
  options_.grace = grace;
  start_backend();
}

std::vector<std::string> ComputeStage::restore(const std::vector<SavedFrame>& frames,
                                               const std::vector<SymbolId>& ids) {
  const std::scoped_lock lock(mutex_);
  return backend_->restore(frames, ids);
}

void ComputeStage::forget(std::span<const SymbolId> symbols) {
  const std::scoped_lock lock(mutex_);
  backend_->forget(symbols);
}

void ComputeStage::restart_row_counts() {
  const std::scoped_lock lock(mutex_);
  backend_->restart_row_counts();
}

}  // namespace tapewarp
