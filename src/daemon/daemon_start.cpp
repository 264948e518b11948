#include <fmt/core.h>

#include <chrono>
#include <filesystem>

#include "cluster/member.hpp"
#include "core/steady_clock.hpp"
#include "daemon/daemon.hpp"
#include "engine/state_budget.hpp"
#include "feeds/live/live_feeds.hpp"
#include "monitor/log.hpp"
#include "replay/inputs.hpp"
#include "replay/tape/plain_file.hpp"
#include "replay/tape/reader.hpp"
#include "runtime/pipeline/choose_backend.hpp"
#include "runtime/reading.hpp"
#include "runtime/record/seal.hpp"
#include "runtime/reload/records.hpp"
#include "runtime/replay_segments.hpp"
#include "sinks/wire/wire_text.hpp"

namespace tapewarp {
namespace {

/// A tape's reader stops at each note, and the batches between notes are as small as they were live.
class FullBatches final : public EventSource {
 public:
  explicit FullBatches(EventSource& source) : source_(source) {}

  std::size_t read(EventSpan out) override {
    std::size_t filled = 0;
    while (filled < out.count) {
      const std::size_t count = source_.read(out.from(filled));
      if (count == 0) break;
      filled += count;
    }
    return filled;
  }
  ClockRules clock_rules() const override { return source_.clock_rules(); }
  void let_go(IdleSymbols& idle) override { source_.let_go(idle); }

 private:
  EventSource& source_;
};

/// How long a start with other formulas waits for their warming, before the recorded ones go on serving.
constexpr Nanos longest_warming_at_start = 10 * second;

Nanos wall_time_of_start() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void warn_of_recorded_formulas(const std::exception& error) {
  const std::string_view message = error.what();
  log_warning(fmt::format("the recorded formulas fail, so the rest of the tape gives no rows: {}",
                          message.substr(0, message.find('\n'))));
}

/// Nothing if a feed takes whatever it is sent.
std::optional<double> count_listed_symbols(const std::vector<FeedConfig>& feeds) {
  std::optional<double> count;
  for (const FeedConfig& feed : feeds) {
    if (feed.symbols.empty()) return std::nullopt;
    count = count.value_or(0) + static_cast<double>(feed.symbols.size());
  }
  return count;
}

DaemonOptions with_live_job(DaemonOptions options, const std::vector<FeedConfig>& feeds) {
  options.computing.job = {.symbols = count_listed_symbols(feeds), .is_live = true};
  return options;
}

}  // namespace

Daemon::Daemon(DaemonOptions options, RunConfig config, ReadContext& context,
               std::atomic<bool>& reload_wanted)
    : options_(with_live_job(std::move(options), config.feeds)),
      config_(std::move(config)),
      context_(context),
      reload_wanted_(reload_wanted),
      owned_feeds_(options_.make_feeds ? options_.make_feeds(symbols_)
                                       : std::make_unique<LiveFeeds>(config_.feeds, symbols_, context)),
      cluster_(join()),
      recording_(open_recording()),
      runtime_(first_runtime()),
      backend_name_(runtime_.pipeline().backend_name()),
      outputs_(runtime_.plan(), symbols_, publisher_options(), recording_.get(),
               recording_ && recording_->past.checkpoint
                   ? std::string_view(recording_->past.checkpoint->outputs)
                   : "") {
  outputs_.add_webhook(config_.webhook);
  if (cluster_ && !is_follower()) outputs_.stand_by();
  log_info(describe_backend(runtime_.pipeline(), options_.computing));
  if (const LivePublisher* publisher = outputs_.publisher()) {
    log_info("publishing on " + publisher->endpoint());
    if (!publisher->recovery_endpoint().empty()) log_info("recovery on " + publisher->recovery_endpoint());
  }
  if (config_.operation.metrics) {
    log_info("metrics on " +
             metrics_.emplace(*config_.operation.metrics, [this] { return readings(); }).url());
  }
}

std::unique_ptr<Recording> Daemon::open_recording() {
  if (!config_.settings.record) return nullptr;
  auto recording = std::make_unique<Recording>(*config_.settings.record, symbols_, log_warning);
  if (joined_as_standby() && (recording->past.parts.empty() || !recording->past.is_whole()))
    throw OutOfStep(OutOfStep::Cure::join_anew, "no checkpoint of this daemon's can be used");
  if (recording->past.is_whole()) return recording;

  const std::string loss = fmt::format("no checkpoint can be used, and the tapes before {} are gone",
                                       recording->past.parts.front().path);
  if (!options_.outputs.out.empty() && std::filesystem::exists(options_.outputs.out + "/signals.csv")) {
    throw Error(fmt::format("{}, so the files in {} cannot be continued. Move them away to start cold", loss,
                            options_.outputs.out));
  }
  log_warning(loss + ": indicators start cold there, and subscribers see a new run");
  return recording;
}

Runtime Daemon::first_runtime() {
  if (!recording_ || recording_->past.parts.empty()) {
    return {config_.formulas, !config_.settings.warmup.empty(), symbols_, options_.computing};
  }
  const Past& past = recording_->past;
  const Opening opening = past.checkpoint ? past.checkpoint->opening : opening_of(past.parts.front());
  if (opening.formulas != config_.formulas->text) {
    try {
      return {compile_recorded(opening.formulas, past.parts.front().path), opening.warm_up, symbols_,
              options_.computing};
    } catch (const std::exception& error) {
      if (joined_as_standby()) throw;
      warn_of_recorded_formulas(error);
      recorded_formulas_fail_ = true;
    }
  }
  return {config_.formulas, opening.warm_up, symbols_, options_.computing};
}

std::optional<PublishConfig> Daemon::publisher_config() const {
  if (options_.outputs.publish.empty() && !config_.operation.has_publish) return std::nullopt;
  PublishConfig config = config_.operation.publish;
  if (!options_.outputs.publish.empty()) config.endpoint = options_.outputs.publish;
  if (config_.operation.has_default_recovery) config.recovery = default_recovery_endpoint(config.endpoint);
  return config;
}

std::optional<LivePublisherOptions> Daemon::publisher_options() const {
  const std::optional<PublishConfig> config = publisher_config();
  if (!config) return std::nullopt;
  LivePublisherOptions options{.config = *config};
  if (cluster_ && !is_follower())
    options.on_signal = std::bind_front(&ClusterMember::add_signal, cluster_.get());
  options.heartbeat_fields = [this] { return heartbeat_fields(readings()); };
  options.copy_matrix = [this](std::string_view frame) { return runtime_.copy_matrix(frame); };
  if (recording_ && recording_->past.is_whole()) options.run = recording_->recorder.run();
  return options;
}

bool Daemon::start() {
  set_clock_rules();
  if (recording_ && !recording_->past.parts.empty()) return recover();
  if (runtime_.warming_up()) return warm_up();
  outputs_.open(options_.outputs, context_);
  outputs_.caught_up();
  begin_part();
  return true;
}

bool Daemon::warm_up() {
  const InputOptions input{.read = {.framing = framing_of(config_.formulas->plan),
                                    .extra_columns = config_.formulas->plan.columns},
                           .chosen = {config_.formulas->text.grace, config_.max_jump},
                           .threads = options_.computing.threads};
  ShareFilter* const share = is_follower() ? cluster_->follower()->share() : nullptr;
  std::unique_ptr<EventSource> history = open_inputs(with_tapes_of_folders(config_.settings.warmup), input,
                                                     share != nullptr ? share->market() : symbols_, context_);
  if (share != nullptr) history = std::make_unique<SharedSource>(std::move(history), *share);
  if (recording_) recording_->recorder.begin_tentative(runtime_.opening());
  TappedSource source(*history, [this, now = wall_time_of_start()](EventSpan ticks) {
    if (recording_) recording_->recorder.add({}, ticks);
    clock_.follow(ticks);
    history_.follow(ticks, now);
    note_latest(ticks);
  });
  feed(source);
  if (context_.stop) return false;

  outputs_.open(options_.outputs, context_);
  outputs_.caught_up();
  if (recording_) {
    recording_->recorder.commit();
    write_checkpoint_at_rest();
  }
  log_info(fmt::format("warmed up on {} ticks of {} symbols", runtime_.totals().ticks, symbols_.size()));
  return true;
}

bool Daemon::recover() {
  phase_ = Phase::recovering;
  const Nanos began = steady_now();
  Past& past = recording_->past;
  const std::string origin = past.checkpoint ? recording_->folder.checkpoint_path(past.checkpoint->position)
                                             : "the start of the tapes";
  const bool counts_on = past.is_whole();
  const std::optional<Checkpoint> checkpoint = std::exchange(past.checkpoint, std::nullopt);
  if (checkpoint) {
    try_recorded_formulas([&] { runtime_.restore(checkpoint->engine, {}); });
    feeds_.restore(checkpoint->feeds);
    if (cluster_) cluster_->bookmarks().see_checkpoint(checkpoint->feeds);
    clock_.restore(checkpoint->clock);
    history_.restore(checkpoint->history, symbols_);
    recording_->recorder.taped = checkpoint->taped;
  }
  outputs_.open(options_.outputs, context_);
  outputs_.begin_recovery(counts_on);
  for (const Past::Part& part : past.parts) {
    replay_part(part);
    if (context_.stop) return false;
    if (recorded_formulas_fail_) release_symbols_if_crowded(nullptr);
  }
  const Opening last = opening_of(past.parts.back());
  const std::string summary =
      fmt::format("recovered from {} and {} ticks in {:.2f} s", origin, runtime_.totals().ticks,
                  static_cast<double>(steady_now() - began) / second);
  bool goes_on = true;
  if (!lack_of_memory_)
    lack_of_memory_ = memory_fault([&] { goes_on = go_on_after_replay(checkpoint, summary); });
  if (!lack_of_memory_) return goes_on;

  if (cluster_) throw StateTooLarge(*lack_of_memory_);
  const Opening* const begun = recording_->recorder.opening();
  stop_computing(*lack_of_memory_, begun != nullptr ? *begun : last);
  if (begun == nullptr) begin_part();
  return true;
}

bool Daemon::go_on_after_replay(const std::optional<Checkpoint>& checkpoint, const std::string& summary) {
  if (recorded_formulas_fail_) return recover_without_recorded_formulas(checkpoint);
  outputs_.caught_up();
  log_info(summary);

  adopt_formulas();
  begin_part();
  if (joined_as_standby()) return true;
  const bool differs = runtime_.differs(*config_.formulas);
  if (differs && needs_warming(runtime_.plan(), config_.formulas->plan)) {
    begin_warming(config_.formulas);
    follow_warming(longest_warming_at_start);
  } else if (differs) {
    take_over(config_.formulas);
  }
  // There may be no room for both sets of formulas at once.
  if (failed_reloads_ > 0) {
    write_checkpoint_at_rest();
    recording_->checkpointer.wait();
    recording_->past.parts.clear();
    return recover_without_recorded_formulas(read_checkpoint(recording_->folder.checkpoints().back().path));
  }
  // A process that keeps dying young would otherwise have more to replay each time.
  if (differs || runtime_.totals().ticks > 0) write_checkpoint_at_rest();
  return true;
}

void Daemon::try_recorded_formulas(const std::function<void()>& work) {
  if (recorded_formulas_fail_) return;
  if (joined_as_standby()) return work();
  try {
    const std::optional<std::string> fault = memory_fault(work);
    if (!fault) return;
    if (runtime_.differs(*config_.formulas)) {
      warn_of_recorded_formulas(Error(*fault));
    } else {
      lack_of_memory_ = fault;
    }
  } catch (const FormulasDoNotCompile& error) {
    warn_of_recorded_formulas(error);
  }
  recorded_formulas_fail_ = true;
  failed_ = false;
  runtime_.give_up(runtime_.formulas());
}

bool Daemon::recover_without_recorded_formulas(const std::optional<Checkpoint>& checkpoint) {
  const std::shared_ptr<const Formulas>& formulas = config_.formulas;
  runtime_.give_up(runtime_.formulas());
  SavedState state{.symbols = recording_->past.is_whole() ? 0 : symbols_.size()};
  std::optional<Warmed> warmed;
  if (checkpoint) {
    Warming warming(formulas, recording_->folder.path(), checkpoint->run, symbols_, options_.computing,
                    warmed_ticks_);
    for (warming.go_to(checkpoint->position); !warming.wait(20 * millisecond);) {
      if (context_.stop) return false;
    }
    warmed = warming.finish(symbols_);
    state = decode_into(checkpoint->engine, symbols_);
  }
  state = carry_over(state, formulas->plan, symbols_, warmed ? &*warmed : nullptr);
  runtime_.take_over(formulas, state);

  ReadContext reading;
  TapedPast tapes(recording_->folder.path(), recording_->recorder.run(), reading);
  std::shared_ptr<version1::Migration> migration;
  for (const Past::Part& rest : recording_->past.parts) {
    const TapedPast::Part part = tapes.part(rest.number);
    if (rest.start == 0 && part.opening.onset == Onset::afresh) runtime_.start_afresh(formulas);
    if (!part.opening.warm_up) runtime_.end_warm_up();
    const auto tape = tapes.open(part, rest.start, 0, symbols_, migration);
    TappedSource source(*tape, [&](EventSpan) { reading.stop = context_.stop.load(); });
    feed(source, nullptr, true);
    if (context_.stop) return false;
  }

  if (recorded_formulas_fail_) {
    outputs_.keep_written_rows();
    outputs_.caught_up();
  }
  adopt_formulas();
  recording_->recorder.begin(runtime_.opening(), Onset::replace, runtime_.pipeline().snapshot().encode());
  // So that no later start needs those formulas either.
  write_checkpoint_at_rest();
  recording_->checkpointer.wait();
  report_reload(
      describe_take_over(warmed.has_value(), newly_doubted_frames(formulas->plan, "", state.outline)));
  return true;
}

void Daemon::enter_part(const Past::Part& part, const Opening& opening) {
  const bool has_state = part.start == 0 && opening.onset != Onset::goes_on;
  if (has_state || opening.formulas != runtime_.formulas()->text) {
    const std::shared_ptr<const Formulas> earlier = runtime_.formulas();
    const std::shared_ptr<const Formulas> formulas =
        opening.formulas == earlier->text ? earlier : compile_recorded(opening.formulas, part.path);
    if (has_state) {
      const std::optional<std::string> state = read_part_state(part.path);
      if (!state) throw Error(part.path + ": the state at the start of the tape is damaged");
      runtime_.enter(formulas, opening.onset, decode_into(*state, symbols_));
    } else {
      runtime_.reload_by_frame(formulas);
    }
    adopt_formulas();
  }
  if (!opening.warm_up) runtime_.end_warm_up();
}

void Daemon::replay_part(const Past::Part& part) {
  const Opening opening = opening_of(part);
  try_recorded_formulas([&] { enter_part(part, opening); });
  if (part.start == 0 && opening.onset == Onset::afresh) forget_clock();
  if (cluster_ && !is_follower() && part.start == 0 && opening.onset != Onset::goes_on)
    cluster_->bookmarks().see_new_state();

  std::uint32_t version = 0;
  const auto on_note = [this, &version](std::uint16_t kind, std::string_view note) {
    if (kind != static_cast<std::uint16_t>(NoteKind::delivery)) return;
    const Delivery delivery = decode_delivery(note, symbols_, version);
    feeds_.advance(delivery.cursor);
    clock_.follow(delivery.held);
    if (cluster_) cluster_->bookmarks().see_delivery(delivery);
  };
  std::unique_ptr<PlainFile> file = PlainFile::open(part.path);
  if (!file) throw Error(part.path + " has gone");
  // Formulas that fail on too many symbols must first give every row that they gave live.
  const bool may_fail = runtime_.differs(*config_.formulas);
  TapeReader tape(std::move(file), {.span = {part.start}, .on_note = on_note, .pauses_at_names = may_fail},
                  symbols_, context_);
  version = tape.header().version;
  tape.follow(recording_->past.migration);
  TappedSource followed(tape, [&, now = wall_time_of_start()](EventSpan ticks) {
    clock_.follow(ticks);
    recording_->recorder.taped.add(ticks);
    if (cluster_) cluster_->bookmarks().see_events(ticks.count);
    // The release counted such ticks twice, and its recordings go on as they began.
    if (opening.warm_up && version > 1) history_.follow(ticks, now);
  });
  FullBatches full(followed);
  EventSource& source = may_fail ? static_cast<EventSource&>(followed) : full;
  try_recorded_formulas([&] { feed(source); });
  if (!recorded_formulas_fail_) return;
  // The feeds and the clock need the whole tape all the same.
  for (const EventBuffer buffer(tape_block_rows); source.read(buffer.span()) > 0;) {
  }
}

}  // namespace tapewarp
