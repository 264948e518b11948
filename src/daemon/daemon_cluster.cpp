// A standby is a recovery that goes on from the cluster's log, and a takeover is the rest of that restart.

#include <fmt/core.h>

#include <filesystem>
#include <regex>
#include <set>

#include "cluster/member.hpp"
#include "core/steady_clock.hpp"
#include "daemon/advice.hpp"
#include "daemon/daemon.hpp"
#include "feeds/live/feed_positions.hpp"
#include "feeds/live/live_feeds.hpp"
#include "monitor/log.hpp"
#include "runtime/reload/records.hpp"

namespace tapewarp {
namespace {

void move_result_files(const std::filesystem::path& out, const Plan& plan, const std::string& subfolder) {
  if (!std::filesystem::is_directory(out)) return;
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(out)) {
    const std::filesystem::path& file = entry.path();
    const std::string name = std::regex_replace(file.stem().string(), std::regex(R"(\.\d+$)"), "");
    if (file.extension() == ".csv" &&
        (name == "signals" || std::ranges::count(plan.frames, name, &Frame::name) > 0))
      files.push_back(file);
  }
  if (!files.empty()) std::filesystem::create_directory(out / subfolder);
  for (const std::filesystem::path& file : files)
    std::filesystem::rename(file, out / subfolder / file.filename());
}

/// Once for each, and `seen` has those that have been looked at.
void warn_of_missing_feeds(std::string_view cursor, const std::vector<FeedConfig>& own,
                           std::set<std::string, std::less<>>& seen) {
  each_feed_position(cursor, [&](const FeedPosition& feed) {
    if (seen.contains(feed.name)) return;
    seen.emplace(feed.name);
    const auto is_same = [&](const FeedConfig& config) {
      return config.name == feed.name && config.type == feed.type;
    };
    if (std::ranges::any_of(own, is_same)) return;
    log_warning(fmt::format(
        "the leader has the {} feed {}, which this configuration lacks. A takeover would end it, and "
        "a feed of another name would not go on from its position",
        feed.type, feed.name));
  });
}

void run_with_advice(Daemon& daemon) {
  try {
    daemon.run();
  } catch (const Error& error) {
    const std::string advice = advice_for_run(error, daemon.config().settings);
    if (advice.empty()) throw;
    if (dynamic_cast<const UsageError*>(&error) != nullptr) throw UsageError(advice);
    throw Error(advice);
  }
}

}  // namespace

std::unique_ptr<ClusterMember> Daemon::join() {
  if (!config_.cluster || !config_.settings.record) return nullptr;
  if (const auto publish = publisher_config(); !is_follower() && (!publish || publish->recovery.empty())) {
    throw UsageError(
        "a daemon of a cluster needs [publish] or --publish, with a recovery socket, so that each can go on "
        "where another left off");
  }
  const JoinOptions options{
      *config_.cluster, *config_.settings.record, options_.joins_anew,
      [this](const std::string& name, const Checkpoint& next) {
        move_result_files(options_.outputs.out, config_.formulas->plan, name);
        // A reload may have given the cluster frames that this configuration lacks.
        move_result_files(options_.outputs.out,
                          compile_recorded(next.opening.formulas, "the cluster's checkpoint")->plan, name);
      },
      [](Checkpoint& checkpoint) { checkpoint.outputs = Outputs::without_files(checkpoint.outputs); }};
  return std::make_unique<ClusterMember>(options, symbols_, context_.stop);
}

bool Daemon::joined_as_standby() const {
  return cluster_ && !cluster_->is_founder() && !is_follower();
}

bool Daemon::await_lease() {
  if (cluster_->is_founder()) {
    write_checkpoint_at_rest();
    recording_->checkpointer.wait();
    cluster_->found(*recording_, outputs_.signals_at_start());
    log_info("founded the cluster " + config_.cluster->name);
  } else if (!stand_by()) {
    close_recording();
    return false;
  }
  log_info("leading the cluster, as " + config_.cluster->node);
  if (joined_as_standby()) warn_of_other_formulas();
  outputs_.let_readers_connect();
  outputs_.lead(cluster_->lead(*recording_));
  return true;
}

bool Daemon::stand_by() {
  LogSource* followed = nullptr;
  const auto wants_pause = [&] {
    last_read_.store(steady_now(), std::memory_order_relaxed);
    recording_->checkpointer.check();
    get_ready_if_asked(followed->candidacy());
    return failed_ || reload_wanted_ || context_.stop;
  };
  std::set<std::string, std::less<>> seen_feeds;
  const auto take = [this, &seen_feeds](std::string_view encoded, EventSpan events) {
    const Delivery delivery = encoded.empty() ? Delivery{} : decode_delivery(encoded, symbols_);
    warn_of_missing_feeds(delivery.cursor, config_.feeds, seen_feeds);
    feeds_.advance(delivery.cursor);
    clock_.follow(delivery.held);
    clock_.follow(events);
    return events;
  };
  LogSource& source =
      cluster_->follow(recording_->recorder, {wants_pause, take, [this] { checkpoint_if_due(); }});
  followed = &source;
  // A process that keeps dying young would otherwise have more to replay each time.
  if (runtime_.totals().ticks > 0) write_checkpoint_at_rest();

  last_read_ = steady_now();
  phase_ = Phase::running;
  log_info(fmt::format("standing by, as {}, and recording in {}", config_.cluster->node,
                       recording_->folder.path()));
  warn_of_other_formulas();
  while (!source.has_claimed()) {
    feed(source);
    if (const std::optional<OpeningPayload>& next = source.opening()) {
      enter_logged_part(next->opening, next->state);
      source.pass_opening();
    }
    if (source.has_claimed()) break;
    if (source.has_ended()) log_info("the leader's feeds have ended");
    if (source.has_ended() || context_.stop) return false;
    if (reload_wanted_.exchange(false)) reload_as_standby();
  }
  feeds_.cover_until(source.covered_until());
  return true;
}

void Daemon::enter_logged_part(const Opening& opening, std::string_view state) {
  if (opening.onset == Onset::goes_on) {
    if (!opening.warm_up) runtime_.end_warm_up();
    return begin_part();
  }
  const std::shared_ptr<const Formulas> earlier = runtime_.formulas();
  runtime_.enter(
      opening.formulas == earlier->text ? earlier : compile_recorded(opening.formulas, "the cluster's log"),
      opening.onset, decode_into(state, symbols_));
  recording_->recorder.begin(runtime_.opening(), opening.onset, state);
  recording_->checkpointer.make_due();
  adopt_formulas();
  if (opening.onset == Onset::afresh) return forget_clock();
  report_reload("the leader's formulas have changed");
}

void Daemon::get_ready_if_asked(Candidacy& candidacy) {
  if (candidacy.state() != Candidacy::State::asked) return;
  try {
    if (feeds_.listen_ahead()) candidacy.set_ready();
  } catch (const Error& error) {
    log_warning(fmt::format("cannot connect to the feeds while the leader runs: {}", error.what()));
    candidacy.set_unable();
  }
}

void Daemon::reload_as_standby() {
  RunConfig next;
  try {
    next = read_config_again();
    // Only to learn whether they can be made.
    SymbolTable unused;
    if (next.feeds != config_.feeds) const LiveFeeds trial(next.feeds, unused, context_);
  } catch (const std::exception& error) {
    return refuse_reload(error, "nothing has changed");
  }
  config_.formulas = next.formulas;
  config_.max_jump = next.max_jump;
  set_clock_rules();
  report_reload("a standby computes the leader's formulas");
  warn_of_other_formulas();
  if (next.feeds == config_.feeds) return;
  config_.feeds = std::move(next.feeds);
  close_recording();
  throw OutOfStep(OutOfStep::Cure::recover, "[feeds] has changed");
}

void Daemon::warn_of_other_formulas() const {
  if (!runtime_.differs(*config_.formulas)) return;
  log_warning(
      "the cluster's formulas apply, and differ from this configuration's. SIGHUP to the leader applies "
      "those of its own");
}

Readings run_daemon(DaemonOptions options, RunConfig config, ReadContext& context,
                    std::atomic<bool>& reload_wanted) {
  while (true) {
    std::optional<Daemon> daemon;
    try {
      run_with_advice(daemon.emplace(options, config, context, reload_wanted));
      return daemon->readings();
    } catch (const OutOfStep& cause) {
      options.joins_anew = cause.cure == OutOfStep::Cure::join_anew;
      log_warning(fmt::format("{}, so it joins the cluster again", cause.what()));
      if (daemon) config = daemon->config();
    } catch (const NotJoined& cause) {
      log_info(cause.what());
      return {.backend = "no back end"};
    }
  }
}

}  // namespace tapewarp
