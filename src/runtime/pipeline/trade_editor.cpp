#include "runtime/pipeline/trade_editor.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "engine/event_view.hpp"
#include "feeds/tables/framing.hpp"

namespace tapewarp {

bool builds_bars(const Frame& frame) {
  return frame.events == EventGroup::trades && (frame.cadence == Cadence::time || frame.threshold > 0);
}

TradeEditor::TradeEditor(const Plan& plan, ActionGate& actions, std::function<bool()> has_only_quotes)
    : rules_(plan.trade_rules),
      adjust_(plan.adjust),
      actions_(actions),
      has_listed_actions_(!plan.actions.symbols.empty()),
      has_only_quotes_(std::move(has_only_quotes)),
      calendar_(plan.session) {
  if (rules_.prices == Prices::automatic &&
      !(has_only_quotes_ && std::ranges::any_of(plan.frames, builds_bars)))
    rules_.prices = Prices::trades;
  makes_trades_ = rules_.prices == Prices::mid;
}

EventSpan TradeEditor::edit(const EventSpan& room, std::size_t count) {
  const EventSpan events = room.first(count);
  if (rules_.prices == Prices::automatic && count > 0) settle_prices(events);
  const bool of_mid = rules_.prices == Prices::mid;
  if (!of_mid && !remembers()) return events;

  added_.clear();
  for (std::uint32_t at = 0; at < count; ++at) {
    const EventKind kind = events.kind(at);
    if (kind == EventKind::action) follow(listed_in(events.get(at)), recent_of(events.symbol()[at]));
    const bool counts = kind == EventKind::quote || (kinds_of(EventGroup::trades) & kind_set(kind)) != 0;
    if (!counts || !calendar_.is_open(events.time()[at])) continue;
    if (kind == EventKind::quote) {
      take_quote(events, at);
    } else if (has_chosen_mid_) {
      throw Error(std::string(trades_after_mids));
    } else if (of_mid) {
      events.set_cell<&Event::kind>(at, EventKind::skipped);
    } else if (kind == EventKind::trade) {
      take_trade(events, at);
    }
  }
  return added_.empty() ? events : with_added(room, count);
}

void TradeEditor::settle_prices(const EventSpan& events) {
  const KindSet kinds = events.kinds();
  if ((kinds & kinds_of(EventGroup::trades)) != 0) {
    rules_.prices = Prices::trades;
  } else if ((kinds & kinds_of(EventGroup::quotes)) != 0) {
    makes_trades_ = has_chosen_mid_ = has_only_quotes_();
    rules_.prices = makes_trades_ ? Prices::mid : Prices::trades;
  }
}

void TradeEditor::follow_listed(SymbolId symbol, Nanos time, double price, Recent& recent) {
  if (std::isnan(price)) return;
  using Rows = std::span<const ActionTable::Row>;
  for (const ActionTable::Row& row :
       has_listed_actions_ ? actions_.rows_after(symbol, recent.adjusted_to) : Rows()) {
    if (row.time > time) break;
    Action action = row.action;
    if (belies_split(std::isnan(recent.price) ? recent.mid : recent.price, price, action.split)) {
      if (time < row.time + split_patience) return;
      action.split = 1;
    }
    follow(action, recent);
    recent.adjusted_to = row.time;
  }
  recent.adjusted_to = std::max(recent.adjusted_to, time);
}

void TradeEditor::follow(const Action& action, Recent& recent) const {
  if (adjust_ == Adjust::none) return;
  for (double* price : {&recent.price, &recent.mid, &recent.held_price}) {
    *price /= action.split;
    if (adjust_ == Adjust::all) *price = *price * action.ratio - action.dividend;
  }
  recent.held_size *= action.split;
}

void TradeEditor::take_quote(const EventSpan& events, std::uint32_t at) {
  const double mid = (events.cell<&Event::bid>(at) + events.cell<&Event::ask>(at)) * 0.5;
  Recent& recent = recent_of(events.symbol()[at]);
  follow_listed(events.symbol()[at], events.time()[at], mid, recent);
  if (rules_.prices != Prices::mid) {
    recent.mid = mid;
  } else if (std::isfinite(mid)) {
    Event trade = events.get(at);
    trade.kind = EventKind::trade;
    trade.price = mid;
    trade.side = sign(recent, mid, Side::unknown);
    added_.push_back({at + 1, trade});
  }
}

void TradeEditor::take_trade(const EventSpan& events, std::uint32_t at) {
  Recent& recent = recent_of(events.symbol()[at]);
  follow_listed(events.symbol()[at], events.time()[at], events.cell<&Event::price>(at), recent);
  if (rules_.max_price_jump > 0 && !passes(events.get(at), at, recent)) {
    // Its further columns stay, and it still moves the clock.
    return events.set_cell<&Event::kind>(at, EventKind::skipped);
  }
  events.set_cell<&Event::side>(at,
                                sign(recent, events.cell<&Event::price>(at), events.cell<&Event::side>(at)));
}

bool TradeEditor::passes(const Event& trade, std::uint32_t at, Recent& recent) {
  const auto is_far_from = [&](double price) {
    return std::abs(trade.price - price) > rules_.max_price_jump * std::abs(price);
  };
  const double held = std::exchange(recent.held_price, not_stated);
  const Date date = calendar_.session().is_set() ? calendar_.date_at(trade.time) : 0;
  const bool is_far = is_far_from(recent.price);
  if (is_far && !std::isnan(held) && !is_far_from(held) && date == recent.held_date) {
    // It becomes known only now, and so takes this trade's time.
    Event confirmed = trade;
    confirmed.price = held;
    confirmed.size = recent.held_size;
    confirmed.side = sign(recent, held, static_cast<Side>(recent.held_side));
    confirmed.condition = static_cast<Condition>(recent.held_condition);
    confirmed.trade_id = no_trade_id;
    added_.push_back({at, confirmed});
    return true;
  }
  if (!std::isnan(held)) ++outliers_;
  if (!is_far) return true;
  recent.held_price = trade.price;
  recent.held_size = trade.size;
  recent.held_date = date;
  recent.held_side = static_cast<std::int16_t>(trade.side);
  recent.held_condition = static_cast<std::uint16_t>(trade.condition);
  return false;
}

Side TradeEditor::sign(Recent& recent, double price, Side given) const {
  // Neither a third of 100.2 nor the mid of 33.39 and 33.41 is quite 33.4.
  const auto differs_from = [&](double other) { return std::abs(price - other) > 1e-12 * std::abs(price); };
  if (differs_from(recent.price)) recent.tick = price > recent.price ? 1 : -1;
  recent.price = price;
  if (given != Side::unknown || rules_.sign == SignRule::none) return given;
  const bool is_off_mid = rules_.sign == SignRule::lee_ready && differs_from(recent.mid);
  const double direction = is_off_mid ? price - recent.mid : recent.tick;
  return direction > 0 ? Side::buy : direction < 0 ? Side::sell : Side::unknown;
}

EventSpan TradeEditor::with_added(const EventSpan& room, std::size_t count) {
  if (!copy_ || copy_->span().count < count) copy_.emplace(room.count);
  const EventSpan before = copy_->span().first(count);
  before.copy(room.first(count));
  // An added trade's place is first filled with any row.
  order_.clear();
  auto next = added_.begin();
  for (std::uint32_t at = 0; at <= count; ++at) {
    for (; next != added_.end() && next->at == at; ++next) order_.push_back(0);
    if (at < count) order_.push_back(at);
  }
  room.gather(before, order_);
  for (std::size_t i = 0; i < added_.size(); ++i) room.set(added_[i].at + i, added_[i].trade);
  return room.first(order_.size());
}

TradeEditor::Recent& TradeEditor::recent_of(SymbolId symbol) {
  if (symbol >= recent_.size()) recent_.resize(symbol + 1);
  return recent_[symbol];
}

void TradeEditor::reject_held() {
  for (Recent& recent : recent_)
    outliers_ += std::isnan(std::exchange(recent.held_price, not_stated)) ? 0 : 1;
}

void TradeEditor::forget(std::span<const SymbolId> symbols) {
  for (const SymbolId symbol : symbols) {
    if (symbol < recent_.size())
      outliers_ += std::isnan(std::exchange(recent_[symbol], {}).held_price) ? 0 : 1;
  }
}

std::optional<SavedFrame> TradeEditor::save(std::uint32_t symbols) const {
  if (!remembers()) return {};
  using RecentWords = std::array<std::uint64_t, sizeof(Recent) / sizeof(std::uint64_t)>;
  SavedFrame saved{.cadence_key = state_key, .fields = {state_key}, .symbols = symbols};
  for (SymbolId symbol = 0; symbol < symbols; ++symbol) {
    const auto words = std::bit_cast<RecentWords>(symbol < recent_.size() ? recent_[symbol] : Recent());
    saved.words.insert(saved.words.end(), {1 + words.size(), 1});
    saved.words.insert(saved.words.end(), words.begin(), words.end());
  }
  return saved;
}

void TradeEditor::restore(const SavedFrame* saved, const std::vector<SymbolId>& ids) {
  if (saved == nullptr || saved->fields.size() != 1 || !remembers()) return;
  const std::vector<std::uint64_t> starts = record_starts(*saved);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const std::uint64_t* record = &saved->words[starts[i]];
    if (record[0] == 0) continue;
    std::array<std::uint64_t, sizeof(Recent) / sizeof(std::uint64_t)> words{};
    if (record[0] != 1 + words.size()) throw Error("the saved state is damaged");
    std::copy_n(record + 2, words.size(), words.begin());
    auto recent = std::bit_cast<Recent>(words);
    if (std::abs(recent.held_side) > 1 || std::isinf(recent.held_price) || std::isinf(recent.held_size))
      throw Error("the saved state is damaged");
    if (rules_.max_price_jump == 0) recent.held_price = not_stated;
    recent_of(ids[i]) = recent;
  }
}

}  // namespace tapewarp
