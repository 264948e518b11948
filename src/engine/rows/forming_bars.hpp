#pragma once

#include "engine/rows/threshold_bars.hpp"
#include "engine/rows/time_bars.hpp"

// The bar that another frame would close next, as it stands at each tick. That frame has been through the
// whole batch, so a reader goes over the symbol's trades again, from the state before them.
namespace tapewarp {

using TradeBars = ops::OpenBars<ops::TradeBar>;
/// There is none while its count of trades is 0.
using FormingBar = TradeBars::Entry;

/// Copies of the open bars that a batch is about to change. Those of other symbols are read where they lie.
class EarlierBars {
 public:
  struct View {
    FrameView now;
    Rows ticks;
    std::byte* copies;
    const ops::LastPrice* last_prices;
    std::size_t bytes;
    bool has_all;

    TAPEWARP_SHARED TradeBars& of(SymbolId symbol) const {
      const std::uint32_t place = has_all ? symbol : ticks.find(symbol);
      return place == Rows::no_segment ? *now.state_at<TradeBars>(symbol, Schedule::bars_offset)
                                       : *reinterpret_cast<TradeBars*>(copies + place * bytes);
    }
    TAPEWARP_SHARED double last_price(SymbolId symbol) const {
      const std::uint32_t place = has_all ? symbol : ticks.find(symbol);
      if (place != Rows::no_segment) return last_prices[place].get();
      return now.state_at<ops::LastPrice>(symbol, Schedule::last_price_offset)->get();
    }
  };

  const View& view() const { return view_; }

  template <class Device>
  void keep(Device& device, const FrameView& view, std::uint32_t capacity, const Rows& ticks, bool any_closes,
            std::uint32_t symbols) {
    const std::size_t bytes = TradeBars::bytes(capacity);
    const std::uint32_t count = any_closes ? symbols : ticks.segments;
    std::byte* copies = copies_.reserve(device, count * bytes);
    ops::LastPrice* last_prices = last_prices_.reserve(device, count);
    device.for_each(
        count, TAPEWARP_BODY(std::uint32_t place) {
          const SymbolId symbol = any_closes ? place : ticks.symbol[ticks.first[place]];
          auto& bars = *view.state_at<TradeBars>(symbol, Schedule::bars_offset);
          auto& copy = *reinterpret_cast<TradeBars*>(copies + place * bytes);
          last_prices[place] = *view.state_at<ops::LastPrice>(symbol, Schedule::last_price_offset);
          copy.front = 0;
          copy.count = bars.count;
          for (std::uint32_t i = 0; i < bars.count; ++i) copy.at(i, capacity) = bars.at(i, capacity);
        });
    view_ = {view, ticks, copies, last_prices, bytes, any_closes};
  }

 private:
  Array<std::byte> copies_;
  Array<ops::LastPrice> last_prices_;
  View view_{};
};

/// One symbol's rows among `ticks`.
struct RowRange {
  std::uint32_t begin;
  std::uint32_t end;
};

TAPEWARP_SHARED RowRange range_of_segment(const Rows& ticks, std::uint32_t segment) {
  return segment == Rows::no_segment ? RowRange{0, 0}
                                     : RowRange{ticks.first[segment], ticks.first[segment + 1]};
}

/// The rows that one thread finds the forming bars of, which may be of several symbols. A thread of the host
/// takes a whole segment. On a card it takes few rows, and catches up with the trades before them.
struct RowShares {
  Rows rows;
  std::uint32_t length;  ///< 0 for a segment

  RowShares(const Rows& all, bool is_host) : rows(all), length(is_host ? 0 : all.count <= 1 << 15 ? 1 : 16) {}
  std::uint32_t count() const { return length == 0 ? rows.segments : (rows.count + length - 1) / length; }

  /// Calls `use(symbol, range)`.
  template <class Use>
  TAPEWARP_SHARED void each(std::uint32_t share, const Use& use) const {
    const RowRange own =
        length == 0 ? range_of_segment(rows, share) : RowRange{share * length, (share + 1) * length};
    for (std::uint32_t row = own.begin; row < own.end && row < rows.count;) {
      const std::uint32_t segment_end = rows.first[rows.segment[row] + 1];
      const std::uint32_t end = segment_end < own.end ? segment_end : own.end;
      use(rows.symbol[row], RowRange{row, end});
      row = end;
    }
  }
};

/// A symbol's last price in the bars that have closed. It is looked for only when a forming bar has none.
struct ClosedPrice {
  std::uint32_t next;  ///< the trades before this one have been seen
  Nanos through = never;
  Nanos stamp = -never;
  double price = ops::undefined;

  /// The trades of bars that are still open lie within `undecided`.
  TAPEWARP_SHARED void catch_up(Nanos closed_through, TradeBars& open, std::uint32_t capacity,
                                const Booking<ops::TradeBar>* bookings, RowRange undecided) {
    if (through == closed_through) return;
    through = closed_through;
    for (std::uint32_t i = 0; i < open.count && open.at(i, capacity).end <= through; ++i) {
      const ops::TradeBar& bar = open.at(i, capacity).bar;
      if (bar.last_stamp > stamp) stamp = bar.last_stamp, price = bar.close;
    }
    for (; next < undecided.end; ++next) {
      const ops::TradeBar::Entry& trade = bookings[next].entry;
      if (bookings[next].end <= through && trade.sets_close() && trade.stamp >= stamp)
        stamp = trade.stamp, price = trade.price;
    }
    next = undecided.begin;
  }
};

/// In a time frame it is the oldest open bar. `bars` has booked this batch, in which `closing` periods close.
template <class Device>
void find_forming_bars(Device& device, const TimeBars<ops::TradeBar>& bars, const EarlierBars::View& earlier,
                       std::uint32_t capacity, std::uint32_t closing, const Rows& rows, FormingBar* forming) {
  const Booking<ops::TradeBar>* bookings = bars.bookings();
  const Nanos* ends = bars.ends();
  const std::uint32_t* closes_at = bars.closes_at();
  const BarTiles<ops::TradeBar> tiles = bars.tiles();
  const RowShares shares(rows, Device::is_host);
  device.for_each_heavy(
      shares.count(), TAPEWARP_BODY(std::uint32_t share) {
        shares.each(share, [&](SymbolId symbol, RowRange own) {
          TradeBars& open = earlier.of(symbol);
          RowRange trades = range_of_segment(earlier.ticks, earlier.ticks.find(symbol));
          std::uint32_t next = trades.begin;
          std::uint32_t closed = 0;
          Nanos closed_through = -never;
          FormingBar bar{-never, {}};
          ClosedPrice last{next};
          for (std::uint32_t row = own.begin; row < own.end; ++row) {
            const std::uint32_t event = rows.step[row];
            if (closed < closing && closes_at[closed] <= event) {
              closed = first_not(closed, closing, [&](std::uint32_t j) { return closes_at[j] <= event; });
              closed_through = ends[closed - 1];
            }
            if (bar.end <= closed_through) {
              // The next bar may hold trades that were passed over while this one was open.
              bar = {never, {}};
              for (std::uint32_t i = open.count; i > 0 && open.at(i - 1, capacity).end > closed_through; --i)
                bar = open.at(i - 1, capacity);
              while (trades.begin < trades.end &&
                     (bookings[trades.begin].end <= closed_through || bookings[trades.begin].end == never))
                trades.begin = std::max(trades.begin + 1, tiles.run_end(trades.begin));
              next = trades.begin;
            }
            while (next < trades.end && earlier.ticks.step[next] <= event) {
              const Booking<ops::TradeBar>& trade = bookings[next];
              const bool is_its = trade.end > closed_through && trade.end <= bar.end && trade.end != never;
              constexpr std::uint32_t tile = BarTiles<ops::TradeBar>::rows;
              const auto has_come = [&](std::uint32_t i) {
                return earlier.ticks.step[i * tile + tile - 1] <= event;
              };
              if (const std::uint32_t run_end = tiles.run_end(next);
                  run_end > next && has_come(next / tile)) {
                next = tile * first_not(next / tile + 1, run_end / tile, has_come);
                if (is_its) bar = {trade.end, tiles.bar_before(next)};
                continue;
              }
              ++next;
              if (!is_its) continue;
              if (trade.end < bar.end) bar = {trade.end, ops::TradeBar::before(trade.entry)};
              bar.bar.add(trade.entry);
            }
            if (bar.bar.has_stand_in()) {
              last.catch_up(closed_through, open, capacity, bookings, {trades.begin, next});
              bar.bar.follow(ops::is_defined(last.price) ? last.price : earlier.last_price(symbol));
            }
            forming[row] = bar;
          }
        });
      });
}

/// `bars` has built this batch from `ticks`, in the state that `view` lends.
template <class Device>
void find_forming_bars(Device& device, const ThresholdBars& bars, const FrameView& view, const Rows& ticks,
                       const Rows& rows, FormingBar* forming) {
  const ops::TradeBar::Entry* entries = bars.entries();
  const std::uint32_t* closed_before = bars.closed_before();
  const ops::TradeBar* carried = bars.carried();
  const double* last_prices = bars.last_prices();
  const RowShares shares(rows, Device::is_host);
  device.for_each_heavy(
      shares.count(), TAPEWARP_BODY(std::uint32_t share) {
        shares.each(share, [&](SymbolId symbol, RowRange own) {
          const std::uint32_t theirs = ticks.find(symbol);
          RowRange trades = range_of_segment(ticks, theirs);
          ops::TradeBar bar = theirs != Rows::no_segment
                                  ? carried[theirs]
                                  : *view.state_at<ops::TradeBar>(symbol, Schedule::bars_offset);
          if (theirs != Rows::no_segment) {
            // Bars that closed before the first row do not matter.
            const std::uint32_t come = first_not(trades.begin, trades.end, [&](std::uint32_t i) {
              return ticks.step[i] <= rows.step[own.begin];
            });
            if (closed_before[come] > closed_before[trades.begin]) bar = {};
            trades.begin = first_not(trades.begin, come,
                                     [&](std::uint32_t i) { return closed_before[i] < closed_before[come]; });
          }
          for (std::uint32_t row = own.begin; row < own.end; ++row) {
            for (; trades.begin < trades.end && ticks.step[trades.begin] <= rows.step[row]; ++trades.begin) {
              if (bar.is_blank()) bar = ops::TradeBar::before(entries[trades.begin]);
              bar.add(entries[trades.begin]);
              if (last_prices != nullptr) bar.follow(last_prices[trades.begin]);
              if (closed_before[trades.begin + 1] > closed_before[trades.begin]) bar = {};
            }
            forming[row] = {never, bar};
          }
        });
      });
}

/// An input that is a time needs the frame's `ends`, of which there are `periods`, and their `times`.
template <class Device>
void load_forming_input(Device& device, const FormingBar* forming, std::uint32_t count, Input input,
                        const Nanos* ends, std::uint32_t periods, const SessionTime* times, double* column) {
  device.for_each(
      count, TAPEWARP_BODY(std::uint32_t row) {
        const FormingBar& bar = forming[row];
        if (bar.bar.trades == 0) {
          column[row] = ops::undefined;
        } else if (is_time(input)) {
          const std::uint32_t period =
              first_not(0, periods, [&](std::uint32_t j) { return ends[j] < bar.end; });
          column[row] = period_input(ends, times, period, input);
        } else {
          column[row] = bar.bar.input(input);
        }
      });
}

/// Follows `load_forming_input`. `ends` and `starts` are null for a threshold frame.
template <class Device>
void mark_incomplete_forming(Device& device, const FormingBar* forming, const Rows& rows, GapView gaps,
                             Input input, const Nanos* ends, const Nanos* starts, std::uint32_t periods,
                             double* column) {
  device.for_each(
      rows.count, TAPEWARP_BODY(std::uint32_t row) {
        const FormingBar& bar = forming[row];
        if (bar.bar.trades == 0) return;
        const Nanos from =
            ends == nullptr
                ? bar.bar.first_stamp
                : starts[first_not(0, periods, [&](std::uint32_t j) { return ends[j] < bar.end; })];
        if (gaps.overlaps(rows.symbol[row], from, bar.end)) column[row] = incomplete_input(input);
      });
}

}  // namespace tapewarp
