#include "engine/actions/scaled_cells.hpp"

#include "engine/schedule/state_layout.hpp"
#include "ops/bar.hpp"
#include "ops/brick.hpp"

namespace tapewarp {
namespace {

/// What each number of a bar is, and where in the bar it lies.
using BarNumbers = std::vector<std::pair<Input, std::size_t>>;

BarNumbers trade_bar_numbers() {
  using Bar = ops::TradeBar;
  return {{Input::open, offsetof(Bar, open)},
          {Input::high, offsetof(Bar, high)},
          {Input::low, offsetof(Bar, low)},
          {Input::close, offsetof(Bar, close)},
          {Input::volume, offsetof(Bar, volume)},
          {Input::notional, offsetof(Bar, notional)},
          {Input::buy_volume, offsetof(Bar, buy_volume)},
          {Input::sell_volume, offsetof(Bar, sell_volume)}};
}

BarNumbers quote_bar_numbers() {
  using Bar = ops::QuoteBar;
  return {{Input::bid, offsetof(Bar, bid)},
          {Input::ask, offsetof(Bar, ask)},
          {Input::bid_size, offsetof(Bar, bid_size)},
          {Input::ask_size, offsetof(Bar, ask_size)}};
}

template <class Bar>
std::vector<ScaledCells> cells_of_ring(const BarNumbers& numbers, std::uint32_t capacity, UnitChange change) {
  using Bars = ops::OpenBars<Bar>;
  using Entry = typename Bars::Entry;
  std::vector<ScaledCells> cells;
  for (const auto& [input, within] : numbers) {
    const Scaling scaling = scaling_of(input, change);
    const std::size_t offset = Schedule::bars_offset + within;
    cells.push_back({scaling, offset + offsetof(Bars, closed)});
    cells.push_back({scaling, offset + sizeof(Bars) + offsetof(Entry, bar), capacity, sizeof(Entry)});
  }
  return cells;
}

}  // namespace

std::vector<ScaledCells> cells_of_nodes(const Frame& frame, const Schedule& schedule,
                                        const std::vector<Scaling>& scalings) {
  std::vector<ScaledCells> cells;
  for (const NodeField& owned : schedule.node_fields) {
    const Node& node = frame.nodes[owned.node];
    const StateField& field = schedule.fields[owned.field];
    const auto add = [&](NodeId like, std::size_t within) {
      cells.push_back({scalings[like], field.offset + within, field.capacity, sizeof(double), field.keyed,
                       field.kind == StateField::Kind::recent ? field.ring : ScaledCells::no_ring});
    };
    if (owned.role == Role::history || owned.role == Role::latest) add(owned.node, 0);
    if (owned.role == Role::own_a) add(node.a(), 0);
    if (owned.role == Role::own_b) add(node.b(), 0);
    if (owned.role != Role::own || class_of(node.op) != OpClass::recurrence) continue;
    // A recurrence's state begins with its own last value.
    add(owned.node, 0);
    if (node.op == Op::smooth_held) add(owned.node, offsetof(ops::Recurrence<Op::smooth_held>, shown));
  }
  if (frame.scoring) cells.push_back({scalings[frame.values.front().node], schedule.held_offset});
  return cells;
}

std::vector<ScaledCells> cells_of_bars(const Frame& frame, const Schedule& schedule, UnitChange change) {
  const bool is_timed = frame.cadence == Cadence::time;
  if (is_timed && frame.events == EventGroup::quotes)
    return cells_of_ring<ops::QuoteBar>(quote_bar_numbers(), schedule.open_bars, change);
  std::vector<ScaledCells> cells;
  if (!is_timed && frame.threshold == 0) return cells;
  if (is_timed) cells = cells_of_ring<ops::TradeBar>(trade_bar_numbers(), schedule.open_bars, change);
  cells.push_back(
      {scaling_of(Input::close, change), Schedule::last_price_offset + offsetof(ops::LastPrice, price)});
  if (is_timed) return cells;
  for (const auto& [input, within] : trade_bar_numbers())
    cells.push_back({scaling_of(input, change), Schedule::bars_offset + within});
  if (frame.bar_rule == BarRule::renko) {
    cells.push_back({scaling_of(Input::close, change),
                     Schedule::bars_offset + sizeof(ops::TradeBar) + offsetof(ops::Brick, level)});
  }
  return cells;
}

}  // namespace tapewarp
