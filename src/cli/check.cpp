#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/shared_flags.hpp"
#include "core/output_file.hpp"
#include "core/readable.hpp"
#include "daemon/run_config.hpp"
#include "engine/risk/frame_risk.hpp"
#include "events/calendar.hpp"
#include "events/holidays.hpp"
#include "formula/config.hpp"
#include "formula/warm_up.hpp"
#include "research/sweep.hpp"

namespace tapewarp::cli {
namespace {

struct CheckCommand {
  std::string config;
};

void describe(Flags& flags, CheckCommand& command) {
  add_config(flags, command.config);
}

std::string name_of(const Frame& frame) {
  return frame.name.empty() ? "(bid, ask)" : frame.name;
}

std::string step_of(const Frame& frame) {
  if (frame.threshold > 0) {
    const Input measure = frame.measure;
    return fmt::format("{} {}", frame.threshold,
                       frame.bar_rule == BarRule::range       ? "range"
                       : frame.bar_rule == BarRule::renko     ? "renko"
                       : frame.bar_rule == BarRule::imbalance ? "imbalance"
                       : measure == Input::trades             ? "trades"
                       : measure == Input::volume             ? "volume"
                                                              : "notional");
  }
  if (frame.cadence == Cadence::time) return format_period(frame.period);
  return frame.events == EventGroup::trades ? "trade" : "quote";
}

/// A line for each cap that the formulas of `frame` can run into.
std::string caps_of(const Frame& frame) {
  std::int64_t steps = 0;
  std::int64_t keys = 0;
  for (const Node& node : frame.nodes) {
    if (node.duration > 0) steps = std::max(steps, node.length);
    if (node.op == Op::slot) keys = std::max(keys, node.length);
  }
  std::string text;
  if (steps > 0) {
    text +=
        fmt::format("{}: a window by duration holds up to {} a symbol, in further memory (max_steps = {})\n",
                    frame.name, counted(steps, "step"), frame.max_steps);
  }
  if (keys > 0) {
    text += fmt::format("{}: per() keeps up to {} a symbol, in further memory (max_keys = {})\n", frame.name,
                        counted(keys, "key"), frame.max_keys);
  }
  if (frame.covariance != no_node) {
    text +=
        fmt::format("{}: the covariance matrix and scenarios take up to {} more (max_symbols = {})\n",
                    frame.name, byte_size(static_cast<double>(risk_bytes(frame))), frame.risk.max_symbols);
  }
  return text;
}

/// A line on how far the holidays reach, if there are any.
std::string holidays_of(const Session& session) {
  if (const Date end = end_of_known(session); end != last_date) {
    return fmt::format("the holidays are known until {}; add later ones to [session] holidays\n",
                       format_date(end));
  }
  if (session.exchange == Exchange::nyse)
    return "NYSE's holidays follow from its rules; add closures after January 2025 to [session] holidays\n";
  if (session.holidays.empty()) return {};
  return fmt::format("the list of holidays ends on {}\n", format_date(*session.holidays.rbegin()));
}

/// A line, if the configuration has a sweep.
std::string check_sweep(const Config& config) {
  if (!sweep::has_sweep(*config.toml)) return {};
  const sweep::Sweep sweep(config);
  const std::size_t combinations = sweep.spec().combinations();
  sweep.check(0, combinations);
  return fmt::format("the sweep has {}\n", counted(combinations, "combination"));
}

bool execute(const CheckCommand& command, ReadContext& /*context*/) {
  const Config config = load_config(command.config);
  read_run_config(config);
  std::string notes = check_sweep(config);
  const Plan& plan = config.plan;

  std::size_t name_width = 5;
  for (const Frame& frame : plan.frames) name_width = std::max(name_width, name_of(frame).size());
  std::size_t step_width = 6;
  for (const Frame& frame : plan.frames) step_width = std::max(step_width, step_of(frame).size());
  OutputFile out("-");
  const auto print_row = [&](const auto& name, const auto& step, const auto&... cells) {
    out.write(fmt::format("{:{}}  {:>{}}  {:>6}  {:>7}  {:>15}  {:>17}\n", name, name_width, step, step_width,
                          cells...));
  };

  print_row("frame", "every", "values", "signals", "warm-up", "memory per symbol");
  double total = 0;
  for (FrameId id = 0; id < plan.frames.size(); ++id) {
    const Frame& frame = plan.frames[id];
    const auto bytes =
        static_cast<double>(state_bytes_per_symbol(plan, id, config.clock.grace.value_or(default_grace)));
    total += bytes;
    print_row(name_of(frame), step_of(frame), frame.values.size(), frame.signals.size(),
              counted(warm_up_steps(plan, id), "step"), byte_size(bytes));
  }
  if (const auto bytes =
          static_cast<double>(column_bytes_per_symbol(plan, config.clock.grace.value_or(default_grace)));
      bytes > 0) {
    total += bytes;
    notes += fmt::format("the further columns take {} a symbol\n", byte_size(bytes));
  }
  for (const Frame& frame : plan.frames) notes += caps_of(frame);
  notes += holidays_of(plan.session);
  if (!notes.empty()) out.write(fmt::format("\n{}", notes));
  out.write(fmt::format("\nValid. State takes {} a symbol, {} for 10,000 symbols.\n", byte_size(total),
                        byte_size(total * 10'000)));
  out.commit();
  return true;
}

}  // namespace

Command declare_check(Flags& flags) {
  return make_command<CheckCommand>(flags, describe, execute);
}

}  // namespace tapewarp::cli
