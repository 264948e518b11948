#include "formula/reading/risk_reader.hpp"

#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "formula/limits.hpp"
#include "formula/reading/weights.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp::formula {
namespace {

constexpr std::int64_t max_matrix_symbols = 10'000;
constexpr std::size_t max_portfolios = 100;
constexpr std::int64_t min_scenarios = 100;
constexpr std::int64_t max_scenarios = 10'000'000;
/// Scenarios times assets.
constexpr std::size_t max_draws = 1'000'000'000;

double number_or_nan(const Entry& entry) {
  return entry.node->is_number() ? entry.node->value_or(std::nan("")) : std::nan("");
}

std::int64_t whole_in(const TomlReader& toml, const Entry& entry, std::int64_t least, std::int64_t most) {
  const std::int64_t number = entry.node->is_number() ? entry.node->value_or(least - 1) : least - 1;
  if (number >= least && number <= most) return number;
  toml.fail_at_value(entry, fmt::format("'{}' must be a whole number from {} to {}", entry.key, least, most));
}

double steps_of(const TomlReader& toml, const Entry& entry, std::string_view advice) {
  const double steps = number_or_nan(entry);
  if (steps >= 1 && steps <= max_window_steps) return steps;
  toml.fail_at_value(entry, fmt::format("'{}' must be a number of steps from 1 to {}{}", entry.key,
                                        max_window_steps, advice));
}

void read_weights(const TomlReader& toml, const Entry& entry, const ReadFile& read_file, const Frame& frame,
                  Portfolio& portfolio) {
  portfolio.file = toml.string(entry, "the name of a CSV file, in quotes");
  try {
    for (const auto& [symbol, weight] : parse_weights(read_file(portfolio.file), portfolio.file)) {
      if (!frame.symbols.empty() && !std::ranges::binary_search(frame.symbols, symbol)) {
        throw UsageError(fmt::format("{}: {} is not among the 'symbols' of the frame '{}'{}", portfolio.file,
                                     quote(symbol), frame.name,
                                     suggestion(symbol, {frame.symbols.begin(), frame.symbols.end()})));
      }
      portfolio.symbols.push_back(symbol);
      portfolio.weights.push_back(weight);
    }
  } catch (const UsageError& error) {
    toml.fail_at_value(entry, error.what());
  }
}

void check_size(const TomlReader& toml, const Entry& table, const RiskModel& risk) {
  std::set<std::string_view> held;
  for (const Portfolio& portfolio : risk.portfolios)
    held.insert(portfolio.symbols.begin(), portfolio.symbols.end());
  if (std::cmp_greater(held.size(), risk.max_symbols)) {
    toml.fail_at_key(table, fmt::format("the portfolios hold {} symbols, and the matrix has max_symbols = {}",
                                        held.size(), risk.max_symbols));
  }
  const Portfolio& last = risk.portfolios.back();
  if (last.symbols.size() * last.scenarios > max_draws) {
    toml.fail_at_key(table, fmt::format("the limit for a portfolio of {} symbols is {} scenarios",
                                        last.symbols.size(), max_draws / last.symbols.size()));
  }
  if (risk.portfolios.size() > max_portfolios)
    toml.fail_at_key(table, fmt::format("the limit is {} portfolios in a frame", max_portfolios));
}

}  // namespace

Entry read_covariance(const TomlReader& toml, const Entry& table, Frame& frame) {
  if (frame.cadence != Cadence::time)
    toml.fail_at_key(table, R"(a covariance matrix needs a time frame, such as every = "1m")");
  RiskModel& risk = frame.risk;
  Entry returns;
  for (const Entry& entry : toml.entries(table)) {
    if (entry.key == "half_life") {
      risk.half_life = steps_of(toml, entry, "; a decay of 0.94 is a half-life of 11.2");
    } else if (entry.key == "min_steps") {
      risk.min_steps = whole_in(toml, entry, 1, max_window_steps);
    } else if (entry.key == "max_symbols") {
      risk.max_symbols = whole_in(toml, entry, 1, max_matrix_symbols);
    } else if (entry.key == "returns") {
      returns = entry;
    } else {
      toml.fail_unknown(entry, {"half_life", "min_steps", "max_symbols", "returns"});
    }
  }
  if (risk.half_life == 0) toml.fail_at_key(table, "a covariance matrix needs a 'half_life', in steps");
  if (risk.min_steps == 0) risk.min_steps = static_cast<std::int64_t>(std::ceil(risk.half_life));
  if (std::cmp_greater(frame.symbols.size(), risk.max_symbols)) {
    toml.fail_at_key(table, fmt::format("the frame has {} symbols, and its matrix has max_symbols = {}",
                                        frame.symbols.size(), risk.max_symbols));
  }
  return returns;
}

void read_portfolio(const TomlReader& toml, const Entry& table, const ReadFile& read_file, Frame& frame) {
  if (!table.node->is_table()) {
    toml.fail_at_key(table,
                     fmt::format("a portfolio needs a name: write [frames.{}.portfolios.book]", frame.name));
  }
  if (frame.risk.half_life == 0) {
    toml.fail_at_key(table,
                     fmt::format("a portfolio needs [frames.{}.covariance] with a half_life", frame.name));
  }
  Portfolio portfolio{.name = std::string(table.key)};
  for (const Entry& entry : toml.entries(table)) {
    if (entry.key == "weights") {
      read_weights(toml, entry, read_file, frame, portfolio);
    } else if (entry.key == "horizon") {
      portfolio.horizon = steps_of(toml, entry, "");
    } else if (entry.key == "scenarios") {
      portfolio.scenarios = whole_in(toml, entry, min_scenarios, max_scenarios);
    } else if (entry.key == "seed") {
      portfolio.seed = whole_in(toml, entry, 0, std::numeric_limits<std::int64_t>::max());
    } else if (entry.key == "student_t") {
      portfolio.degrees = number_or_nan(entry);
      if (!(portfolio.degrees > 2 && portfolio.degrees <= 1000))
        toml.fail_at_value(entry, "'student_t' must be its degrees of freedom, above 2 and up to 1000");
    } else if (entry.key == "revalue") {
      portfolio.is_linear = toml.choice(entry, {"exp", "linear"}) == 1;
    } else {
      toml.fail_unknown(entry, {"weights", "horizon", "scenarios", "seed", "student_t", "revalue"});
    }
  }
  if (portfolio.symbols.empty())
    toml.fail_at_key(table, fmt::format("the portfolio '{}' needs 'weights', a CSV file", table.key));
  frame.risk.portfolios.push_back(std::move(portfolio));
  check_size(toml, table, frame.risk);
}

}  // namespace tapewarp::formula
