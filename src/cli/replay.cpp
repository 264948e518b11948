#include <fmt/core.h>

#include <set>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/figures.hpp"
#include "cli/output_guard.hpp"
#include "cli/progress.hpp"
#include "cli/shared_flags.hpp"
#include "daemon/computation.hpp"
#include "daemon/observer.hpp"
#include "daemon/stretches.hpp"
#include "monitor/operation_config.hpp"
#include "publish/csv_sinks.hpp"
#include "publish/publisher.hpp"
#include "replay/filter.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp::cli {
namespace {

struct ReplayCommand {
  Reading reading;
  std::string config;
  std::string out;
  std::string publish;
  std::size_t wait = 0;
  PipelineOptions pipeline;
};

void describe(Flags& flags, ReplayCommand& command) {
  add_config(flags, command.config);
  flags.text("--out", "DIR", "Write FRAME.csv and signals.csv there", command.out);
  add_publish(flags, command.publish);
  flags.count("--wait", "N", "Start once N subscribers are ready", command.wait, 0, 100'000);
  flags.option("--speed", "max|FACTOR", "1 is the recorded pace (default max)",
               [&command](Text value) { command.reading.options.speed = parse_speed(value); });

  add_computing(flags, command.pipeline);
  add_reading(flags, command.reading);
  flags.footer(
      "With neither --out nor --publish, the signals are printed as CSV.\n"
      "Example: tapewarp replay day.csv.gz -c signals.toml --out results");
}

bool prints_signals(const ReplayCommand& command) {
  return command.out.empty() && command.publish.empty();
}

void check_outputs(const ReplayCommand& command, const Plan& plan) {
  if (command.wait > 0 && command.publish.empty()) throw UsageError("--wait needs --publish");
  if (command.out == "-") throw UsageError("--out takes a folder. Leave it out to print the signals");

  std::vector<std::string> inputs = command.reading.files;
  inputs.push_back(command.config);
  if (prints_signals(command)) refuse_to_overwrite("-", inputs);
  if (command.out.empty()) return;
  refuse_to_overwrite_results(command.out, plan, inputs);
}

void warn_if_nothing_to_print(const Plan& plan) {
  for (const Frame& frame : plan.frames) {
    if (!frame.signals.empty()) return;
  }
  print_warning("the configuration has no signals to print. --out DIR writes its values");
}

void print_choice_of_backend(const Pipeline& pipeline) {
  const std::string reason = cuda_unavailable_reason();
  print_note(
      fmt::format("back end {}{}{}", pipeline.backend_name(), reason.empty() ? "" : "; no CUDA: ", reason));
}

class Replay {
 public:
  Replay(const ReplayCommand& command, ReadContext& context) : command_(command), context_(context) {}

  bool run() {
    open_input();
    const Stretch& first = stretches_.front();
    PipelineOptions options = command_.pipeline;
    options.warn = context_.warn;
    Computation computation(first.formulas, first.warm_up, symbols_, options);
    if (command_.pipeline.backend == BackendChoice::automatic)
      print_choice_of_backend(computation.pipeline());
    open_outputs(computation.plan());

    std::atomic<std::uint64_t> ticks{0};
    const auto count_ticks = [&] { ticks = computation.totals().ticks; };
    Observer counter([&](const Results&) { count_ticks(); });
    Progress progress(context_, ticks, prints_signals(command_));
    const bool complete = compute(computation, counter);
    count_ticks();
    const std::string timing = progress.finish();
    if (complete && filter_) filter_->report(context_);
    warn_of_absent_symbols(computation.plan());
    print_summary(computation, timing);
    if (!complete) print_error("interrupted: the results are incomplete");
    return complete;
  }

 private:
  void open_input() {
    const Config config = load_config(command_.config);
    check_outputs(command_, config.plan);
    allowed_keys_ = parse_operation_config(config.text, command_.config).publish.allowed_keys;
    reading_.files = with_tapes_of_folders(reading_.files);
    reading_.options.threads = command_.pipeline.threads;
    reading_.options.shared_filter = &filter_;
    for (const Frame& frame : config.plan.frames) {
      if (frame.events == Events::quotes) reading_.options.read.book_quotes = true;
    }
    reading_.options.read.extra_columns = config.plan.columns;
    stretches_ = find_stretches(reading_.files, config, context_.warn);
    if (!stretches_.empty()) return open(stretches_.front());

    ClockRules& chosen = reading_.options.chosen;
    if (!chosen.grace) chosen.grace = config.clock.grace;
    if (!chosen.max_jump) chosen.max_jump = config.clock.max_jump;
    source_ = open_reading(reading_, symbols_, context_);
    stretches_.push_back({{}, formulas_of(config, source_->clock_rules().grace.value_or(default_grace))});
  }

  void open(const Stretch& stretch) {
    Reading reading = reading_;
    reading.files = stretch.files;
    if (stretch.warm_up) reading.options.speed = 0;
    source_ = open_reading(reading, symbols_, context_);
    // The user has now been warned that a tape overrides them.
    reading_.options.chosen = {};
  }

  void open_outputs(const Plan& plan) {
    if (!command_.publish.empty()) {
      publisher_ = std::make_unique<Publisher>(
          plan, symbols_, PublisherOptions{.endpoint = command_.publish, .allowed_keys = allowed_keys_},
          context_.stop);
      print_note(
          fmt::format("publishing on {}{}", publisher_->endpoint(),
                      command_.wait > 0 ? ", waiting for " + counted(command_.wait, "subscriber") : ""));
    }

    // This replaces the files of an earlier run, so it comes after all that can be refused.
    if (!command_.out.empty()) csv_ = make_directory_sink(plan, symbols_, command_.out);
    if (prints_signals(command_)) {
      if (stretches_.size() == 1) warn_if_nothing_to_print(plan);
      csv_ = make_signal_printer(plan, symbols_);
    }
    // If this is interrupted, the run ends at once and sends the end marker.
    if (publisher_) publisher_->wait_for_subscribers(command_.wait);
  }

  bool compute(Computation& computation, Sink& counter) {
    std::vector<Sink*> sinks{&counter, csv_.get(), publisher_.get()};
    std::erase(sinks, nullptr);
    try {
      for (std::size_t i = 0; i < stretches_.size() && !context_.stop; ++i) {
        if (i > 0) enter(stretches_[i], computation);
        if (i + 1 == stretches_.size() && !stretches_[i].warm_up) break;
        computation.pipeline().feed(*source_, stretches_[i].warm_up ? std::vector{&counter} : sinks,
                                    context_.stop);
      }
    } catch (...) {
      if (publisher_) publisher_->finish(false);
      if (csv_) csv_->finish(false);
      throw;
    }
    computation.end_warm_up();
    return computation.pipeline().run(*source_, sinks, context_.stop);
  }

  void enter(const Stretch& stretch, Computation& computation) {
    if (computation.differs(*stretch.formulas)) {
      computation.reload(stretch.formulas);
      if (csv_) csv_->set_plan(computation.plan());
      if (publisher_) publisher_->set_plan(computation.plan());
    }
    if (!stretch.warm_up) computation.end_warm_up();
    open(stretch);
  }

  void warn_of_absent_symbols(const Plan& plan) const {
    std::set<std::string_view> absent(plan.named_symbols.begin(), plan.named_symbols.end());
    for (const Frame& frame : plan.frames) absent.insert(frame.symbols.begin(), frame.symbols.end());
    absent.erase(market_symbol);
    for (SymbolId id = 0; id < symbols_.size() && !absent.empty(); ++id) absent.erase(symbols_.name(id));
    if (absent.empty()) return;
    print_warning(fmt::format("the configuration names {} with no tick, such as '{}'",
                              counted(absent.size(), "symbol"), *absent.begin()));
  }

  void print_summary(Computation& computation, const std::string& timing) const {
    const Computation::Totals totals = computation.totals();
    const Plan& plan = computation.plan();
    const std::uint32_t symbols = symbols_.size() - (has_market_row(plan) ? 1 : 0);
    const std::string outside =
        plan.session.is_set() ? ", " + with_commas(totals.outside) + " outside the session" : "";
    print_note(fmt::format("{}, {}, {} in {} on {}", counted(totals.ticks, "tick"),
                           counted(symbols, "symbol"), counted(totals.signals, "signal"), timing,
                           computation.pipeline().backend_name()));
    print_note(fmt::format("{}, {} rejected, {} late{}", describe_losses(context_.counts),
                           with_commas(context_.counts.rejected), with_commas(totals.late), outside));
  }

  const ReplayCommand& command_;
  ReadContext& context_;
  Reading reading_ = command_.reading;
  SymbolTable symbols_;
  std::shared_ptr<TickFilter> filter_;
  std::vector<Stretch> stretches_;  // one, unless the input is a run of the daemon
  std::unique_ptr<TickSource> source_;
  std::vector<std::string> allowed_keys_;
  std::unique_ptr<Publisher> publisher_;
  std::unique_ptr<ReloadableSink> csv_;
};

bool execute(const ReplayCommand& command, ReadContext& context) {
  return Replay(command, context).run();
}

}  // namespace

Command declare_replay(Flags& flags) {
  return make_command(flags, describe, execute);
}

}  // namespace tapewarp::cli
