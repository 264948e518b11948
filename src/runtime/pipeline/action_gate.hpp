#pragma once

#include <functional>
#include <string>

#include "events/event_batch.hpp"
#include "events/symbol_list.hpp"
#include "formula/plan.hpp"
#include "runtime/pipeline/stated_actions.hpp"

namespace tapewarp {

/// Decides where corporate actions take effect: each just before its symbol's first price in the new units.
/// They come as events, beside bars, or from the plan's table. Until there is any, it looks at no event.
class ActionGate {
 public:
  using Warn = std::function<void(std::string_view)>;

  /// A batch has to begin at `event`, and with these.
  struct Cut {
    std::size_t event;
    std::vector<Adjustment> adjustments;
  };

  /// `plan` and `symbols` outlive this.
  ActionGate(const Plan& plan, const SymbolTable& symbols, Warn warn);

  /// In order. Every event passes once. A bar whose units cannot be told becomes `skipped`.
  std::vector<Cut> pass(const EventSpan& events);
  /// Of the plan's table.
  std::span<const ActionTable::Row> rows_after(SymbolId symbol, Nanos time);
  void forget(std::span<const SymbolId> symbols);

  std::string save() const;
  /// `ids` are the saved symbols, as they are numbered now. `saved` is empty in the older snapshots.
  void restore(std::string_view saved, const std::vector<SymbolId>& ids);

 private:
  /// What is known of one symbol.
  struct Past {
    Nanos time = -never;  ///< of its latest price
    double price = not_stated;
    /// The table's rows up to `passed` lie behind it. Any after `settled` came too late to apply.
    Nanos settled = -never;
    Nanos passed = -never;
    StatedBar bar;
    std::optional<Action> waiting;   ///< for its next price
    std::uint8_t bars_in_doubt = 0;  ///< since `bar`

    // These two are not saved.
    Nanos due = -never;  ///< the table has no row for it between `passed` and this
    std::uint64_t last_event = 0;
  };

  /// The first event from which on it has to follow prices, or their count.
  std::size_t find_start(const EventSpan& events);
  /// Whether a split may be hidden in it, which a later adjusted close will show.
  bool is_in_doubt(const Event& bar, Past& past);
  std::optional<Adjustment> take(const Event& event, Past& past);
  /// What `bar` states, together with what has waited for it.
  std::optional<Action> take_stated(const Event& bar, const std::optional<Action>& waited, Past& past);
  /// The table's actions since the symbol's last price. With `is_stated`, they are only marked as done.
  Action take_listed(const Event& event, double price, Past& past, bool is_stated);
  void warn_of_doubt(const std::string& text);
  bool is_named(SymbolId symbol);

  const Plan& plan_;
  const SymbolTable& symbols_;
  Warn warn_;
  SymbolList listed_;
  SymbolList named_;
  bool follows_;
  Nanos unfollowed_ = -never;  // the time of the last price before it began to follow
  std::vector<Past> pasts_;    // by symbol
  std::uint64_t events_ = 0;
  std::uint64_t doubts_ = 0;
};

}  // namespace tapewarp
