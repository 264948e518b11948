#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <vector>

#include "engine/saved_state.hpp"
#include "events/calendar.hpp"
#include "events/event_batch.hpp"
#include "formula/plan.hpp"
#include "runtime/pipeline/action_gate.hpp"

namespace tapewarp {

/// Whether it builds bars of trades.
bool builds_bars(const Frame& frame);

/// Applies the plan's `TradeRules` to events on their way to the clock: it holds back outliers, infers sides,
/// and makes trades of the mid. A tape has the events as they came.
class TradeEditor {
 public:
  /// `has_only_quotes` may be empty, which says no. It is asked once, if quotes come before any trade does.
  /// `actions` outlives this.
  TradeEditor(const Plan& plan, ActionGate& actions, std::function<bool()> has_only_quotes);

  /// Whether `edit` needs room for twice the events.
  bool may_add() const { return rules_.prices != Prices::trades || rules_.max_price_jump > 0; }
  /// Edits the first `count` events of `room` in place, and returns what they have become.
  EventSpan edit(const EventSpan& room, std::size_t count);

  /// These two are for any thread. With the first, no trade is one of the input's.
  bool makes_trades() const { return makes_trades_; }
  std::uint64_t outliers() const { return outliers_; }
  /// At the end of the input, nothing can confirm the trades that are held.
  void reject_held();
  void forget(std::span<const SymbolId> symbols);

  /// A snapshot holds what it remembers like a frame without a name, which has this cadence key.
  static constexpr std::uint64_t state_key = 0x6b1d'5c07'e3a9'42f1;
  /// Empty where no rule remembers anything.
  std::optional<SavedFrame> save(std::uint32_t symbols) const;
  /// `saved` may be null. `ids` are its symbols, as they are numbered now. Throws Error for damage.
  void restore(const SavedFrame* saved, const std::vector<SymbolId>& ids);

 private:
  /// Snapshots hold it as it lies.
  struct Recent {
    Nanos adjusted_to = -never;  ///< the prices below hold the listed actions up to this time
    double price = not_stated;   ///< of the last trade that was let through
    double tick = 0;             ///< the sign of the last change of that price
    double mid = not_stated;
    double held_price = not_stated;
    double held_size = 0;
    std::int32_t held_date = 0;
    std::int16_t held_side = 0;
    std::uint16_t held_condition = 0;
  };

  /// A trade that goes in before the event `at`.
  struct Added {
    std::uint32_t at;
    Event trade;
  };

  bool remembers() const { return rules_.sign != SignRule::none || rules_.max_price_jump > 0; }
  void settle_prices(const EventSpan& events);
  /// Puts what it remembers into the units of `price`, before the gate does so for the frames.
  void follow_listed(SymbolId symbol, Nanos time, double price, Recent& recent);
  void follow(const Action& action, Recent& recent) const;
  void take_quote(const EventSpan& events, std::uint32_t at);
  void take_trade(const EventSpan& events, std::uint32_t at);
  /// Whether the trade of the event `at` goes through. It may let the held one through before it.
  bool passes(const Event& trade, std::uint32_t at, Recent& recent);
  /// Notes a trade that goes through, and returns its side.
  Side sign(Recent& recent, double price, Side given) const;
  EventSpan with_added(const EventSpan& room, std::size_t count);
  Recent& recent_of(SymbolId symbol);

  TradeRules rules_;
  Adjust adjust_;
  ActionGate& actions_;
  bool has_listed_actions_;
  bool has_chosen_mid_ = false;  // for `automatic`
  std::function<bool()> has_only_quotes_;
  Calendar calendar_;
  std::atomic<bool> makes_trades_{false};
  std::atomic<std::uint64_t> outliers_{0};
  std::vector<Recent> recent_;  // by symbol
  std::vector<Added> added_;
  std::vector<std::uint32_t> order_;
  std::optional<EventBuffer> copy_;
};

}  // namespace tapewarp
