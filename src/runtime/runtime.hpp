#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/risk/square_matrix.hpp"
#include "runtime/formulas.hpp"
#include "runtime/pipeline/pipeline.hpp"
#include "runtime/pipeline/snapshot.hpp"
#include "runtime/reload/outline.hpp"

namespace tapewarp {

/// Gives the plan of some formulas with further outputs, and with the same nodes.
using ExtendPlan = std::function<Plan(const std::shared_ptr<const Formulas>&)>;

/// A pipeline that outlasts a change of formulas and the end of a warm-up. A replay, the daemon, its recovery
/// and a pushed stream all go through this, and so agree.
class Runtime {
 public:
  struct Totals {
    std::uint64_t ticks = 0;
    std::uint64_t late = 0;
    std::uint64_t signals = 0;  ///< but for those of a warm-up
    std::uint64_t batches = 0;
    std::uint64_t outside = 0;
    std::uint64_t replaced = 0;  ///< bars, apart from those that a reader has replaced
  };

  /// The grace is that of `formulas`. `symbols` outlives it. `extend` is asked whenever formulas take over.
  Runtime(std::shared_ptr<const Formulas> formulas, bool warm_up, SymbolTable& symbols,
          const PipelineOptions& options, ExtendPlan extend = {});

  Pipeline& pipeline() { return *pipeline_; }
  const std::shared_ptr<const Formulas>& formulas() const { return formulas_; }
  const Plan& plan() const { return formulas_->plan; }
  bool warming_up() const { return warm_up_; }
  Opening opening() const { return {formulas_->text, warm_up_}; }

  // These are for when nothing runs.
  bool differs(const Formulas& next) const;
  /// For a change of formulas. Its symbols are numbered as the table is.
  std::shared_ptr<const SavedState> state() {
    pipeline_->settle_bars();
    return pipeline_->snapshot().state;
  }
  /// Goes on with `next`, from a state that is made for it and numbered in that way. If it throws, nothing
  /// has changed, and so for the next four.
  void take_over(std::shared_ptr<const Formulas> next, const SavedState& state);
  /// With no past to warm on. Returns the names of the frames in which values are undefined for lack of it.
  std::vector<std::string> reload(const std::shared_ptr<const Formulas>& next);
  /// As the release did, for its tapes.
  void reload_by_frame(const std::shared_ptr<const Formulas>& next);
  /// Forgets the clock and all state but the counts of rows. What depends on the past is then undefined.
  /// Returns the state that it goes on from.
  SavedState start_afresh(const std::shared_ptr<const Formulas>& next);
  /// Crosses the beginning of a tape's part whose notes hold `saved`.
  void enter(const std::shared_ptr<const Formulas>& next, Onset onset, const SavedState& saved);
  /// Takes up an encoded snapshot before anything has run, and counts the totals on from `earlier`. One of
  /// other formulas is taken as by `reload`.
  std::vector<std::string> restore(std::string_view snapshot, const Totals& earlier);
  /// Frees the state of a pipeline that has failed, and notes `formulas` as those in force. Until a
  /// `take_over`, there is no pipeline, and `start_afresh` only gives the state.
  void give_up(std::shared_ptr<const Formulas> formulas);
  void end_warm_up();

  /// For any thread.
  Totals totals() const;
  /// For any thread, as a `CopyMatrix`.
  MatrixCopy copy_matrix(std::string_view frame) const;

 private:
  /// Null if it is that of `formulas`.
  std::unique_ptr<const Plan> plan_to_run(const std::shared_ptr<const Formulas>& formulas,
                                          const KeySet& doubted) const;
  std::unique_ptr<Pipeline> make_pipeline(const Formulas& formulas, const Plan* running,
                                          KeySet doubted) const;
  Totals sum() const;

  SymbolTable& symbols_;
  PipelineOptions options_;
  ExtendPlan extend_;
  mutable std::mutex mutex_;  // to change what follows, or to look from another thread
  std::shared_ptr<const Formulas> formulas_;
  std::unique_ptr<const Plan> running_;  // from `plan_to_run`
  std::unique_ptr<Pipeline> pipeline_;
  bool warm_up_;
  Totals earlier_;
  std::uint64_t warm_up_signals_ = 0;
};

}  // namespace tapewarp
