#include <cmath>
#include <unordered_map>
#include <utility>

#include "core/limits.hpp"
#include "core/spelling.hpp"
#include "formula/config.hpp"
#include "formula/definitions.hpp"
#include "formula/frame_names.hpp"
#include "formula/inputs.hpp"
#include "formula/limits.hpp"
#include "formula/reading/actions_reader.hpp"
#include "formula/reading/attributes.hpp"
#include "formula/reading/risk_reader.hpp"
#include "formula/reading/session_reader.hpp"
#include "formula/reading/step_reader.hpp"
#include "formula/reading/trade_rule_reader.hpp"
#include "formula/reading/universe.hpp"
#include "formula/syntax/parser.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp::formula {
namespace {

class DefinitionsReader : TomlReader {
 public:
  DefinitionsReader(const TomlFile& file, const ReadFile& read_file, Defaults defaults)
      : TomlReader(file), read_file_(read_file) {
    result_.defaults = defaults;
    if (defaults != Defaults::first_release) return;
    result_.before_sides = Unsigned::zero;
    result_.special_trades = SpecialTrades::keep;
  }

  Definitions read() {
    const std::vector<Entry> top = entries({.node = &root_});
    if (const auto session = std::ranges::find(top, "session", &Entry::key); session != top.end())
      result_.session = read_session(*this, *session, read_file_, result_.defaults);
    Entry columns;
    Entry universe;
    Entry expiry;
    for (const Entry& entry : top) {
      if (entry.key == "frames") {
        for (const Entry& frame : entries(entry)) read_frame(frame);
      } else if (entry.key == "functions") {
        for (const Entry& function : entries(entry)) read_function(function);
      } else if (entry.key == "grace") {
        result_.clock.grace = duration(entry);
      } else if (entry.key == "max_jump") {
        result_.clock.max_jump = duration(entry);
        if (result_.clock.max_jump == 0) fail_at_value(entry, "'max_jump' must be longer than 0");
      } else if (entry.key == "max_wait") {
        const Nanos wait = duration(entry);
        if (wait < second || wait > hour) fail_at_value(entry, "'max_wait' must be from 1s to 1h");
        result_.clock.late.max_wait = wait / millisecond * millisecond;
      } else if (entry.key == "expire_after") {
        expiry = entry;
      } else if (entry.key == "attributes") {
        read_attributes(entry);
      } else if (entry.key == "actions") {
        read_actions(entry);
      } else if (entry.key == "adjust") {
        result_.adjust = static_cast<Adjust>(choice(entry, {"all", "splits", "none"}));
      } else if (entry.key == "universe") {
        universe = entry;
      } else if (is_trade_rule(entry.key)) {
        read_trade_rule(*this, entry, result_);
      } else if (entry.key == "columns") {
        columns = entry;
      } else if (entry.key == "special_trades") {
        result_.special_trades =
            static_cast<SpecialTrades>(choice(entry, {"keep", "volume", "drop", "market"}));
      } else if (entry.key == "covariance" || entry.key == "portfolios") {
        source_.fail(entry.place,
                     fmt::format("'{0}' belongs to a frame: write [frames.NAME.{0}]", entry.key));
      } else if (entry.key == "values" || entry.key == "signals") {
        source_.fail(entry.place, fmt::format("{0} belong to a frame: write [frames.NAME.{0}]", entry.key));
      } else if (entry.key != "session" && entry.key != "sweep" &&
                 std::ranges::count(daemon_keys, entry.key) == 0) {
        fail_unknown(entry,
                     {"frames",      "functions", "grace",          "max_jump", "max_wait", "session",
                      "attributes",  "columns",   "special_trades", "feeds",    "record",   "warmup",
                      "publish",     "metrics",   "sweep",          "actions",  "adjust",   "universe",
                      "sign_trades", "prices",    "max_price_jump", "webhook",  "cluster",  "expire_after"});
      }
    }
    for (const Entry& column : entries(columns)) read_column(column);
    if (universe.node != nullptr) read_universe(universe);
    if (expiry.node != nullptr) read_expiry(expiry);
    if (result_.frames.empty() && !root_.contains("record")) {
      source_.fail(0, R"(the configuration has no frame; start with [frames.m1] and every = "1m")");
    }
    return std::move(result_);
  }

 private:
  void read_expiry(const Entry& entry) {
    if (entry.node->value<std::string_view>() == "never") return;
    const Nanos after = result_.expire_after = duration(entry);
    if (after < second) fail_at_value(entry, R"('expire_after' must be at least 1s, or "never")");
    for (const FrameDefinition& each : result_.frames) {
      if (each.frame.period <= after) continue;
      fail_at_value(
          entry, fmt::format("'expire_after' must be at least as long as the bars of frame '{}', or a symbol "
                             "could expire between one bar and the next",
                             each.frame.name));
    }
  }

  void read_function(const Entry& entry) {
    Function function = parse_heading(source_, places_.trace(entry.place, entry.key));
    check_name({function.name, function.place}, "function");
    function.outputs.push_back({"", formula(entry)});
    result_.functions.add(std::move(function), source_);
  }

  void read_frame(const Entry& entry) {
    if (entry.key == "every" && entry.node->is_string()) {
      source_.fail(entry.place, "a frame needs a name: write [frames.m1] in place of [frames]");
    }
    check_frame_name(entry);
    FrameDefinition& frame = result_.frames.emplace_back();
    frame.frame.name = entry.key;
    if (result_.defaults == Defaults::first_release) {
      frame.frame.max_steps = first_release_max_steps;
      frame.frame.max_keys = first_release_max_keys;
    }
    Entry values;
    Entry signals;
    Entry empty;
    Entry covariance;
    Entry portfolios;
    bool has_cadence = false;
    for (const Entry& part : entries(entry)) {
      if (part.key == "every") {
        read_cadence(*this, part, result_.session, frame.frame);
        has_cadence = true;
      } else if (part.key == "values") {
        values = part;
      } else if (part.key == "signals") {
        signals = part;
      } else if (part.key == "grace" || part.key == "max_jump" || part.key == "max_wait" ||
                 part.key == "attributes" || part.key == "special_trades" || part.key == "actions" ||
                 part.key == "adjust" || part.key == "universe" || part.key == "expire_after" ||
                 is_trade_rule(part.key)) {
        source_.fail(part.place,
                     fmt::format("'{}' goes at the top of the file, before any [table]", part.key));
      } else if (part.key == "covariance") {
        covariance = part;
      } else if (part.key == "portfolios") {
        portfolios = part;
      } else if (part.key == "empty") {
        frame.frame.fills = choice(part, {"skip", "fill"}) == 1;
        empty = part;
      } else if (part.key == "symbols") {
        frame.frame.symbols = symbols(part);
      } else if (part.key == "max_steps") {
        frame.frame.max_steps = cap(part);
      } else if (part.key == "max_keys") {
        frame.frame.max_keys = cap(part);
      } else {
        fail_unknown(part, {"every", "values", "signals", "empty", "symbols", "max_steps", "max_keys",
                            "covariance", "portfolios"});
      }
    }
    if (!has_cadence) {
      source_.fail(entry.place,
                   fmt::format(R"(the frame '{0}' needs a line such as every = "1m" under [frames.{0}]{1})",
                               entry.key, other_frame_suggestion(entry.key)));
    }
    if (frame.frame.fills && frame.frame.cadence != Cadence::time)
      fail_at_key(empty, "only a time frame has empty bars to fill");
    if (covariance.node != nullptr)
      frame.returns = {"returns", returns(read_covariance(*this, covariance, frame.frame), covariance)};
    for (const Entry& portfolio : entries(portfolios)) {
      check_name(portfolio, "portfolio");
      read_portfolio(*this, portfolio, read_file_, frame.frame);
    }
    for (const Entry& value : entries(values)) frame.values.push_back(read_value(value, frame.frame));
    for (const Entry& signal : entries(signals)) frame.signals.push_back(read_signal(signal));
  }

  /// `written` may be absent from the table `covariance`.
  Expression returns(const Entry& written, const Entry& covariance) const {
    if (written.node != nullptr) return formula(written);
    const std::string usual = "log(close / delay(close))";
    return parse_formula(source_, {usual, std::vector(usual.size() + 1, covariance.place)});
  }

  /// A slip in the header `[frames.m1.values]` starts a new frame.
  std::string other_frame_suggestion(std::string_view name) const {
    std::vector<std::string_view> others;
    for (const FrameDefinition& other : result_.frames) {
      if (other.frame.name != name) others.push_back(other.frame.name);
    }
    return suggestion(name, others);
  }

  std::vector<std::string> symbols(const Entry& entry) const {
    std::vector<std::string> names;
    for (const Entry& item : items(entry, R"(["AAPL", "000001"])")) {
      names.emplace_back(string(item, R"(a list of symbols in quotes, such as ["AAPL", "000001"])"));
      if (const char* fault = symbol_fault(names.back())) fail_at_value(item, fault);
      if (names.back() == market_symbol)
        fail_at_value(item, "'*' is no pattern; leave 'symbols' out for all");
    }
    if (names.empty()) fail_at_value(entry, "'symbols' is empty; leave it out for all");
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
  }

  std::int64_t cap(const Entry& entry) const {
    const double most = entry.node->value_or(0.0);
    if (most >= 1 && most <= Frame::largest_cap && most == std::floor(most))
      return static_cast<std::int64_t>(most);
    fail_at_value(entry,
                  fmt::format("'{}' must be a whole number from 1 to {}", entry.key, Frame::largest_cap));
  }

  void read_attributes(const Entry& entry) {
    const std::string name(string(entry, "the name of a CSV file, in quotes"));
    try {
      result_.attributes = parse_attributes(read_file_(name), name, result_.defaults);
    } catch (const UsageError& error) {
      fail_at_value(entry, error.what());
    }
  }

  void read_actions(const Entry& entry) {
    const std::string name(string(entry, "the name of a CSV file, in quotes"));
    try {
      result_.actions = parse_actions(read_file_(name), name, result_.session);
    } catch (const UsageError& error) {
      fail_at_value(entry, error.what());
    }
  }

  void read_universe(const Entry& entry) {
    const std::string name(string(entry, "the name of a CSV file, in quotes"));
    try {
      add_universe(result_.attributes, read_file_(name), name);
    } catch (const UsageError& error) {
      fail_at_value(entry, error.what());
    }
    result_.universe = std::ssize(result_.attributes.columns) - 1;
  }

  void read_column(const Entry& entry) {
    check_name(entry, "column");
    if (result_.columns.size() == max_further_columns)
      fail_at_key(entry, fmt::format("the limit is {} further columns", max_further_columns));
    const std::vector<std::string_view> facts = fact_names(result_);
    if (has_input(Frame(), entry.key) || std::ranges::count(facts, entry.key) > 0 || entry.key == "time" ||
        entry.key == "symbol") {
      fail_at_key(entry, fmt::format("the name '{0}' is taken; choose another, and give the heading with "
                                     "--columns NAME={0}",
                                     entry.key));
    }
    result_.columns.push_back({std::string(entry.key), choice(entry, {"last", "sum"}) == 1});
  }

  Binding read_value(const Entry& entry, const Frame& frame) const {
    check_name(entry, "value");
    if (entry.key == "time" || entry.key == "symbol") {
      source_.fail(entry.place,
                   fmt::format("a value cannot be named '{}': every row has that column", entry.key));
    }
    Binding value{std::string(entry.key), formula(entry)};
    const bool is_copy = value.formula.kind == Expression::Kind::name && value.formula.name == value.name;
    if (has_input(frame, value.name) && !is_copy) {
      source_.fail(
          entry.place,
          fmt::format(
              R"('{0}' is an input of this frame; a value may take its name only to copy it: {0} = "{0}")",
              entry.key));
    }
    return value;
  }

  SignalDefinition read_signal(const Entry& entry) {
    check_name(entry, "signal");
    if (const auto [first, is_new] = signal_places_.emplace(entry.key, entry.place); !is_new) {
      source_.fail(entry.place,
                   fmt::format("the signal '{}' is also defined at {}; signal names are unique across frames",
                               entry.key, source_.locate(first->second)));
    }
    SignalDefinition signal{.condition = {.name = std::string(entry.key)}};
    if (!entry.node->is_table()) {
      // On a line of its own, the option would be read as one more signal.
      if (entry.key == "when" || entry.key == "on" || entry.key == "cooldown") {
        source_.fail(
            entry.place,
            fmt::format(
                R"('{}' is an option of one signal: write NAME = {{ when = "...", cooldown = "30s" }})",
                entry.key));
      }
      signal.condition.formula = formula(entry);
      return signal;
    }
    for (const Entry& part : entries(entry)) {
      if (part.key == "when") {
        signal.condition.formula = formula(part);
      } else if (part.key == "on") {
        signal.trigger = trigger(part);
      } else if (part.key == "cooldown") {
        signal.cooldown = duration(part);
      } else {
        fail_unknown(part, {"when", "on", "cooldown"});
      }
    }
    if (!entry.node->as_table()->contains("when")) {
      source_.fail(entry.place, fmt::format("the signal '{}' needs 'when', its formula", entry.key));
    }
    return signal;
  }

  Trigger trigger(const Entry& entry) const {
    const std::string_view on = string(entry, R"("rise", "cross" or "every")");
    if (on == "rise") return Trigger::rise;
    if (on == "cross") return Trigger::cross;
    if (on == "every") return Trigger::every;
    fail_at_value(entry, fmt::format("'on' cannot be {}{}", quote(on),
                                     suggestion_or_list(on, {"rise", "cross", "every"})));
  }

  /// Names become file names, CSV headers, JSON keys and topics, and none of those needs to escape one.
  void check_name(const Entry& entry, std::string_view what) const {
    if (!is_name(entry.key)) {
      source_.fail(entry.place,
                   fmt::format("{} cannot name a {}: use ASCII letters, digits and '_', do not start "
                               "with a digit, and avoid 'and', 'or' and 'not'",
                               quote(entry.key), what));
    }
    if (entry.key.size() > max_name_bytes) {
      source_.fail(entry.place, fmt::format("the limit for a name is {} characters", max_name_bytes));
    }
  }

  void check_frame_name(const Entry& entry) {
    check_name(entry, "frame");
    if (result_.frames.size() == max_frames)
      source_.fail(entry.place, fmt::format("the limit is {} frames", max_frames));
    const std::string file_name = lower_case(entry.key);
    if (file_name == "signals") {
      source_.fail(entry.place,
                   fmt::format("a frame cannot be named '{}': signals.csv holds the signals", entry.key));
    }
    if (const auto [first, is_new] = frame_files_.emplace(file_name, entry.key); !is_new) {
      source_.fail(entry.place,
                   fmt::format("the frames '{}' and '{}' differ only in case, so their files could be one",
                               first->second, entry.key));
    }
  }

  Expression formula(const Entry& entry) const {
    const Place start = place(entry.node->source());
    if (const auto* truth = entry.node->as_boolean())
      return {.place = start, .number = truth->get() ? 1.0 : 0.0};
    if (const auto* whole = entry.node->as_integer())
      return {.place = start, .number = static_cast<double>(whole->get())};
    if (const auto* real = entry.node->as_floating_point()) return {.place = start, .number = real->get()};
    return parse_formula(source_, places_.trace(start, string(entry, "a formula in quotes")));
  }

  const ReadFile& read_file_;
  Definitions result_;
  std::unordered_map<std::string, std::string> frame_files_;
  std::unordered_map<std::string, Place> signal_places_;
};

}  // namespace

Definitions read_definitions(const TomlFile& file, const ReadFile& read_file, Defaults defaults) {
  return DefinitionsReader(file, read_file, defaults).read();
}

}  // namespace tapewarp::formula
