#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "engine/batch.hpp"
#include "engine/saved_state.hpp"
#include "events/event_source.hpp"
#include "events/symbol_list.hpp"
#include "formula/plan.hpp"
#include "runtime/pipeline/block_summaries.hpp"
#include "runtime/pipeline/closing_wait.hpp"
#include "runtime/pipeline/gap_book.hpp"
#include "runtime/pipeline/open_periods.hpp"

namespace tapewarp {

/// Keeps the one clock, and so decides for each batch which periods close where, which events are late, and
/// which are outside the session.
class BarClock {
 public:
  struct Admitted {
    std::size_t events = 0;  ///< from the front, with those that were removed
    std::size_t late = 0;    ///< trades
    std::size_t outside = 0;
    bool is_rewritten = false;  ///< whether an event that stays has moved or changed
  };

  /// `plan` and `symbols` outlive this. `threads` and `spin` are as for `BlockSummaries`.
  BarClock(const Plan& plan, const SymbolTable& symbols, Nanos grace, LateRules late, unsigned threads,
           bool spin = false);

  /// Describes `events` in `batch`, less the marks, dropped trades and what is outside the
  /// session, which it removes in place. It stops early, after at least one step, once a frame has filled
  /// about `most_rows`, and before a mark of coverage that is not at the front. It does `errand` before any
  /// event moves, while other threads may be reading them.
  Admitted admit(EventSpan events, Batch& batch, std::size_t most_rows,
                 const std::function<void()>& errand = {});
  /// Makes `batch` an empty one that closes the open periods. False if it stopped early, as above.
  bool close_all(Batch& batch, std::size_t most_rows);

  /// Where the clock must not get if an event at `time` is still to be in time for every frame.
  Nanos in_time_until(Nanos time);

  /// Where an event moves the clock to, unless a closing auction is waited for.
  Nanos clock_at(const EventSpan& events, std::size_t event) const {
    const Nanos time = events.time()[event];
    if (events.kind(event) == EventKind::clock) return time;
    return std::clamp(events.cell<&Event::watermark>(event), time - late_.max_wait, time) - grace_;
  }
  Nanos grace() const { return grace_; }
  /// No earlier event is in a bar that is still open.
  Nanos open_since();
  /// The end of the symbol's last gap, which is `never` while that lasts.
  Nanos missing_until(SymbolId symbol) const { return gaps_.missing_until(symbol); }
  void forget(std::span<const SymbolId> symbols) { gaps_.forget(symbols); }

  std::string save() const;
  /// Frames whose name or cadence is not among the saved ones begin with no period open.
  /// Throws Error unless it agrees with the open bars of `frames`.
  void restore(std::string_view saved, const std::vector<SavedFrame>& frames, std::span<const SymbolId> ids);

 private:
  /// The periods of a time frame, or those in which time frames read further columns.
  struct Track {
    std::size_t place;  // in `Batch::periods`
    EventGroup group;
    std::uint64_t key;
    OpenPeriods periods;
    std::optional<SymbolList> listed;
    std::size_t listed_count = 0;
    std::uint64_t listed_revisions = 0;
    std::size_t most_steps = 0;  // in this batch
  };

  /// Times at which an event opens, closes and misses no period, and so needs no look at the tracks.
  struct FastRange {
    Nanos from = never;
    Nanos to = min_time;
    /// Whether a trade of a listed symbol still does.
    bool but_listed = false;
  };

  /// Those at the front of some events.
  struct Marks {
    std::size_t count;
    std::size_t next;  ///< the place of the first one after them, or the end
  };

  void begin(Batch& batch, std::size_t most_rows);
  Marks take_marks(const EventSpan& events, Batch& batch);
  void amend(const Event& mark, Batch& batch);
  void end(Batch& batch);
  /// Moves the clock over the events from `next` on that lie in their fast ranges, and returns where they
  /// end.
  template <bool but_listed>
  std::size_t pass_fast(const EventSpan& events, RouteColumn routes,
                        std::span<const BlockSummaries::Summary> blocks, std::size_t next);
  /// Closes what is due by `time` before `event`. False if the batch is full first.
  bool move_to(Nanos time, std::uint32_t event, Batch& batch);
  /// Returns whether it was a trade that was late in any frame.
  bool book(Nanos time, SymbolId symbol, Route route, std::uint32_t event, Batch& batch);
  /// Returns whether the event, which is outside the session, was one.
  bool book_closing_print(const EventSpan& events, std::size_t i, Route route, std::uint32_t event,
                          Batch& batch);
  void find_next_due();

  BlockSummaries blocks_;
  EventRoutes routes_;
  std::vector<std::uint32_t> removed_;
  std::size_t place_count_;
  const SymbolTable* symbols_;
  Calendar calendar_;
  ClosingWait closing_;
  Nanos grace_;
  LateRules late_;
  SpecialTrades special_trades_;
  GapBook gaps_;
  std::vector<Event> kept_;  // for the next amendment
  Nanos clock_;
  Nanos next_due_ = never;
  std::vector<Track> tracks_;
  std::vector<std::uint8_t> is_listed_;      // by symbol: whether any time frame lists it
  std::array<FastRange, route_count> fast_;  // by Route
};

}  // namespace tapewarp
