#pragma once

#include <deque>

#include "engine/clearing.hpp"
#include "engine/collector.hpp"
#include "engine/pool/release.hpp"
#include "engine/risk/frame_risk.hpp"
#include "engine/rows/as_of.hpp"
#include "engine/rows/row_maker.hpp"
#include "engine/rows/step_rows.hpp"
#include "engine/scoring/scorer.hpp"
#include "engine/state_transfer.hpp"
#include "engine/wanted_symbols.hpp"

namespace tapewarp {

/// One frame's state, and the way of a batch through it: rows, inputs, stages, results, commit.
template <class Device>
class FrameEngine {
 public:
  FrameEngine(Device& device, const Plan& plan, FrameId id, Schedule schedule, const SymbolTable& symbols)
      : device_(device),
        frame_(plan.frames[id]),
        id_(id),
        schedule_(std::move(schedule)),
        program_(device, schedule_),
        row_maker_(device, plan, id, schedule_, symbols),
        collector_(device, frame_, schedule_),
        wanted_(id, symbols) {
    exports_.assign(device, schedule_.exports);
    view_.state_bytes = schedule_.state_bytes;
    view_.cache_bytes = schedule_.cache_bytes;
    view_.capped = capped_.reserve(device, 1);
    *view_.capped = {};
    if (frame_.covariance != no_node) risk_ = make_frame_risk(device, plan, id, symbols);
    if (frame_.scoring) scorer_.emplace(device, frame_, schedule_);
  }

  const Schedule& schedule() const { return schedule_; }
  const FrameView& view() const { return view_; }
  /// Once the device has been waited for.
  Capped capped() const { return {view_.capped->steps, view_.capped->keys, risk_ ? risk_->left_out() : 0}; }
  std::shared_ptr<const SavedCovariance> covariance() { return risk_ ? risk_->save() : nullptr; }

  void make_room_for(std::size_t symbols) {
    view_.state = state_.reserve_exactly(device_, symbols * view_.state_bytes);
    view_.cache = cache_.reserve_exactly(device_, symbols * view_.cache_bytes);
  }

  void take_periods(const Batch& batch) { row_maker_.take_periods(batch.periods[id_]); }

  /// `frames` are by FrameId, and those that this one reads have stepped.
  void step(const BatchContext& context, const std::deque<FrameEngine>& frames, const Demand& demand,
            ResultMemory& memory) {
    view_.rows = row_maker_.make(context, view_);
    if (view_.rows.count == 0) return;
    view_.host_results =
        program_.writes_values(view_.rows)
            ? collector_.host_results(device_, view_.rows, context.batch.symbols, interest_of(demand), memory)
            : ResultColumns{};
    // The odd multiple keeps the same row of many columns out of one cache set.
    view_.column_stride = (view_.rows.count + 31) / 32 * 32 | 32;
    view_.columns = columns_.reserve(device_, view_.column_stride * Device::whole_columns(schedule_));
    load_sources(context, frames);
    run_stages(context.named, context.batch.symbols);
    if (scorer_) scorer_->score(device_, program_, view_, context.named.market());
  }

  FrameRows collect(const BatchContext& context, const std::shared_ptr<const Demand>& demand,
                    ResultMemory& memory) {
    const Interest interest = interest_of(*demand);
    const std::uint8_t* wanted =
        interest == Interest::some ? wanted_.mask(device_, demand, context.batch.symbols) : nullptr;
    const Periods& periods = context.batch.periods[id_];
    FrameView stamped = view_;
    if (!periods.stamps.empty()) stamped.rows.step_time = stamps_.assign(device_, periods.stamps);
    FrameRows rows = collector_.collect(
        device_, stamped, {interest, wanted, context.named.market(), gives_rows() && demand->wants_last(id_)},
        memory);
    rows.steps = static_cast<std::uint32_t>(periods.closes_at.size());
    rows.interest = interest;
    return rows;
  }

  /// The part of `rows` that the host writes, while the device computes the rest.
  void complete(const BatchContext& context, const FrameRows& rows, ResultMemory& memory) const {
    if (rows.count == 0 || view_.host_results.values == nullptr) return;
    const Periods& periods = context.batch.periods[id_];
    collector_.write_step(
        memory, rows.count, periods.closes_at[0],
        periods.stamps.empty() ? periods.ends[0] : periods.stamps[0],
        context.order.on_host().first(view_.host_results.symbol == nullptr ? rows.count : 0));
  }

  /// Makes this batch the past, once every frame has read it.
  void commit() {
    const FrameView view = view_;
    const Export* exports = exports_.data();
    const std::size_t export_count = schedule_.exports.size();
    device_.for_each(
        view.rows.segments, TAPEWARP_BODY(std::uint32_t index) {
          const Segment segment = view.segment(index);
          view.steps(segment.symbol) += segment.count;
          view.rows_counted(segment.symbol) += segment.count;
          for (std::size_t i = 0; i < export_count; ++i) {
            *segment.state_at<double>(exports[i].offset) =
                view.column(exports[i].column)[segment.first + segment.count - 1];
          }
        });
  }

  /// `ids` are the same, where the back end reads them.
  void forget(std::span<const SymbolId> symbols, const SymbolId* ids) {
    const auto count = static_cast<std::uint32_t>(symbols.size());
    if constexpr (Device::is_host) program_.forget(symbols);
    release_blocks(device_, view_, schedule_.fields, ids, count);
    clear_records(device_, view_.state, view_.state_bytes, ids, count);
    clear_records(device_, view_.cache, view_.cache_bytes, ids, count);
  }

  void restart_row_counts(std::uint32_t symbols) {
    const FrameView view = view_;
    device_.for_each(
        symbols, TAPEWARP_BODY(SymbolId symbol) { view.rows_counted(symbol) = 0; });
  }

  std::shared_ptr<const Scores> scores(std::uint32_t symbols) {
    return scorer_ ? scorer_->read(device_, view_, symbols) : nullptr;
  }

  SavedFrame save(std::uint32_t symbols) {
    SavedFrame saved{frame_.name, schedule_.cadence_key, schedule_.formulas_key, {}, symbols};
    pack_state(device_, view_, schedule_.fields, saved);
    saved.covariance = covariance();
    return saved;
  }

  /// Returns whether the formulas are the same, so that all of the state was taken.
  bool restore(const SavedFrame& saved, const SymbolId* ids) {
    unpack_state(device_, view_, match_fields(schedule_.fields, saved), saved, ids);
    if (risk_ && saved.covariance) risk_->restore(*saved.covariance);
    return saved.formulas_key == schedule_.formulas_key;
  }

 private:
  bool gives_rows() const { return !frame_.name.empty() && !frame_.scoring; }
  Interest interest_of(const Demand& demand) const {
    return gives_rows() ? demand.interest(id_) : Interest::none;
  }

  const Export& export_of(NodeId node) const {
    return *std::ranges::lower_bound(schedule_.exports, node, {}, &Export::node);
  }

  void load_sources(const BatchContext& context, const std::deque<FrameEngine>& frames) {
    static_assert(are_all_of(OpClass::source,
                             {Op::constant, Op::input, Op::as_of, Op::forming, Op::attribute, Op::column}));
    device_.side_by_side([&] {
      for (const NodeId id : schedule_.sources) {
        if (frame_.nodes[id].op == Op::input)
          row_maker_.load(context, view_.rows, frame_.nodes[id], view_.column(schedule_.column_of[id]));
      }
    });
    for (const NodeId id : schedule_.sources) {
      const Node& node = frame_.nodes[id];
      double* column = view_.column(schedule_.column_of[id]);
      if (node.op == Op::as_of) {
        const FrameEngine& source = frames[node.frame];
        const Export& read = source.export_of(node.arguments[0]);
        if (node.length == 0) {
          load_as_of(device_, source.view_, read, view_.rows, column);
        } else {
          load_of_symbol(device_, source.view_, read, context.named[node.length - 1], view_.rows, column);
        }
      } else if (node.op == Op::forming) {
        const FrameEngine& source = frames[node.frame];
        row_maker_.load_forming(context, view_.rows, node, source.row_maker_, source.view_, column);
      } else if (node.op == Op::input) {
        row_maker_.mark_incomplete(context, view_.rows, node.input, column);
        if (is_signed(node.input)) row_maker_.mask_sides(view_.rows, column);
      } else {
        row_maker_.load(context, view_.rows, node, column);
      }
    }
  }

  void run_stages(const NamedSymbols& named, std::uint32_t symbols) {
    std::optional<StepRows> by_step;
    std::size_t first = 0;
    for (std::size_t index = 0; index < schedule_.stages.size(); ++index) {
      const Stage& stage = schedule_.stages[index];
      if (!stage.sees_all_symbols() && index + 1 < schedule_.stages.size()) continue;
      program_.run(device_, std::exchange(first, index + 1), index + 1, view_);
      for (const NodeId id : stage.of_symbols) {
        const Node& node = frame_.nodes[id];
        load_of_symbol(device_, view_, export_of(node.arguments[0]), named[node.length], view_.rows,
                       view_.column(schedule_.column_of[id]));
      }
      if (!stage.risks.empty()) risk_->run(view_, stage.risks, symbols);
      if (stage.cross_sections.empty()) continue;
      if (!by_step) by_step = step_lister_.list(device_, view_.rows, named.market());
      program_.run_across(device_, index, view_, *by_step);
    }
  }

  Device& device_;
  const Frame& frame_;
  FrameId id_;
  Schedule schedule_;
  typename Device::Program program_;
  RowMaker<Device> row_maker_;
  StepLister step_lister_;
  Collector collector_;
  WantedSymbols wanted_;
  std::unique_ptr<FrameRisk> risk_;  // null without a matrix
  std::optional<Scorer> scorer_;
  Array<Export> exports_;
  Array<Nanos> stamps_;
  Array<double> columns_;
  Array<std::byte, Place::state> state_;
  Array<std::byte, Place::state> cache_;
  Array<Capped, Place::host> capped_;
  FrameView view_;
};

}  // namespace tapewarp
