// A thread for each tile finds its prices, which no order of merging changes. Then a warp for each run of
// tiles merges those, and adds up the sums in the order of arrival, one sum in each lane.
#include "cuda/bar_tiler.cuh"
#include "cuda/stages/kernels.cuh"
#include "cuda/stages/warp_tile.cuh"

namespace tapewarp::cuda {
namespace {

constexpr unsigned threads = 64;
constexpr std::uint32_t tile_rows = 32;
constexpr Nanos mixed = -never;

template <class Bar>
struct Summary {
  Nanos end;  ///< of its ticks' period, or `mixed`
  SymbolId symbol;
  bool can_merge;
  Bar bar;  ///< of its ticks alone
};

template <class Bar>
struct Job {
  FrameView view;
  std::uint32_t capacity;
  Rows ticks;
  const Booking<Bar>* bookings;
  Summary<Bar>* summaries;
  typename BarTiles<Bar>::Tile* tiles;
  std::uint32_t count;
};

/// An undefined price would make the high and the low depend on the order.
__device__ bool has_prices(const ops::TradeBar::Entry& trade) {
  return ops::is_defined(trade.price) &&
         (trade.range == nullptr ||
          ops::is_defined(trade.range->open + trade.range->high + trade.range->low));
}
__device__ bool has_prices(const ops::QuoteBar& /*quote*/) {
  return true;
}

template <class Bar>
__global__ void summaries_kernel(const __grid_constant__ Job<Bar> job) {
  const std::uint32_t tile = blockIdx.x * threads + threadIdx.x;
  if (tile >= job.count) return;
  const Booking<Bar>* own = job.bookings + tile * tile_rows;
  Summary<Bar> summary{own->end, job.ticks.symbol[tile * tile_rows], true, Bar::before(own->entry)};
  bool is_whole = summary.end != never && own[tile_rows - 1].end == summary.end &&
                  job.ticks.symbol[(tile + 1) * tile_rows - 1] == summary.symbol;
  for (std::uint32_t i = 0; is_whole && i < tile_rows; ++i) {
    const Booking<Bar> booking = own[i];
    is_whole = booking.end == summary.end;
    summary.can_merge &= has_prices(booking.entry);
    summary.bar.add(booking.entry);
  }
  if (!is_whole) summary.end = mixed;
  job.summaries[tile] = summary;
  job.tiles[tile].run_end = 0;
}

/// All lanes have the same `bar`, and call these together. They return false for a tile that they cannot
/// take.
__device__ bool merge(ops::QuoteBar& bar, const Summary<ops::QuoteBar>& tile, const ops::QuoteBar& /*own*/) {
  bar.add(tile.bar);
  return true;
}

__device__ bool merge(ops::TradeBar& bar, const Summary<ops::TradeBar>& tile,
                      const ops::TradeBar::Entry& own) {
  // Until then, special trades set the open.
  if (!tile.can_merge || !ops::is_defined(bar.close)) return false;
  const ops::TradeBar& prices = tile.bar;
  if (prices.first_stamp < bar.first_stamp) bar.first_stamp = prices.first_stamp, bar.open = prices.open;
  if (prices.last_stamp >= bar.last_stamp) bar.last_stamp = prices.last_stamp, bar.close = prices.close;
  if (ops::is_defined(prices.high)) bar.widen(prices.high, prices.low);
  bar.trades += tile_rows;

  // Each term is a product, since a trade's notional is rounded only as it is added.
  __shared__ double2 all_terms[threads / 32][4][tile_rows + 1];
  auto& terms = all_terms[threadIdx.x / 32];
  const unsigned lane = threadIdx.x % 32;
  __syncwarp();
  terms[0][lane] = {own.size, 1};
  terms[1][lane] = own.range != nullptr ? double2{own.range->notional, 1} : double2{own.price, own.size};
  terms[2][lane] = {own.side == Side::buy ? own.size : 0, 1};
  terms[3][lane] = {own.side == Side::sell ? own.size : 0, 1};
  __syncwarp();
  const unsigned which = lane % 4;
  double sum = which == 0   ? bar.volume
               : which == 1 ? bar.notional
               : which == 2 ? bar.buy_volume
                            : bar.sell_volume;
#pragma unroll
  for (std::uint32_t i = 0; i < tile_rows; ++i) sum = fma(terms[which][i].x, terms[which][i].y, sum);
  bar.volume = __shfl_sync(all_lanes, sum, 0);
  bar.notional = __shfl_sync(all_lanes, sum, 1);
  bar.buy_volume = __shfl_sync(all_lanes, sum, 2);
  bar.sell_volume = __shfl_sync(all_lanes, sum, 3);
  return true;
}

/// One period's bar of one symbol, which a warp makes.
template <class Bar>
class Run {
 public:
  __device__ Run(const Job<Bar>& job, std::uint32_t tile)
      : job_(job),
        end_(job.summaries[tile].end),
        symbol_(job.summaries[tile].symbol),
        first_row_(job.ticks.first[job.ticks.segment_of[symbol_]]) {
    auto& open = *job.view.template state_at<ops::OpenBars<Bar>>(symbol_, Schedule::bars_offset);
    for (std::uint32_t i = 0; i < open.count; ++i) {
      if (open.at(i, job.capacity).end == end_) bar_ = open.at(i, job.capacity).bar, has_begun_ = true;
    }
  }

  __device__ bool has(std::uint32_t tile) const {
    return tile < job_.count && job_.summaries[tile].end == end_ && job_.summaries[tile].symbol == symbol_;
  }

  /// Takes in what the period has before `tile`, which may be in other runs.
  __device__ void catch_up(std::uint32_t tile) {
    for (std::uint32_t first = first_row_ / tile_rows; first < tile; first += 32) {
      const bool is_mixed = first + lane() < tile && job_.summaries[first + lane()].end == mixed;
      const unsigned mixed_tiles = __ballot_sync(all_lanes, is_mixed);
      unsigned tiles = mixed_tiles | __ballot_sync(all_lanes, first + lane() < tile && has(first + lane()));
      for (; tiles != 0; tiles &= tiles - 1) {
        const std::uint32_t i = __ffs(tiles) - 1;
        const std::uint32_t other = first + i;
        if ((mixed_tiles >> i & 1) != 0 || !add_whole(job_.summaries[other], own_entry(other)))
          add_each(other);
      }
    }
  }

  __device__ void run(std::uint32_t tile) {
    std::uint32_t run_end = tile;
    for (unsigned others = 0; others == 0; run_end += others == 0 ? 32 : __ffs(others) - 1)
      others = __ballot_sync(all_lanes, !has(run_end + lane()));
    Summary<Bar> summary = job_.summaries[tile];
    typename Bar::Entry own = own_entry(tile);
    for (; tile < run_end; ++tile) {
      const std::uint32_t next = min(tile + 1, run_end - 1);
      const std::uint32_t later = min(tile + 4, run_end - 1);
      prefetch(job_.bookings + later * tile_rows + lane());
      prefetch(job_.summaries + later);
      const Summary<Bar> next_summary = job_.summaries[next];
      const typename Bar::Entry next_own = own_entry(next);
      if (!add_whole(summary, own)) add_each(tile);
      if (lane() == 0) job_.tiles[tile] = {run_end, bar_};
      summary = next_summary, own = next_own;
    }
  }

 private:
  __device__ static std::uint32_t lane() { return threadIdx.x % 32; }
  __device__ typename Bar::Entry own_entry(std::uint32_t tile) const {
    return job_.bookings[tile * tile_rows + lane()].entry;
  }

  __device__ bool add_whole(const Summary<Bar>& summary, const typename Bar::Entry& own) {
    return has_begun_ && merge(bar_, summary, own);
  }

  __device__ void add_each(std::uint32_t tile) {
    const Booking<Bar>* bookings = job_.bookings + tile * tile_rows;
    const bool is_its = tile * tile_rows + lane() >= first_row_ && bookings[lane()].end == end_;
    for (unsigned rows = __ballot_sync(all_lanes, is_its); rows != 0; rows &= rows - 1) {
      const typename Bar::Entry entry = bookings[__ffs(rows) - 1].entry;
      if (!has_begun_) bar_ = Bar::before(entry), has_begun_ = true;
      bar_.add(entry);
    }
  }

  const Job<Bar>& job_;
  const Nanos end_;
  const SymbolId symbol_;
  const std::uint32_t first_row_;
  bool has_begun_ = false;
  Bar bar_{};
};

template <class Bar>
__global__ void __launch_bounds__(threads) runs_kernel(const __grid_constant__ Job<Bar> job) {
  const std::uint32_t tile = (blockIdx.x * threads + threadIdx.x) / 32;
  if (tile >= job.count) return;
  const Summary<Bar>& own = job.summaries[tile];
  if (own.end == mixed || (tile > 0 && (&own - 1)->end == own.end && (&own - 1)->symbol == own.symbol))
    return;
  Run<Bar> run(job, tile);
  run.catch_up(tile);
  run.run(tile);
}

}  // namespace

template <class Bar>
void sum_bar_tiles(Allocator& device, Array<std::byte>& scratch, const FrameView& view,
                   std::uint32_t capacity, const Rows& ticks, const Booking<Bar>* bookings,
                   typename BarTiles<Bar>::Tile* tiles) {
  static_assert(tile_rows == BarTiles<Bar>::rows);
  const std::uint32_t count = ticks.count / tile_rows;
  auto* summaries = reinterpret_cast<Summary<Bar>*>(scratch.reserve(device, count * sizeof(Summary<Bar>)));
  const Job<Bar> job{view, capacity, ticks, bookings, summaries, tiles, count};
  launch(summaries_kernel<Bar>, {blocks_for(count, threads), threads, device.stream()}, job);
  launch(runs_kernel<Bar>, {blocks_for(count, threads / 32), threads, device.stream()}, job);
}

template void sum_bar_tiles(Allocator&, Array<std::byte>&, const FrameView&, std::uint32_t, const Rows&,
                            const Booking<ops::TradeBar>*, BarTiles<ops::TradeBar>::Tile*);
template void sum_bar_tiles(Allocator&, Array<std::byte>&, const FrameView&, std::uint32_t, const Rows&,
                            const Booking<ops::QuoteBar>*, BarTiles<ops::QuoteBar>::Tile*);

}  // namespace tapewarp::cuda
