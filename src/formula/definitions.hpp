#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "events/event_source.hpp"
#include "formula/defaults.hpp"
#include "formula/function_table.hpp"
#include "formula/plan.hpp"
#include "formula/syntax/syntax.hpp"

namespace tapewarp {
class TomlFile;
}  // namespace tapewarp

namespace tapewarp::formula {

/// A signal's `on`.
enum class Trigger : std::uint8_t { rise, cross, every };

struct SignalDefinition {
  Binding condition;
  Trigger trigger = Trigger::rise;
  Nanos cooldown = 0;
};

struct FrameDefinition {
  Frame frame;  ///< without nodes and outputs
  std::vector<Binding> values;
  std::vector<SignalDefinition> signals;
  Binding returns;  ///< of its covariance matrix, if it has one
};

struct ColumnDefinition {
  std::string name;
  bool sums = false;  ///< over a step, where another column gives its last value
};

/// A configuration as written, and in that order. Its formulas are parsed, but their names are not resolved.
struct Definitions {
  FunctionTable functions;
  std::vector<FrameDefinition> frames;
  ClockRules clock;
  Attributes attributes;
  std::optional<std::int64_t> universe;  ///< the attribute that is 1 for its members, and else undefined
  ActionTable actions;
  Adjust adjust = Adjust::all;
  Session session;
  std::vector<ColumnDefinition> columns;
  SpecialTrades special_trades = SpecialTrades::market;
  TradeRules trade_rules;
  Nanos expire_after = never;
  Unsigned before_sides = Unsigned::undefined;
  Defaults defaults = Defaults::current;
};

/// Gives the contents of a file that the configuration names, or throws UsageError.
using ReadFile = std::function<std::string_view(const std::string& name)>;

Definitions read_definitions(const TomlFile& file, const ReadFile& read_file = {},
                             Defaults defaults = Defaults::current);

}  // namespace tapewarp::formula
