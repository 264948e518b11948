#pragma once

#include "engine/device.hpp"
#include "engine/frame_view.hpp"
#include "engine/rows/bar_tiles.hpp"
#include "engine/rows/gaps.hpp"

// What one thread does for one symbol of a time frame.
namespace tapewarp {

#ifdef __CUDA_ARCH__
/// The compiler would put each load off until its use. It also asks for as many bytes from `later` on.
template <class T>
__device__ void fetch_at_once(T& to, const void* from, const void* later) {
  ulonglong2 words[sizeof(T) / sizeof(ulonglong2)];
#pragma unroll
  for (std::size_t i = 0; i < std::size(words); ++i) {
    asm volatile("ld.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(words[i].x), "=l"(words[i].y)
                 : "l"(static_cast<const ulonglong2*>(from) + i));
    if (i % 2 == 0) asm volatile("prefetch.global.L1 [%0];" ::"l"(static_cast<const ulonglong2*>(later) + i));
  }
  memcpy(&to, words, sizeof to);
}
#endif

/// Adds ticks for as long as they are of the first one's period, in arrival order, which fixes the rounding
/// of the sums. Returns where they end.
template <class Bar>
TAPEWARP_SHARED const Booking<Bar>* add_period(Bar& bar, const Booking<Bar>* next, const Booking<Bar>* end,
                                               [[maybe_unused]] const BarTiles<Bar>& tiles) {
  const Nanos period = next->end;
#ifdef __CUDA_ARCH__
  if (constexpr std::uint32_t rows = BarTiles<Bar>::rows; tiles.tiles != nullptr && end - next >= rows) {
    const auto row = static_cast<std::uint32_t>(next - tiles.bookings);
    const std::uint32_t tile = (row + rows - 1) / rows * rows;
    const std::uint32_t run_end = tiles.run_end(tile);
    bool leads_there =
        run_end > tile && tiles.bookings + run_end <= end && tiles.bookings[tile].end == period;
    if (leads_there) {
#pragma unroll 8
      for (std::uint32_t i = row; i < tile; ++i) leads_there &= tiles.bookings[i].end == period;
    }
    if (leads_there) bar = tiles.bar_before(run_end), next = tiles.bookings + run_end;
  }
  // A thread would wait for memory at each of the busiest symbol's ticks.
  for (constexpr int together = 8; end - next >= together; next += together) {
    Booking<Bar> fetched[together];
    fetch_at_once(fetched, next, end - next > 8 * together ? next + 6 * together : next);
    bool in_period = true;
    for (const Booking<Bar>& booking : fetched) in_period &= booking.end == period;
    if (!in_period) break;
    for (const Booking<Bar>& booking : fetched) bar.add(booking.entry);
  }
#endif
  for (; next != end && next->end == period; ++next) bar.add(next->entry);
  return next;
}

template <class Bar, class Emit>
TAPEWARP_SHARED void add_to_bars(ops::OpenBars<Bar>& bars, std::uint32_t capacity, const Booking<Bar>* next,
                                 const Booking<Bar>* end, const BarTiles<Bar>& tiles, Emit& emit) {
  while (next != end) {
    if (next->end == never) {
      ++next;
      continue;
    }
    Bar& stored = bars.find(next->end, next->entry, capacity, emit);
    Bar bar = stored;
    next = add_period(bar, next, end, tiles);
    stored = bar;
  }
}

/// Adds ticks, and closes the bars that end by `closed_through`, where a symbol has at most one open. That
/// one stays in registers, since scattered loads and stores are all the cost of a bar with few ticks. For the
/// same reason the state is not touched unless a bar `may_be_open` from an earlier batch, or stays open.
template <class Bar, class Emit>
TAPEWARP_SHARED void close_single_bars(ops::OpenBars<Bar>& bars, const Booking<Bar>* next,
                                       const Booking<Bar>* end, const BarTiles<Bar>& tiles,
                                       Nanos closed_through, bool keeps_closed, bool may_be_open,
                                       Emit& emit) {
  using Entry = typename ops::OpenBars<Bar>::Entry;
  const bool was_open = may_be_open && bars.count > 0;
  if (!was_open && next == end) return;
  Entry open{.end = never};
  if (was_open) open = bars.at(0, 1);
  while (true) {
    while (next != end && next->end == never) ++next;
    if (next != end && open.end == never) open = {next->end, Bar::before(next->entry)};
    if (next != end && next->end == open.end) {
      next = add_period(open.bar, next, end, tiles);
    } else if (next != end || open.end <= closed_through) {
      if (keeps_closed) {
        if (bars.has_closed != 0) open.bar = open.bar.after(bars.closed);
        bars.closed = open.bar;
        bars.has_closed = 1;
      }
      emit(open);
      open.end = never;
    } else {
      break;
    }
  }
  if (was_open != (open.end != never)) bars.count = was_open ? 0 : 1;
  if (open.end != never) bars.at(0, 1) = open;
}

/// For each of a symbol's bars in turn. Only a bar of special trades reads `last`.
TAPEWARP_SHARED void carry_price(ops::TradeBar& bar, ops::LastPrice& last) {
  if (ops::is_defined(bar.close)) {
    last.set(bar.close);
  } else {
    bar.follow(last.get());
  }
}
TAPEWARP_SHARED void carry_price(ops::QuoteBar& /*bar*/, ops::LastPrice& /*last*/) {}

/// Who has a row at the steps of a time frame.
struct Roster {
  const SymbolId* order;  ///< every symbol, by its bytes
  std::uint32_t symbols;
  SymbolId market;  ///< has one at every step, unless it is `no_symbol`
};

/// The `source` of the market's rows.
inline constexpr std::uint32_t no_bar = ~std::uint32_t{0};

/// The columns that describe a time frame's rows.
struct BarRows {
  SymbolId* symbol;
  std::uint32_t* step;
  std::uint32_t* segment;
  std::uint32_t* source;  ///< an index into `ClosedBars::bars`
};

/// Aligned, so that a card moves it in half as many pieces.
template <class Bar>
struct alignas(16) ClosedBar {
  Nanos end;
  Bar bar;
};

/// The bars that close in a batch. Each symbol has room of its own, by its place `i` in the roster. In a
/// frame that fills, the room begins with the last bar of an earlier batch.
template <class Bar>
struct ClosedBars {
  using Closed = ClosedBar<Bar>;

  Closed* bars;
  const std::uint32_t* room;  ///< null where one period closes
  std::uint32_t* made;        ///< only in a frame that fills
  const Nanos* ends;
  Nanos closed_through;
  Roster roster;
  std::uint32_t closing;
  bool fills;
  bool carries;  ///< whether a period that closes was open before this batch
  GapView gaps;
  const Nanos* starts;  ///< only with `gaps`
  BarTiles<Bar> tiles;

  TAPEWARP_SHARED std::uint32_t first_of(std::uint32_t i) const {
    return room != nullptr ? room[i] : (fills ? 2 : 1) * i;
  }
  TAPEWARP_SHARED std::uint32_t step_of(Nanos end) const {
    return first_not(0, closing - 1, [&](std::uint32_t j) { return ends[j] < end; });
  }

  /// Takes in the symbol's ticks, and returns how many rows it has.
  TAPEWARP_SHARED std::uint32_t close(std::uint32_t i, ops::OpenBars<Bar>& open, ops::LastPrice& last,
                                      std::uint32_t capacity, const Booking<Bar>* next,
                                      const Booking<Bar>* end) const {
    Closed* const own = bars + first_of(i);
    std::uint32_t count = 0;
    auto emit = [&](const typename ops::OpenBars<Bar>::Entry& bar) {
      Closed closed{bar.end, bar.bar};
      carry_price(closed.bar, last);
      own[count++] = closed;
    };
    if (fills && open.has_closed != 0) emit({-never, open.closed});
    if (capacity == 1) {
      close_single_bars(open, next, end, tiles, closed_through, fills || Bar::reads_previous, carries, emit);
    } else {
      add_to_bars(open, capacity, next, end, tiles, emit);
      while (open.count > 0 && open.at(0, capacity).end <= closed_through) emit(open.close_front(capacity));
    }
    if (roster.order[i] == roster.market) return closing;
    if (!fills || count == 0) return count;
    made[i] = count;
    return end_of_filling(roster.order[i], own[count - 1].end) - step_of(own[0].end);
  }

  /// A symbol that has left its feed is filled no further.
  TAPEWARP_SHARED std::uint32_t end_of_filling(SymbolId symbol, Nanos last_bar) const {
    const Nanos retired_at = gaps.retired_at(symbol);
    if (retired_at == never) return closing;
    return first_not(0, closing,
                     [&](std::uint32_t j) { return starts[j] < retired_at || ends[j] <= last_bar; });
  }

  /// Row `nth` of the symbol's `count`.
  TAPEWARP_SHARED void describe(const BarRows& rows, std::uint32_t i, RowOffset place, std::uint32_t nth,
                                std::uint32_t count) const {
    const SymbolId symbol = roster.order[i];
    std::uint32_t step = closing - count + nth;
    std::uint32_t source = no_bar;
    if (symbol != roster.market && fills) {
      step = step_of(bars[first_of(i)].end) + nth;
      const auto is_closed = [&](std::uint32_t j) { return bars[j].end <= ends[step]; };
      source = first_not(first_of(i), first_of(i) + made[i], is_closed) - 1;
    } else if (symbol != roster.market) {
      source = first_of(i) + nth;
      if (closing > 1) step = step_of(bars[source].end);
    }
    const std::uint32_t row = place.row + nth;
    rows.symbol[row] = symbol, rows.step[row] = step;
    rows.segment[row] = place.segment, rows.source[row] = source;
  }
};

}  // namespace tapewarp
