#include <fmt/core.h>

#include <cstdlib>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/progress.hpp"
#include "cli/shared_flags.hpp"
#include "cli/summary.hpp"
#include "core/readable.hpp"
#include "monitor/operation_config.hpp"
#include "runtime/output_guard.hpp"
#include "runtime/pipeline/job_cost.hpp"
#include "runtime/replayer.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp::cli {
namespace {

struct ReplayCommand {
  std::string config;
  RunOptions run;
  OutputOptions outputs;
};

void describe(Flags& flags, ReplayCommand& command) {
  add_config(flags, command.config);
  flags.options(replay_output_options(command.outputs));
  flags.option("--speed", "max|FACTOR", "1 is the recorded pace (default max)",
               [&command](Text value) { command.run.reading.options.speed = parse_speed(value); });

  add_computing(flags, command.run.computing);
  add_reading(flags, command.run.reading);
  flags.group("Selection");
  flags.options(warm_options(command.run.reading));
  flags.footer(
      "With neither --out nor --publish, the signals are printed as CSV.\n"
      "Example: tapewarp replay day.csv.gz -c signals.toml --out results");
}

void check_outputs(const ReplayCommand& command, const Plan& plan) {
  const OutputOptions& outputs = command.outputs;
  if (outputs.wait > 0 && outputs.publish.empty()) throw UsageError("--wait needs --publish");
  if (outputs.out_format != FileFormat::csv && outputs.out.empty())
    throw UsageError("--out-format needs --out");
  if (outputs.out == "-") throw UsageError("--out takes a folder. Leave it out to print the signals");

  std::vector<std::string> inputs = command.run.reading.files;
  inputs.push_back(command.config);
  if (outputs.prints_signals()) refuse_to_overwrite("-", inputs);
  if (!outputs.out.empty()) refuse_to_overwrite_results(outputs, plan, inputs);
}

void warn_if_nothing_to_print(const Plan& plan) {
  for (const Frame& frame : plan.frames) {
    if (!frame.signals.empty()) return;
  }
  print_warning("the configuration has no signals to print. --out DIR writes its values");
}

bool execute(const ReplayCommand& command, ReadContext& context) {
  const Config config = load_config(command.config);
  check_outputs(command, config.plan);
  OutputOptions outputs = command.outputs;
  outputs.allowed_keys = read_operation_config(*config.toml).publish.allowed_keys;

  std::uint64_t actions = 0;
  RunOptions run = command.run;
  run.computing.on_adjustment = [&](const Adjustment&, std::string_view) { ++actions; };
  run.computing.job.gives_values = !outputs.out.empty();
  Replayer replayer(config, run, context);
  replayer.check_held_symbols();
  // The driver takes 15 ms to open and close each of its eight queues, which a brief job would not earn back.
  if (is_brief_on_card(config.plan, replayer.job())) ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  Runtime& runtime = replayer.start();
  print_choice_of_backend(runtime.pipeline(), command.run.computing);
  if (outputs.prints_signals() && replayer.segments().size() == 1) warn_if_nothing_to_print(runtime.plan());
  const SinkList sinks(
      {runtime.plan(), replayer.symbols(), outputs, context, false, print_note, run.computing.threads});

  std::atomic<std::uint64_t> ticks{0};
  Progress progress(context, ticks, outputs.prints_signals(), replayer.head_start());
  const bool complete = replayer.run(sinks.all(), ticks);
  const std::string timing = progress.finish();
  replayer.warn_of_absences(complete);

  const Runtime::Totals totals = replayer.totals();
  print_note(fmt::format("{}, {}, {} in {} on {}", counted(totals.ticks, "tick"),
                         counted(replayer.symbol_count(), "symbol"), counted(totals.signals, "signal"),
                         timing, runtime.pipeline().backend_name()));
  if (actions > 0) print_note(fmt::format("adjusted history for {}", counted(actions, "corporate action")));
  print_note(describe_anomalies(context.counts, totals, runtime.plan()));
  if (!complete) print_error("interrupted: the results are incomplete");
  return complete;
}

}  // namespace

Command declare_replay(Flags& flags) {
  return make_command<ReplayCommand>(flags, describe, execute);
}

}  // namespace tapewarp::cli
