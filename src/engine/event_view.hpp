#pragma once

#include "events/event_batch.hpp"
#include "formula/plan.hpp"
#include "ops/number.hpp"

namespace tapewarp {

TAPEWARP_SHARED constexpr bool is_regular(Condition condition) {
  return condition == Condition::regular || condition == Condition::auction;
}

/// A batch's events where the device reads them. It may lack the columns that none of its rows has a cell in.
struct EventView {
  const void* cells[EventColumns::count]{};
  std::uint32_t count = 0;
  bool has_market_rules = false;

  /// The clock has removed the trades that count for nothing, and under some rules the rest are all alike.
  void follow(SpecialTrades rule) {
    has_market_rules = rule == SpecialTrades::market;
    if (!has_market_rules && rule != SpecialTrades::volume) cells[column_number<&Event::condition>] = nullptr;
  }

  template <auto field>
  TAPEWARP_SHARED const CellOf<field>* column() const {
    return static_cast<const CellOf<field>*>(cells[column_number<field>]);
  }
  /// `event` is of a kind that has this field.
  template <auto field>
  TAPEWARP_SHARED CellOf<field> cell(std::uint32_t event) const {
    constexpr CellOf<field> absent = Column<field, 0>::absent;
    if (column<field>() == nullptr) return absent;
    return column<field>()[event];
  }
  /// On the host.
  template <auto... fields>
  TAPEWARP_SHARED void prefetch([[maybe_unused]] std::uint32_t event) const {
#ifndef __CUDACC__
    ((column<fields>() != nullptr ? __builtin_prefetch(column<fields>() + event) : void()), ...);
#endif
  }
};

/// Calls `visit(number, cells)` for each column that a device needs of `events`, whose rows are of these
/// `kinds`.
template <class Visit>
void for_each_engine_column(const EventSpan& events, KindSet kinds, const Visit& visit) {
  kinds &= ~mark_kinds;
  if (kinds == 0) return;
  EventColumns::for_each([&]<class C>(C, std::size_t number) {
    const bool is_implied = number == column_number<&Event::kind> && kinds == kind_set(EventKind::trade);
    const auto* cells = events.column<C::member>();
    if (C::reader == Reader::engine && (C::kinds & kinds) != 0 && !is_implied && cells != nullptr)
      visit(number, cells);
  });
}

/// The kinds of event that a frame of `group` steps on.
TAPEWARP_SHARED constexpr KindSet kinds_of(EventGroup group) {
  return group == EventGroup::quotes ? kind_set(EventKind::quote)
                                     : kind_set(EventKind::trade, EventKind::bar);
}

/// `kinds` is a batch's column, and may be null.
TAPEWARP_SHARED bool is_among(KindSet wanted, const EventKind* kinds, std::size_t event) {
  return (wanted & kind_set(kinds != nullptr ? kinds[event] : EventKind::trade)) != 0;
}

}  // namespace tapewarp
