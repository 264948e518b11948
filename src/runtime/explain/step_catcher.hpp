#pragma once

#include <set>
#include <tuple>

#include "runtime/explain/inquiry.hpp"
#include "runtime/replay_segments.hpp"
#include "sinks/sink.hpp"

namespace tapewarp {

/// One row of a view.
struct CaughtStep {
  Nanos time = 0;
  std::shared_ptr<const Formulas> formulas;  ///< those in force
  /// By term. Empty for those of other views, and where the plan in force has no node for it.
  std::vector<std::optional<double>> values;
  bool fired = false;
  bool is_edge = false;
  bool in_warm_up = false;
  bool has_expired = false;  ///< then it stands for no step, since its symbol has lost those that it had
  /// As `View::next`. Null where that view had not stepped since the catcher began.
  std::vector<std::shared_ptr<const CaughtStep>> next;
};

/// Has the plan in force write out the nodes of an inquiry's terms, and keeps the rows of its views. It adds
/// no node, so the state and the bits are those of the plan as it is.
class StepCatcher final : public Sink {
 public:
  /// `inquiry` and `symbols` outlive it.
  StepCatcher(const Inquiry& inquiry, const SymbolTable& symbols, Nanos time,
              const std::vector<ReplaySegment>& segments);

  /// As an `ExtendPlan`.
  Plan extend(const std::shared_ptr<const Formulas>& formulas);
  /// Before the events of each segment.
  void enter(bool is_warm_up);

  std::shared_ptr<const Demand> demand() override { return demand_; }
  void write(const Results& results) override;
  void forget(std::span<const SymbolId> symbols) override;
  void finish(bool /*complete*/) override {}

  /// For the first view, its latest step up to the time, and among equals the last that fired. For the
  /// others, their last step. Null where there was none.
  std::vector<std::shared_ptr<const CaughtStep>> steps;
  /// By view: whether some formulas on the way did not step it, so that no step proves nothing.
  std::vector<bool> was_absent;

 private:
  static constexpr std::size_t absent = ~std::size_t{0};
  /// As `FrameRows::event` describes.
  using Order = std::tuple<std::uint32_t, bool, Nanos>;

  /// A view in the plan in force.
  struct Source {
    std::size_t frame = absent;
    bool is_time_frame = false;
    bool steps_as_asked = false;
    std::vector<std::size_t> rows;  ///< of the batch in hand
  };

  Order order_of(const Results& results, std::size_t view, std::size_t row) const;
  std::shared_ptr<const CaughtStep> catch_row(const Results& results, std::size_t view,
                                              std::size_t row) const;

  const Inquiry& inquiry_;
  const SymbolTable& symbols_;
  Nanos time_;
  bool is_recorded_;
  std::set<std::string> needed_;  // the only symbols that frames of ticks have to compute, or none for all
  bool is_warm_up_ = false;
  // Of the plan in force.
  std::shared_ptr<const Formulas> formulas_;
  std::shared_ptr<const Demand> demand_;
  std::vector<Source> sources_;
  std::vector<std::size_t> columns_;  // by term
  std::size_t signal_ = absent;
  std::size_t edge_ = absent;
};

}  // namespace tapewarp
