#include "runtime/runtime.hpp"

#include <numeric>

#include "runtime/pipeline/snapshot_migration.hpp"
#include "runtime/reload/carry_over.hpp"
#include "runtime/reload/guarded_plan.hpp"
#include "runtime/reload/patch.hpp"
#include "runtime/reload/records.hpp"

namespace tapewarp {

Runtime::Runtime(std::shared_ptr<const Formulas> formulas, bool warm_up, SymbolTable& symbols,
                 const PipelineOptions& options, ExtendPlan extend)
    : symbols_(symbols),
      options_(options),
      extend_(std::move(extend)),
      formulas_(std::move(formulas)),
      running_(plan_to_run(formulas_, {})),
      pipeline_(make_pipeline(*formulas_, running_.get(), {})),
      warm_up_(warm_up) {}

bool Runtime::differs(const Formulas& next) const {
  return next.text.grace != formulas_->text.grace || next.text.late != formulas_->text.late ||
         !next.same_plan(*formulas_);
}

void Runtime::take_over(std::shared_ptr<const Formulas> next, const SavedState& state) {
  KeySet doubted = Outline::decode(state.outline).doubted;
  std::unique_ptr<const Plan> running = plan_to_run(next, doubted);
  std::unique_ptr<Pipeline> pipeline = make_pipeline(*next, running.get(), std::move(doubted));
  std::vector<SymbolId> ids(state.symbols);
  std::iota(ids.begin(), ids.end(), 0);
  pipeline->restore(state, ids);

  const std::scoped_lock lock(mutex_);
  earlier_ = sum();
  pipeline_ = std::move(pipeline);
  running_ = std::move(running);
  formulas_ = std::move(next);
}

std::vector<std::string> Runtime::reload(const std::shared_ptr<const Formulas>& next) {
  const std::shared_ptr<const SavedState> before = state();
  const SavedState after = carry_over(*before, next->plan, symbols_);
  take_over(next, after);
  return newly_doubted_frames(plan(), before->outline, after.outline);
}

void Runtime::reload_by_frame(const std::shared_ptr<const Formulas>& next) {
  take_over(next, kept_by_frame(*state(), plan(), next->plan));
}

SavedState Runtime::start_afresh(const std::shared_ptr<const Formulas>& next) {
  if (!pipeline_) return carry_over({.symbols = symbols_.size()}, next->plan, symbols_);
  SavedState after = carry_over(forgotten_state(*state()), next->plan, symbols_);
  take_over(next, after);
  return after;
}

void Runtime::enter(const std::shared_ptr<const Formulas>& next, Onset onset, const SavedState& saved) {
  if (onset == Onset::reload) return take_over(next, apply_patch(*state(), saved));
  take_over(next, saved);
}

std::vector<std::string> Runtime::restore(std::string_view snapshot, const Totals& earlier) {
  SavedState saved = decode_into(snapshot, symbols_);
  const bool is_released = saved.version < snapshot_version;
  migrate(saved, plan());
  const Outline outline = Outline::decode(saved.outline);
  std::vector<std::string> doubted;
  if (!is_released && !outline.serves(Outline(plan()))) {
    const SavedState after = carry_over(saved, plan(), symbols_);
    take_over(formulas_, after);
    doubted = newly_doubted_frames(plan(), saved.outline, after.outline);
  } else if (!outline.doubted.empty()) {
    take_over(formulas_, saved);
  } else {
    std::vector<SymbolId> ids(saved.symbols);
    std::iota(ids.begin(), ids.end(), 0);
    pipeline_->restore(saved, ids);
  }
  const std::scoped_lock lock(mutex_);
  earlier_ = earlier;
  return doubted;
}

void Runtime::give_up(std::shared_ptr<const Formulas> formulas) {
  const std::scoped_lock lock(mutex_);
  earlier_ = sum();
  pipeline_.reset();
  formulas_ = std::move(formulas);
}

void Runtime::end_warm_up() {
  if (!warm_up_) return;
  if (pipeline_) pipeline_->restart_row_counts();
  const std::scoped_lock lock(mutex_);
  warm_up_signals_ = sum().signals;
  warm_up_ = false;
}

Runtime::Totals Runtime::totals() const {
  const std::scoped_lock lock(mutex_);
  Totals totals = sum();
  totals.signals = warm_up_ ? 0 : totals.signals - warm_up_signals_;
  return totals;
}

MatrixCopy Runtime::copy_matrix(std::string_view frame) const {
  const std::scoped_lock lock(mutex_);
  if (!pipeline_) throw Error("the daemon is recovering, or has run out of memory");
  std::vector<FrameId> ids;
  std::vector<std::string_view> names;
  for (FrameId id = 0; id < plan().frames.size(); ++id) {
    if (plan().frames[id].covariance == no_node) continue;
    ids.push_back(id);
    names.push_back(plan().frames[id].name);
  }
  const FrameId id = ids[choose_matrix(names, frame)];
  return {plan().frames[id].name, plan().frames[id].risk.min_steps, pipeline_->covariance(id)};
}

std::unique_ptr<const Plan> Runtime::plan_to_run(const std::shared_ptr<const Formulas>& formulas,
                                                 const KeySet& doubted) const {
  if (doubted.empty() && !extend_) return nullptr;
  return std::make_unique<const Plan>(guard_plan(extend_ ? extend_(formulas) : formulas->plan, doubted).plan);
}

std::unique_ptr<Pipeline> Runtime::make_pipeline(const Formulas& formulas, const Plan* running,
                                                 KeySet doubted) const {
  PipelineOptions options = options_;
  options.grace = formulas.text.grace;
  options.late = formulas.text.late;
  options.outline = [&plan = formulas.plan, doubted = std::move(doubted)] {
    Outline outline(plan);
    outline.doubted = doubted;
    return outline.encode();
  };
  return std::make_unique<Pipeline>(running != nullptr ? *running : formulas.plan, symbols_, options);
}

Runtime::Totals Runtime::sum() const {
  if (!pipeline_) return earlier_;
  const PipelineCounts& counts = pipeline_->counts();
  return {earlier_.ticks + counts.ticks,     earlier_.late + counts.late,
          earlier_.signals + counts.signals, earlier_.batches + counts.batches,
          earlier_.outside + counts.outside, earlier_.replaced + counts.replaced};
}

}  // namespace tapewarp
