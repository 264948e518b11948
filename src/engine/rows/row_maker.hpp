#pragma once

#include <map>
#include <optional>
#include <variant>

#include "engine/columns/further_columns.hpp"
#include "engine/rows/forming_bars.hpp"
#include "engine/rows/known_sides.hpp"
#include "engine/rows/listed_symbols.hpp"
#include "engine/rows/named_symbols.hpp"
#include "engine/rows/symbol_order.hpp"

namespace tapewarp {

/// What the frames of one batch share.
struct BatchContext {
  const Batch& batch;
  EventView events;
  Grouping& grouping;
  FurtherColumns& further;
  SymbolOrder& order;
  const NamedSymbols& named;
  GapView gaps;
};

/// Turns a batch's ticks into one frame's rows, and fills the columns of their inputs.
template <class Device>
class RowMaker {
 public:
  RowMaker(Device& device, const Plan& plan, FrameId id, const Schedule& schedule, const SymbolTable& symbols)
      : device_(device),
        frame_(plan.frames[id]),
        id_(id),
        open_bars_(schedule.open_bars),
        sides_(frame_.before_sides, schedule.sides_offset) {
    if (frame_.threshold > 0) {
      bars_.template emplace<ThresholdBars>(frame_);
    } else if (frame_.cadence == Cadence::time && frame_.events != EventGroup::quotes) {
      bars_.template emplace<TimeBars<ops::TradeBar>>(open_bars_, frame_.fills);
    } else if (frame_.cadence == Cadence::time) {
      bars_.template emplace<TimeBars<ops::QuoteBar>>(open_bars_, false);
    }
    if (!frame_.symbols.empty()) filter_.emplace(frame_.symbols, symbols);
    for (const Frame& reader : plan.frames) {
      for (const Node& node : reader.nodes) {
        const bool is_own = &reader == &frame_;
        const bool peeks = node.op == Op::forming && node.frame == id;
        is_peeked_ |= peeks;
        if (is_own && node.op == Op::attribute && !attributes_) attributes_.emplace(plan.attributes, symbols);
        if ((peeks || (is_own && node.op == Op::input)) && is_session_time(node.input) && !calendar_)
          calendar_.emplace(plan.session);
      }
    }
    if (attributes_ && attributes_->is_dated() && !calendar_) calendar_.emplace(plan.session);
  }

  /// Before the batch is grouped, so that these copies share the wait for its ticks.
  void take_periods(const Periods& periods) {
    const auto take = [&](auto& bars) {
      if constexpr (requires { bars.take_periods(device_, periods); }) bars.take_periods(device_, periods);
    };
    std::visit(take, bars_);
  }

  /// `view` lends the state.
  Rows make(const BatchContext& context, const FrameView& view) {
    const bool takes_padding = frame_.cadence == Cadence::time && !filter_ && !is_peeked_;
    ticks_ = takes_padding ? context.grouping.padded_rows(frame_.events)
                           : context.grouping.rows(device_, context.batch, frame_.events);
    if (filter_) ticks_ = filter_->apply(device_, ticks_, context.batch.symbols);
    sides_.find(device_, view, context.events, ticks_);
    for (auto& [source, forming] : forming_) forming.is_current = false;
    return std::visit([&](auto& bars) { return make_rows(bars, context, view); }, bars_);
  }

  /// For an input, an attribute or a further column.
  void load(const BatchContext& context, const Rows& rows, const Node& node, double* column) {
    if (node.op == Op::column)
      return context.further.of_period(frame_.period).load(device_, node, rows, column);
    const auto load_own = [&](Input input) {
      std::visit([&](auto& bars) { load_input(bars, context, rows, input, column); }, bars_);
    };
    if (node.op != Op::attribute || !attributes_) return load_own(node.input);
    if (attributes_->is_dated()) load_own(Input::date);
    attributes_->load(device_, node.length, rows, context.batch.symbols, column);
  }

  /// For an input that has been loaded.
  void mark_incomplete(const BatchContext& context, const Rows& rows, Input input, double* column) {
    if (context.gaps.count == 0) return;
    if (auto* by_time = std::get_if<TimeBars<ops::TradeBar>>(&bars_))
      by_time->mark_incomplete(device_, rows, context.gaps, input, column);
    if (auto* by_threshold = std::get_if<ThresholdBars>(&bars_))
      by_threshold->mark_incomplete(device_, rows, context.gaps, input, column);
  }

  /// After `load`, for an input that `is_signed`.
  void mask_sides(const Rows& rows, double* column) { sides_.mask(device_, rows, column); }

  /// For an `Op::forming` of `source`, which has made its rows. `state` is that frame's view.
  void load_forming(const BatchContext& context, const Rows& rows, const Node& node, const RowMaker& source,
                    const FrameView& state, double* column) {
    const Periods& periods = context.batch.periods[source.id_];
    const auto* by_time = std::get_if<TimeBars<ops::TradeBar>>(&source.bars_);
    Forming& forming = forming_[node.frame];
    FormingBar* bars = forming.bars.reserve(device_, rows.count);
    if (!std::exchange(forming.is_current, true)) {
      if (by_time != nullptr) {
        find_forming_bars(device_, *by_time, source.earlier_.view(), source.open_bars_,
                          static_cast<std::uint32_t>(periods.closes_at.size()), rows, bars);
      } else {
        find_forming_bars(device_, std::get<ThresholdBars>(source.bars_), state, source.ticks_, rows, bars);
      }
    }
    const Nanos* ends = by_time != nullptr ? by_time->ends() : nullptr;
    const Nanos* starts = by_time != nullptr ? by_time->starts() : nullptr;
    const auto count = static_cast<std::uint32_t>(periods.ends.size());
    load_forming_input(device_, bars, rows.count, node.input, ends, count, source.times_.data(), column);
    if (context.gaps.count > 0 && needs_every_trade(node.input) && (by_time == nullptr || starts != nullptr))
      mark_incomplete_forming(device_, bars, rows, context.gaps, node.input, ends, starts, count, column);
    if (is_signed(node.input)) source.sides_.mask(device_, rows, column);
  }

 private:
  struct EachTick {};

  /// Another frame's forming bar at each row.
  struct Forming {
    Array<FormingBar> bars;
    bool is_current = false;
  };

  Rows make_rows(EachTick&, const BatchContext&, const FrameView&) { return ticks_; }

  Rows make_rows(ThresholdBars& bars, const BatchContext& context, const FrameView& view) {
    return bars.build(device_, view, context.events, ticks_, context.batch.symbols);
  }

  template <class Bar>
  Rows make_rows(TimeBars<Bar>& bars, const BatchContext& context, const FrameView& view) {
    const Periods& periods = context.batch.periods[id_];
    const std::uint32_t symbols = context.batch.symbols;
    const bool any_closes = !periods.closes_at.empty();
    if (!periods.amended.empty()) bars.amend(device_, view, periods.amended);
    if (ticks_.count == 0 && !any_closes && !is_peeked_) return {};
    if (is_peeked_) earlier_.keep(device_, view, open_bars_, ticks_, any_closes, symbols);
    if (any_closes || is_peeked_) find_times(periods);
    bars.book(device_, context.events, ticks_);
    if constexpr (!Device::is_host) bars.sum_tiles(device_, view, ticks_, symbols);
    if (!any_closes) {
      bars.accumulate(device_, view, ticks_);
      return {};
    }
    const SymbolId market = frame_.has_market_row ? context.named.market() : no_symbol;
    const auto on_host = [&]() -> std::optional<RowOffset> {
      if (frame_.fills || filter_) return {};
      if (market == no_symbol && HostRowCount::is_one_period(context.batch, periods)) {
        const std::uint32_t rows = context.grouping.rows(device_, context.batch, frame_.events).segments;
        return RowOffset{rows, rows};
      }
      return host_count_.count_bars(context.batch, periods, frame_.events, market);
    };
    return bars.build(device_, view, ticks_, periods,
                      {context.order.sorted(device_, symbols), symbols, market}, context.gaps, on_host);
  }

  void find_times(const Periods& periods) {
    if (!calendar_) return;
    host_times_.clear();
    for (const Nanos end : periods.ends) host_times_.push_back(calendar_->time_of_bar(end, frame_.period));
    times_.assign(device_, host_times_);
  }

  void load_input(EachTick&, const BatchContext& context, const Rows& rows, Input input, double* column) {
    if (!is_session_time(input)) return load_tick_input(device_, context.events, rows, input, column);
    const std::vector<OpenSpan>& spans = context.batch.spans;
    load_session_time(device_, spans_.assign(device_, spans), static_cast<std::uint32_t>(spans.size()), rows,
                      input, column);
  }

  void load_input(ThresholdBars& bars, const BatchContext& context, const Rows& rows, Input input,
                  double* column) {
    if (!is_time(input) && input != Input::is_market) return bars.load(device_, rows, input, column);
    EachTick closing_trade;
    load_input(closing_trade, context, rows, input, column);
  }

  template <class Bar>
  void load_input(TimeBars<Bar>& bars, const BatchContext&, const Rows& rows, Input input, double* column) {
    bars.load(device_, rows, input, times_.data(), column);
  }

  Device& device_;
  const Frame& frame_;
  FrameId id_;
  std::uint32_t open_bars_;
  KnownSides sides_;
  std::variant<EachTick, ThresholdBars, TimeBars<ops::TradeBar>, TimeBars<ops::QuoteBar>> bars_;
  std::optional<SymbolFilter> filter_;
  std::optional<AttributeTable> attributes_;
  Rows ticks_;
  HostRowCount host_count_;

  std::optional<Calendar> calendar_;  // only where a formula asks for the session's time
  std::vector<SessionTime> host_times_;
  Array<SessionTime> times_;  // by period
  Array<OpenSpan> spans_;

  bool is_peeked_ = false;  // whether another frame reads the forming bar
  EarlierBars earlier_;
  std::map<FrameId, Forming> forming_;
};

}  // namespace tapewarp
