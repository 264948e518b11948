#pragma once

#include "engine/rows/closed_bars.hpp"
#include "engine/rows/grouping.hpp"
#include "engine/rows/inputs.hpp"
#include "engine/rows/period_table.hpp"

namespace tapewarp {

template <class Bar>
TAPEWARP_SHARED Booking<Bar> booking(const EventView& events, std::uint32_t event, PeriodTable::Booked booked,
                                     ops::BarRange* ranges, std::uint32_t row) {
  if constexpr (std::is_same_v<Bar, ops::QuoteBar>) {
    return {booked.end, quote_entry(events, event)};
  } else {
    return {booked.end, trade_entry(events, event, booked.stamp, ranges, row)};
  }
}

/// Builds the rows of a time frame: a bar for each symbol and closing period in which it had a tick, or if
/// the frame fills, for each from its first bar on.
template <class Bar>
class TimeBars {
 public:
  using Closed = ClosedBar<Bar>;

  /// `capacity` is the most bars that a symbol has open.
  TimeBars(std::uint32_t capacity, bool fills) : capacity_(capacity), fills_(fills) {}

  /// These four are of the latest batch.
  const BarTiles<Bar>& tiles() const { return tiles_; }
  const Booking<Bar>* bookings() const { return bookings_.data(); }
  const Nanos* ends() const { return periods_.view().ends; }
  const std::uint32_t* closes_at() const { return closes_at_.data(); }
  /// Null unless a gap can touch one of the bars.
  const Nanos* starts() const { return has_starts_ ? starts_.data() : nullptr; }

  void take_periods(Memory& memory, const Periods& periods) {
    periods_.assign(memory, periods);
    closes_at_.assign(memory, periods.closes_at);
    starts_.assign(memory, periods.starts);
    has_starts_ = !periods.starts.empty();
  }

  /// `view` lends the state.
  template <class Device>
  void amend(Device& device, const FrameView& view, const std::vector<AmendedBar>& bars) {
    const AmendedBar* amended = amended_.assign(device, bars);
    const std::size_t count = bars.size();
    const std::uint32_t capacity = capacity_;
    device.for_each(
        1, TAPEWARP_BODY(std::uint32_t) {
          for (const AmendedBar* next = amended; next < amended + count; ++next) {
            view.state_at<ops::OpenBars<ops::TradeBar>>(next->symbol, Schedule::bars_offset)
                ->replace(next->end, next->bar.is_blank() ? nullptr : &next->bar, capacity);
          }
        });
  }

  /// Does in parallel all that the walk over a symbol's ticks need not: gathering and finding the period.
  template <class Device>
  void book(Device& device, const EventView& events, const Rows& ticks) {
    const PeriodTable::View periods = periods_.view();
    Booking<Bar>* bookings = bookings_.reserve(device, ticks.count);
    ops::BarRange* ranges =
        events.column<&Event::close>() != nullptr ? ranges_.reserve(device, ticks.count) : nullptr;
    const std::uint32_t* step = ticks.step;
    const std::uint32_t count = ticks.count;
    device.for_each(
        count, TAPEWARP_BODY(std::uint32_t row) {
          // The loop is too long for a CPU to run ahead to the next rows' loads by itself.
          if (row + 16 < count) events.prefetch<&Event::time, &Event::price, &Event::size>(step[row + 16]);
          const std::uint32_t event = step[row];
          bookings[row] =
              booking<Bar>(events, event, periods.book(event, events.cell<&Event::time>(event)), ranges, row);
        });
  }

  /// Follows `book` on a card, where some symbols may be busy. `view` lends the state.
  template <class Device>
  void sum_tiles(Device& device, const FrameView& view, const Rows& ticks, std::uint32_t symbols) {
    tiles_ = {};
    if (ticks.count < std::min(8 * symbols + 2048, 1U << 18)) return;
    const std::uint32_t count = ticks.count / BarTiles<Bar>::rows;
    auto* tiles = tile_array_.reserve(device, count);
    device.sum_bar_tiles(view, capacity_, ticks, bookings(), tiles);
    tiles_ = {tiles, bookings(), count};
  }

  /// For a batch in which no period closes. `view` lends the state.
  template <class Device>
  void accumulate(Device& device, const FrameView& view, const Rows& ticks) {
    const Booking<Bar>* bookings = bookings_.data();
    const std::uint32_t capacity = capacity_;
    const BarTiles<Bar> tiles = tiles_;
    device.for_each_heavy(
        ticks.segments, TAPEWARP_BODY(std::uint32_t segment) {
          const std::uint32_t first = ticks.first[segment];
          if (first == ticks.count) return;
          auto& bars = *view.state_at<ops::OpenBars<Bar>>(ticks.symbol[first], Schedule::bars_offset);
          auto none_closes = [](const typename ops::OpenBars<Bar>::Entry&) {};
          add_to_bars(bars, capacity, bookings + first, bookings + ticks.first[segment + 1], tiles,
                      none_closes);
        });
  }

  /// For any other batch. Segments come in the roster's order. `on_host` may know the totals of rows and
  /// segments.
  template <class Device>
  Rows build(Device& device, const FrameView& view, const Rows& ticks, const Periods& periods, Roster roster,
             GapView gaps, const HostCount<RowOffset>& on_host) {
    const auto closing = static_cast<std::uint32_t>(periods.closes_at.size());
    const ClosedBars<Bar> closed = make_room(device, ticks, periods, roster, gaps);
    const std::uint32_t symbols = roster.symbols;
    RowOffset* places = places_.reserve(device, symbols + 1);
    std::uint32_t* first = first_.reserve(device, symbols + 1);
    std::uint32_t* owner = owner_.reserve(device, symbols);
    std::uint32_t* segment_of = segment_of_.reserve(device, symbols);
    // Where one period closes, no symbol has more than a row, and the host need not know their count first.
    BarRows rows = reserve_rows(device, closing == 1 ? symbols : 0);
    const Booking<Bar>* bookings = bookings_.data();
    const std::uint32_t capacity = capacity_;
    device.prefix_sum_rows(
        places, symbols,
        TAPEWARP_BODY(std::uint32_t i)->std::uint32_t {
          const SymbolId symbol = roster.order[i];
          const std::uint32_t segment = ticks.find(symbol);
          const bool has_ticks = segment != Rows::no_segment;
          return closed.close(i, *view.state_at<ops::OpenBars<Bar>>(symbol, Schedule::bars_offset),
                              *view.state_at<ops::LastPrice>(symbol, Schedule::last_price_offset), capacity,
                              bookings + (has_ticks ? ticks.first[segment] : 0),
                              bookings + (has_ticks ? ticks.first[segment + 1] : 0));
        },
        TAPEWARP_BODY(std::uint32_t i, RowOffset place, std::uint32_t count) {
          if (count > 0 && closing == 1) closed.describe(rows, i, place, 0, 1);
          if (count > 0 || i == symbols) first[place.segment] = place.row;
          if (count > 0) owner[place.segment] = i, segment_of[roster.order[i]] = place.segment;
        });
    const RowOffset total = device.read(places + symbols, on_host);
    if (closing > 1) {
      rows = reserve_rows(device, total.row);
      device.for_each(
          total.row, TAPEWARP_BODY(std::uint32_t row) {
            const std::uint32_t segment =
                first_not(0, total.segment, [&](std::uint32_t j) { return first[j + 1] <= row; });
            closed.describe(rows, owner[segment], {first[segment], segment}, row - first[segment],
                            first[segment + 1] - first[segment]);
          });
    }
    return {.count = total.row,
            .symbol = rows.symbol,
            .step = rows.step,
            .segment = rows.segment,
            .segments = total.segment,
            .first = first,
            .segment_of = segment_of,
            .steps = closing,
            .step_time = ends(),
            .closes_at = closes_at_.data()};
  }

  template <class Device>
  ClosedBars<Bar> make_room(Device& device, const Rows& ticks, const Periods& periods, Roster roster,
                            GapView gaps) {
    const auto closing = static_cast<std::uint32_t>(periods.closes_at.size());
    const std::uint32_t carried = periods.carried;
    const std::uint32_t earlier = fills_ ? 1 : 0;
    std::size_t most_bars = std::size_t{closing} * roster.symbols;
    std::uint32_t* room = nullptr;
    if (closing > 1) {
      most_bars = std::min(most_bars, ticks.count + std::size_t{carried} * roster.symbols);
      room = room_.reserve(device, roster.symbols + 1);
      sum_offsets(
          device, room, roster.symbols, TAPEWARP_BODY(std::uint32_t i)->std::uint32_t {
            const std::uint32_t segment = ticks.find(roster.order[i]);
            const std::uint32_t most =
                carried + (segment == Rows::no_segment ? 0 : ticks.first[segment + 1] - ticks.first[segment]);
            return earlier + (most < closing ? most : closing);
          });
    }
    const std::size_t earlier_bars = std::size_t{earlier} * roster.symbols;
    return {.bars = loose_.reserve(device, earlier_bars + most_bars),
            .room = room,
            .made = made_.reserve(device, earlier_bars),
            .ends = ends(),
            .closed_through = periods.ends[closing - 1],
            .roster = roster,
            .closing = closing,
            .fills = fills_,
            .carries = carried > 0,
            .gaps = gaps,
            .starts = starts(),
            .tiles = tiles_};
  }

  /// One input of the rows last built. `times` are by step, and only those of the session read them.
  template <class Device>
  void load(Device& device, const Rows& rows, Input input, const SessionTime* times, double* column) {
    const Closed* loose = loose_.data();
    const std::uint32_t* source = source_.data();
    if (is_time(input)) {
      device.for_each(
          rows.count, TAPEWARP_BODY(std::uint32_t row) {
            column[row] = period_input(rows.step_time, times, rows.step[row], input);
          });
      return;
    }
    const bool fills = fills_;
    device.for_each(
        rows.count, TAPEWARP_BODY(std::uint32_t row) {
          if (input == Input::is_market) {
            column[row] = source[row] == no_bar ? 1 : 0;
          } else if (source[row] == no_bar) {
            column[row] = ops::undefined;
          } else {
            const Closed& closed = loose[source[row]];
            column[row] = fills && closed.end != rows.time(row) ? ops::filled_input(closed.bar, input)
                                                                : closed.bar.input(input);
          }
        });
  }

  /// Follows `load`. A filled bar after a gap does not know the last price either.
  template <class Device>
  void mark_incomplete(Device& device, const Rows& rows, GapView gaps, Input input, double* column) {
    const bool is_price = input >= Input::open && input <= Input::close;
    if (!has_starts_ || !(needs_every_trade(input) || (fills_ && is_price))) return;
    const Closed* loose = loose_.data();
    const std::uint32_t* source = source_.data();
    const Nanos* starts = starts_.data();
    device.for_each(
        rows.count, TAPEWARP_BODY(std::uint32_t row) {
          if (source[row] == no_bar) return;
          const Closed& closed = loose[source[row]];
          const bool is_filled = closed.end != rows.time(row);
          const Nanos from = is_filled ? closed.bar.last_stamp : starts[rows.step[row]];
          if ((is_filled || !is_price) && gaps.overlaps(rows.symbol[row], from, rows.time(row)))
            column[row] = incomplete_input(input);
        });
  }

 private:
  BarRows reserve_rows(Memory& memory, std::uint32_t count) {
    return {symbol_.reserve(memory, count), step_.reserve(memory, count), segment_.reserve(memory, count),
            source_.reserve(memory, count)};
  }

  std::uint32_t capacity_;
  bool fills_;
  PeriodTable periods_;
  Array<std::uint32_t> closes_at_;
  Array<Nanos> starts_;
  bool has_starts_ = false;
  Array<AmendedBar> amended_;
  Array<Booking<Bar>> bookings_;
  Array<ops::BarRange> ranges_;
  Array<typename BarTiles<Bar>::Tile> tile_array_;
  BarTiles<Bar> tiles_;
  Array<std::uint32_t> room_;
  Array<std::uint32_t> made_;
  Array<Closed> loose_;
  Array<RowOffset> places_;
  Array<std::uint32_t> first_;
  Array<std::uint32_t> owner_;  // by segment: its symbol's place in the roster
  Array<std::uint32_t, Place::state> segment_of_;
  Array<SymbolId> symbol_;
  Array<std::uint32_t> step_;
  Array<std::uint32_t> source_;
  Array<std::uint32_t> segment_;
};

}  // namespace tapewarp
