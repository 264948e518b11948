#include "runtime/pipeline/action_gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "core/packed_bytes.hpp"
#include "engine/frame_view.hpp"

namespace tapewarp {
namespace {

constexpr KindSet kinds_with_prices = kind_set(EventKind::trade, EventKind::quote, EventKind::bar);
/// With one time and one watermark, only the first of these can close a bar.
constexpr KindSet plain_kinds =
    kinds_with_prices | kind_set(EventKind::action, EventKind::values, EventKind::skipped);

double last_price_of(const Event& event) {
  if (event.kind != EventKind::quote) return event.kind == EventKind::bar ? event.close : event.price;
  return std::isnan(event.bid) ? event.ask : std::isnan(event.ask) ? event.bid : (event.bid + event.ask) / 2;
}

std::string date_text(Nanos time) {
  return format_time(time).substr(0, 10);
}

}  // namespace

ActionGate::ActionGate(const Plan& plan, const SymbolTable& symbols, Warn warn)
    : plan_(plan),
      symbols_(symbols),
      warn_(std::move(warn)),
      listed_(plan.actions.symbols, symbols),
      named_(plan.named_symbols, symbols),
      follows_(!plan.actions.file.empty() && plan.adjust != Adjust::none) {}

std::vector<ActionGate::Cut> ActionGate::pass(const EventSpan& events) {
  std::vector<Cut> cuts;
  // While no bar can have closed since the last cut, that one serves for a symbol that has had no event
  // since. So a day's bars take one batch, however many dividends they have.
  bool has_cut = false;
  Event at_cut;
  std::uint64_t number_at_cut = 0;
  for (std::size_t i = follows_ ? 0 : find_start(events); i < events.count; ++i) {
    const Event event = events.get(i);
    const bool is_plain = (kind_set(event.kind) & plain_kinds) != 0 && event.symbol != no_symbol;
    has_cut = has_cut && is_plain && event.time == at_cut.time && event.watermark == at_cut.watermark;
    if (!is_plain) continue;
    if (event.symbol >= pasts_.size()) pasts_.resize(symbols_.size());
    Past& past = pasts_[event.symbol];
    const std::uint64_t earlier = past.last_event;
    if (event.kind != EventKind::action) past.last_event = ++events_;
    if (event.kind == EventKind::bar && is_in_doubt(event, past)) {
      events.set_cell<&Event::kind>(i, EventKind::skipped);
      continue;
    }
    const std::optional<Adjustment> adjustment = take(event, past);
    if (!adjustment) continue;
    if (!has_cut || earlier >= number_at_cut || is_named(event.symbol)) {
      cuts.push_back({i, {}});
      has_cut = true;
      at_cut = event;
      number_at_cut = events_;
    }
    cuts.back().adjustments.push_back(*adjustment);
  }
  return cuts;
}

std::size_t ActionGate::find_start(const EventSpan& events) {
  if (events.count == 0) return 0;
  const bool may_state =
      events.column<&Event::split>() != nullptr || events.column<&Event::dividend>() != nullptr ||
      events.column<&Event::ratio>() != nullptr || events.column<&Event::preclose>() != nullptr ||
      events.column<&Event::adjusted_close>() != nullptr;
  std::size_t start = may_state && plan_.adjust != Adjust::none ? 0 : events.count;
  while (start < events.count && !states_actions(events.get(start))) ++start;
  follows_ = start < events.count;
  for (std::size_t i = start; i-- > 0;) {
    if ((kind_set(events.kind(i)) & kinds_with_prices) == 0) continue;
    unfollowed_ = events.time()[i];
    break;
  }
  return start;
}

bool ActionGate::is_in_doubt(const Event& bar, Past& past) {
  constexpr std::uint8_t most_in_doubt = 3;
  const std::uint8_t earlier = std::exchange(past.bars_in_doubt, 0);
  if (past.waiting || bar.time <= past.time || !may_hide_split(past.bar, bar)) return false;
  const std::span<const ActionTable::Row> rows = rows_after(bar.symbol, past.passed);
  if (!rows.empty() && rows[0].time <= bar.time) return false;
  const bool waits = earlier < most_in_doubt;
  if (waits) past.bars_in_doubt = earlier + 1;
  warn_of_doubt(fmt::format(
      "{} went from {} to {} by {}, where its adjusted close is missing. {}; fill in the cell, or list any "
      "split in a file of actions",
      symbols_.name(bar.symbol), past.bar.close, bar.open, date_text(bar.time),
      waits ? "That may be a split, so the bar is skipped" : "This is now taken for a real move"));
  return waits;
}

std::optional<Adjustment> ActionGate::take(const Event& event, Past& past) {
  if (event.kind == EventKind::action) {
    // Suspended days may repeat what the last bar said.
    Action action = listed_in(event);
    if (action.dividend == past.bar.dividend && event.time - past.bar.time <= 20 * day) action.dividend = 0;
    past.waiting = past.waiting.value_or(Action{}).followed_by(action);
    return std::nullopt;
  }
  const double price = last_price_of(event);
  if (std::isnan(price) || event.time < past.time) return std::nullopt;

  // A suspended day that repeats the last price is still in the old units.
  if (event.kind == EventKind::bar && event.volume == 0 && event.high == event.low && price == past.price &&
      std::isnan(event.ratio) && std::isnan(event.preclose)) {
    const Action own = listed_in(event);
    if (own != Action{} && own != past.waiting)
      past.waiting = past.waiting.value_or(Action{}).followed_by(own);
    if (past.waiting || std::isnan(event.adjusted_close)) return std::nullopt;
  }

  // Where several sources tell of one action, the first of these three is taken.
  std::optional<Action> stated = std::exchange(past.waiting, std::nullopt);
  if (event.kind == EventKind::bar) stated = take_stated(event, stated, past);
  const Action listed = take_listed(event, price, past, stated.has_value());
  const Action action = stated.value_or(listed);
  if (stated) past.settled = past.passed;
  // The next adjusted close must not tell of the table's action again.
  if (listed != Action{} && std::isnan(event.adjusted_close)) past.bar.adjusted_close = not_stated;
  past.time = event.time;
  past.price = price;

  // The dividend buys shares at this price, so the return across it is what a holder made.
  const double kept = price > 0 ? price / (price + action.dividend) : 1;
  const double ratio = plan_.adjust == Adjust::all ? action.ratio * kept : 1;
  if ((action.split == 1 && ratio == 1) || !std::isnormal(action.split) || !std::isnormal(ratio))
    return std::nullopt;
  return Adjustment{event.time, event.symbol, action.split, ratio};
}

std::optional<Action> ActionGate::take_stated(const Event& bar, const std::optional<Action>& waited,
                                              Past& past) {
  std::optional<Action> stated = waited;
  if (!waited) {
    stated = stated_action(past.bar, bar);
  } else if (states_actions(bar) && waited->ratio == 1 && past.bar.close > 0) {
    // The actions of suspended days are checked against the prices like the bar's own.
    Event merged = bar;
    const Action own = listed_in(bar);
    if (own.split == 1 && waited->split != 1) merged.split = waited->split;
    if (own.dividend != waited->dividend) merged.dividend = own.dividend + waited->dividend;
    stated = stated_action(past.bar, merged);
  }
  if (stated && *stated != Action{} && listed_in(bar) == Action{}) {
    if (std::isnan(bar.adjusted_close) && bar.preclose > 0 && is_long_pause(past.bar, bar)) {
      warn_of_doubt(
          fmt::format("the preclose of {} on {} is not its close of {}, and counts as an action. That is "
                      "wrong if it traded in between",
                      symbols_.name(bar.symbol), date_text(bar.time), date_text(past.bar.time)));
    } else if (bar.adjusted_close > 0 && past.bar.is_carried != 0 && stated->split == 1) {
      warn_of_doubt(
          fmt::format("the action of {} on {} may belong to an earlier bar, whose adjusted close is missing; "
                      "fill in the cell, or list the action in a file of actions",
                      symbols_.name(bar.symbol), date_text(bar.time)));
    }
  }
  past.bar = stated_after(past.bar, bar, stated.has_value());
  return stated;
}

Action ActionGate::take_listed(const Event& event, double price, Past& past, bool is_stated) {
  if (past.passed == -never) past.settled = past.passed = event.time;
  Action action;
  if (event.time >= past.due) {
    past.due = never;
    const double first_price = event.kind == EventKind::bar ? event.open : price;
    for (const ActionTable::Row& row : rows_after(event.symbol, past.passed)) {
      if (row.time > event.time) {
        past.due = row.time;
        break;
      }
      Action next = action.followed_by(row.action);
      // An adjusted close that saw nothing speaks against a small split too.
      const bool is_held = event.kind == EventKind::bar && event.adjusted_close > 0
                               ? !follows_split(past.price, first_price, next.split)
                               : belies_split(past.price, first_price, next.split);
      if (!is_stated && row.action.split != 1 && is_held) {
        if (event.time < row.time + split_patience) {
          past.due = row.time;
          return action;
        }
        warn_(fmt::format(
            "{}: the split of {} on {} is not applied, as its price went from {} to {}. Prices "
            "that are already adjusted need no such row",
            plan_.actions.file, symbols_.name(event.symbol), date_text(event.time), past.price, first_price));
        next.split = action.split;
      }
      action = next;
      past.settled = past.passed = row.time;
    }
  }
  past.passed = std::max(past.passed, event.time);
  return action;
}

std::span<const ActionTable::Row> ActionGate::rows_after(SymbolId symbol, Nanos time) {
  const std::uint32_t place = listed_.places(symbol + 1)[symbol];
  if (place == SymbolList::absent) return {};
  const std::vector<ActionTable::Row>& rows = plan_.actions.rows[place];
  return {std::ranges::upper_bound(rows, time, {}, &ActionTable::Row::time), rows.end()};
}

void ActionGate::forget(std::span<const SymbolId> symbols) {
  for (const SymbolId symbol : symbols) {
    if (symbol < pasts_.size()) pasts_[symbol] = {};
  }
}

void ActionGate::warn_of_doubt(const std::string& text) {
  constexpr std::uint64_t most = 10;
  if (++doubts_ <= most) warn_(doubts_ < most ? text : text + " (further ones like it are not shown)");
}

bool ActionGate::is_named(SymbolId symbol) {
  return named_.places(symbol + 1)[symbol] != SymbolList::absent;
}

namespace {

/// Calls `use` with each number that is saved.
template <class Past, class MaybeConstAction, class Use>
void for_each_saved(Past& past, MaybeConstAction& waiting, const Use& use) {
  for (auto* time : {&past.time, &past.settled, &past.passed, &past.bar.time}) use(*time);
  for (auto* number :
       {&past.price, &past.bar.close, &past.bar.adjusted_close, &past.bar.preclose, &past.bar.split,
        &past.bar.dividend, &waiting.split, &waiting.dividend, &waiting.ratio})
    use(*number);
  for (auto* small : {&past.bars_in_doubt, &past.bar.is_carried, &past.bar.is_as_traded}) use(*small);
}

}  // namespace

std::string ActionGate::save() const {
  std::string out;
  put_number(out, unfollowed_);
  put_number(out, follows_ ? 1 : 0);
  for (SymbolId symbol = 0; symbol < pasts_.size(); ++symbol) {
    const Past& past = pasts_[symbol];
    if (past.passed == -never && !past.waiting) continue;
    put_text(out, symbols_.name(symbol));
    put_number(out, past.waiting ? 1 : 0);
    const Action waiting = past.waiting.value_or(Action{});
    for_each_saved(past, waiting, [&](const auto& number) { put_array(out, &number, 1); });
  }
  return out;
}

void ActionGate::restore(std::string_view saved, const std::vector<SymbolId>& ids) {
  if (saved.empty()) return;
  PackedReader reader(saved, "the saved state of corporate actions");
  const auto check_time = [&](Nanos time) {
    if (time != -never && (time < min_time || time > max_time)) reader.fail();
  };
  check_time(unfollowed_ = static_cast<Nanos>(reader.number()));
  const bool followed = reader.number() != 0;
  std::vector<Past> pasts(symbols_.size());
  for (const SymbolId symbol : ids) pasts[symbol].settled = pasts[symbol].passed = unfollowed_;
  std::unordered_map<std::string_view, SymbolId> by_name;
  for (std::size_t i = 0; i < ids.size() && !reader.done(); ++i)
    by_name.emplace(symbols_.name(ids[i]), ids[i]);
  Nanos latest = unfollowed_;
  while (!reader.done()) {
    const auto found = by_name.find(reader.text());
    if (found == by_name.end()) reader.fail();
    Past& past = pasts[found->second];
    const bool waits = reader.number() != 0;
    Action waiting;
    for_each_saved(past, waiting, [&](auto& each) { reader.array(&each, 1); });
    for (const Nanos time : {past.time, past.settled, past.passed, past.bar.time}) check_time(time);
    if (past.bar.time == -never) reader.fail();
    if (waits) past.waiting = waiting;
    latest = std::max(latest, past.time);
  }
  follows_ = follows_ || (followed && plan_.adjust != Adjust::none);
  if (!follows_) {
    unfollowed_ = latest;
    return;
  }
  pasts_ = std::move(pasts);
  for (const SymbolId symbol : ids) {
    Past& past = pasts_[symbol];
    const std::span<const ActionTable::Row> rows = rows_after(symbol, past.settled);
    if (rows.empty() || rows[0].time > past.passed) continue;
    warn_(
        fmt::format("{}: the action of {} on {} comes after prices of that date, and is not applied. What "
                    "looks back across it is wrong until the run starts afresh from its history",
                    plan_.actions.file, symbols_.name(symbol), date_text(rows[0].time + day / 2)));
    past.settled = past.passed;
  }
}

}  // namespace tapewarp
