#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/actions.hpp"
#include "events/session.hpp"
#include "formula/risk_model.hpp"
#include "ops/traits.hpp"

namespace tapewarp {

using FrameId = std::uint32_t;  ///< an index into `Plan::frames`
using NodeId = std::uint32_t;   ///< an index into `Frame::nodes`
inline constexpr NodeId no_node = ~NodeId{0};

/// One number for each step of each symbol, or several that its `Op::result` nodes stand for. `Op` says what
/// the fields mean; unused ones keep these values.
struct Node {
  Op op = Op::constant;
  std::vector<NodeId> arguments;
  double value = 0;
  std::int64_t length = 0;
  Input input = Input::stamp;
  ColumnStatistic statistic = ColumnStatistic::latest;
  FrameId frame = 0;
  /// Makes a look-back or window cover the steps in (now - duration, now], from the first step on. With more
  /// than `n` such steps the result is undefined. A `delay` gives the latest step before them. A step with an
  /// earlier time than the one before counts as simultaneous.
  Nanos duration = 0;
  NodeId stamp = no_node;  ///< the `Input::stamp` by which it measures a `duration`
  /// An `Op::slot`. A look-back, window or recurrence then has a state for each of its values, and takes no
  /// step where it is undefined.
  NodeId slot = no_node;
  /// If not 0, it names the node's state in checkpoints, in place of what the node computes.
  std::uint64_t label = 0;

  /// `no_node` past the last one.
  NodeId argument(std::size_t i) const { return i < arguments.size() ? arguments[i] : no_node; }
  NodeId a() const { return argument(0); }
  NodeId b() const { return argument(1); }
  NodeId c() const { return argument(2); }
  /// Otherwise it has several, and only its `Op::result` nodes read it.
  bool has_number() const { return traits_of(op).results == 1; }

  bool operator==(const Node&) const = default;
};

/// Calls `use` with each node of the same frame that `node` reads: its arguments, its stamp and its slot.
template <class MaybeConstNode, class Use>
void for_each_operand(MaybeConstNode& node, Use use) {
  if (node.op == Op::as_of) return;
  for (auto& argument : node.arguments) use(argument);
  if (node.stamp != no_node) use(node.stamp);
  if (node.slot != no_node) use(node.slot);
}

/// Whether `n` is one of the frame's portfolios.
inline bool measures_portfolio(const Node& node) {
  return class_of(node.op) == OpClass::risk && node.op != Op::covariance;
}

/// The events that are stepped through together. A frame is built from `trades`, among which are ready-made
/// bars, or from `quotes`. `values` are the rows of any kind that have a number in a further column.
enum class EventGroup : std::uint8_t { trades, quotes, values };

/// What trades with a `Condition` count for. `volume` and `market` drop those that are restated. Under
/// `market` the engine gives every bar its prices, so that the formulas need not know of them.
enum class SpecialTrades : std::uint8_t { keep, volume, drop, market };

/// When a frame steps.
enum class Cadence : std::uint8_t { event, time };

/// What has to reach a frame's `threshold` for its bar to close.
enum class BarRule : std::uint8_t {
  total,      ///< its `measure`
  range,      ///< its high less its low
  renko,      ///< the distance of its close from the last brick
  imbalance,  ///< the difference of its volumes by aggressor
};

/// What a frame's inputs that need sides are before a symbol's first signed trade.
enum class Unsigned : std::uint8_t { unread, undefined, zero };

/// How a trade without a side gets one.
enum class SignRule : std::uint8_t { none, tick, lee_ready };

/// What frames of trades are built from. `automatic` is the mid for an input that has only quotes.
enum class Prices : std::uint8_t { automatic, trades, mid };

/// What is done to trades before any frame sees them.
struct TradeRules {
  SignRule sign = SignRule::none;
  Prices prices = Prices::automatic;
  /// Above 0, a trade waits for the next if it is further than this share from the last price.
  double max_price_jump = 0;

  bool operator==(const TradeRules&) const = default;
};

struct Output {
  std::string name;
  NodeId node = no_node;

  bool operator==(const Output&) const = default;
};

/// How a sweep scores its positions.
struct Scoring {
  double cost = 0;      ///< of changing a position by 1
  Nanos split = never;  ///< steps with a later time are also tallied apart

  bool operator==(const Scoring&) const = default;
};

struct Frame {
  /// Empty for the frames that the compiler adds to give other frames their quotes.
  std::string name;
  EventGroup events = EventGroup::trades;
  /// Whether some of its trades may set no price, and so a bar's may be undefined.
  bool has_special_trades = false;
  Cadence cadence = Cadence::event;
  Nanos period = 0;  ///< of a time frame; a day is one session
  /// Whether a time frame has a bar for a symbol that has traded before, but not in this period.
  bool fills = false;
  /// Above 0, a frame of trades steps only on the one that brings its bar this far, by `bar_rule`.
  double threshold = 0;
  Input measure = Input::trades;
  BarRule bar_rule = BarRule::total;
  Unsigned before_sides = Unsigned::unread;
  /// The only ones that it has, in the order of their bytes. Empty for all.
  std::vector<std::string> symbols;

  /// The caps, for each symbol, on the steps of a duration window and on the keys of a `per`.
  static constexpr std::int64_t largest_cap = 16'000'000;
  std::int64_t max_steps = largest_cap;
  std::int64_t max_keys = largest_cap;

  /// Whether each step of this time frame has a row for `market_symbol`, whose bar is undefined.
  bool has_market_row = false;
  /// Which rows are results.
  bool shows_market = false;
  bool shows_symbols = true;

  /// Arguments come before their users, but for `Op::previous`. Each node is needed.
  std::vector<Node> nodes;
  /// In a guarded plan, the nodes from this one on are no formula's. An output among them masks its `b`.
  NodeId first_guard = no_node;
  /// As written in the configuration.
  std::vector<Output> values;
  /// As written. A signal's node is true on just the steps at which it fires: `on` and `cooldown` are in it.
  std::vector<Output> signals;
  /// The price that a signal reports. Only a frame with signals has one.
  NodeId price = no_node;

  /// With this, the first value is a price and the others are positions. They are scored, and give no rows.
  std::optional<Scoring> scoring;

  RiskModel risk;
  /// The `Op::covariance` of a frame that has a matrix.
  NodeId covariance = no_node;

  bool operator==(const Frame&) const = default;
};

/// Facts about symbols. Texts are numbered in the order of their bytes, from 0.
struct Attributes {
  struct Column {
    std::string name;
    std::vector<double> values;      ///< by row
    std::vector<std::string> texts;  ///< by their numbers; empty in a column of numbers

    bool operator==(const Column&) const = default;
  };

  std::vector<std::string> symbols;
  std::vector<Column> columns;
  /// Both are empty where each symbol has one row, which always holds.
  std::vector<std::uint32_t> first_rows;  ///< by symbol, and then the count of rows
  std::vector<Date> since;                ///< by row, rising within a symbol

  bool operator==(const Attributes&) const = default;
};

/// The symbol under which market-wide values come out.
inline constexpr std::string_view market_symbol = "*";

/// Compiled formulas: all that a back end needs to know of the configuration.
struct Plan {
  /// As written, then the compiler's own.
  std::vector<Frame> frames;
  /// Every frame, after those that it reads.
  std::vector<FrameId> order;
  /// Those that `Op::of` reads, which may include `market_symbol`.
  std::vector<std::string> named_symbols;
  Attributes attributes;
  ActionTable actions;
  Adjust adjust = Adjust::all;
  Session session;
  /// The names of the further columns to read from the input.
  std::vector<std::string> columns;
  SpecialTrades special_trades = SpecialTrades::market;
  TradeRules trade_rules;
  /// How long a symbol may be idle before its state is dropped.
  Nanos expire_after = never;
  /// Where symbols expire, those that do not: the ones that `of`, a frame or a portfolio names. In order.
  std::vector<std::string> lasting_symbols;

  bool operator==(const Plan&) const = default;
};

}  // namespace tapewarp
