#include "daemon/daemon.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/member.hpp"
#include "core/steady_clock.hpp"
#include "engine/state_budget.hpp"
#include "monitor/log.hpp"

namespace tapewarp {
namespace {

/// A source, and others who hold symbols' numbers beside it.
class SourceAndHolders final : public EventSource {
 public:
  SourceAndHolders(EventSource& source, std::function<void(IdleSymbols&)> holders)
      : source_(source), holders_(std::move(holders)) {}

  std::size_t read(EventSpan out) override { return source_.read(out); }
  ClockRules clock_rules() const override { return source_.clock_rules(); }
  void let_go(IdleSymbols& idle) override {
    source_.let_go(idle);
    holders_(idle);
  }

 private:
  EventSource& source_;
  std::function<void(IdleSymbols&)> holders_;
};

}  // namespace

Daemon::~Daemon() {
  metrics_.reset();
  // A checkpoint that is still being written reads the other members.
  if (recording_) recording_->checkpointer.join();
}

void Daemon::run() {
  try {
    try {
      if (start() && (!cluster_ || is_follower() || await_lease()))
        is_follower() ? follow_log_as_feed() : follow_feeds();
    } catch (const Abandoned&) {
      if (!recording_) throw;
      recording_->checkpointer.wait();
      log_warning("stopped before all ticks were computed. The next start computes the rest from the tape");
    }
  } catch (const OutOfStep&) {
    throw;
  } catch (const std::exception& error) {
    if (cluster_) cluster_->leave();
    outputs_.announce("error", "", error.what());
    outputs_.finish(false);
    throw;
  }
  outputs_.finish(true);
}

Readings Daemon::readings() const {
  const Runtime::Totals totals = runtime_.totals();
  Readings readings{.phase = context_.stop ? Phase::stopping : phase_.load(),
                    .backend = backend_name_,
                    .feeds = feeds_.stats(),
                    .ticks = totals.ticks,
                    .late = totals.late,
                    .outside = totals.outside,
                    .rejected = context_.counts.rejected,
                    .signals = totals.signals,
                    .batches = totals.batches,
                    .symbols = symbols_.count(),
                    .latency = latency_.counts(),
                    .reloads = reloads_,
                    .failed_reloads = failed_reloads_,
                    .is_warming = is_warming_,
                    .warmed_ticks = warmed_ticks_};
  if (readings.phase == Phase::running || readings.phase == Phase::taping)
    readings.unread = std::max<Nanos>(steady_now() - last_read_, 0);
  if (const LivePublisher* publisher = outputs_.publisher()) readings.publisher = publisher->stats();
  if (const Webhook* webhook = outputs_.webhook()) readings.webhook = webhook->stats();
  readings.printer = outputs_.printer_stats();
  readings.surplus_ticks = feeds_.surplus_ticks();
  if (cluster_) readings.cluster = cluster_->readings();
  if (readings.cluster && readings.cluster->role != Role::leader) readings.feeds.clear();
  if (recording_) {
    readings.tape_bytes = recording_->recorder.bytes_written();
    readings.checkpoints = recording_->checkpointer.written();
    readings.last_checkpoint = recording_->checkpointer.last_written();
  }
  return readings;
}

void Daemon::follow_feeds() {
  bool is_computing = true;
  const auto wants_pause = [this, &is_computing] {
    const Nanos now = steady_now();
    last_read_.store(now, std::memory_order_relaxed);
    if (symbol_watch_.is_due(now)) {
      for (const FeedEvent& warning : symbol_watch_.review(feeds_.stats(), now)) report(warning);
    }
    if (recording_) recording_->checkpointer.check();
    if (cluster_) cluster_->tend(*recording_);
    if (only_tapes_) return now >= next_idle_;
    return failed_ || (cluster_ && is_computing && cluster_->needs_checkpoint()) || reload_wanted_ ||
           actions_watch_.has_changed() || (warming_ && warming_->is_resting() && !context_.stop);
  };
  const auto on_ticks = [this, &is_computing](std::size_t count, Nanos since, bool settled) {
    if (!is_computing || only_tapes_) return;
    latency_.entered(count, since);
    if (settled) checkpoint_if_due();
  };
  feeds_.on_surplus([this](EventSpan events) { take_surplus(events); });
  feeds_.start();
  LiveSource source(feeds_, clock_, recording_ ? &recording_->recorder : nullptr, symbols_, context_,
                    {wants_pause, [this](const FeedEvent& event) { report(event); }, on_ticks,
                     [this](EventSpan events) { return sift(events); },
                     [this] { return !cluster_ || cluster_->may_stop_feeds(); }});
  if (options_.computing.spin) source.spin();
  if (runtime_.warming_up()) source.await_first_tick();
  Observer timer([this](const Results&) { latency_.left(); });

  symbol_watch_.expect(config_.feeds, runtime_.plan(), steady_now());
  watch_actions();
  outputs_.let_readers_connect();
  last_read_ = steady_now();
  if (!only_tapes_) {
    phase_ = Phase::running;
    log_info(recording_ ? "running, and recording in " + recording_->folder.path()
                        : "running, and not recording");
  }
  while (!source.ended() && !only_tapes_) {
    try {
      if (const auto fault = memory_fault([&] { compute_until_pause(source, timer); })) {
        if (!recording_) throw StateTooLarge(*fault);
        stop_computing(*fault, *recording_->recorder.opening());
      }
    } catch (const Abandoned&) {
      is_computing = false;
      if (recording_) tape_the_rest(source);
      throw;
    }
  }
  if (only_tapes_) only_tape(source);

  end_warming();
  if (cluster_) cluster_->resign();
  close_recording();
  if (only_tapes_ && !context_.stop)
    throw StateTooLarge("the feeds have ended, and their last ticks are only taped, for lack of memory");
}

void Daemon::compute_until_pause(LiveSource& source, Sink& timer) {
  try {
    feed(source, &timer);
  } catch (const std::bad_alloc&) {
    // That was not the back end, so the feeds may have been read further than they are taped.
    throw Error("out of memory");
  }
  if (source.first_tick_waits()) {
    runtime_.end_warm_up();
    begin_part();
    source.let_first_tick_in();
  } else if (cluster_ && cluster_->needs_checkpoint()) {
    write_checkpoint_at_rest();
  }
  if (clock_.has_gone_wrong()) start_afresh();
  if (reload_wanted_.exchange(false)) reload(&source);
  if (actions_watch_.has_changed()) reread_actions();
  if (warming_ && warming_->is_resting() && !context_.stop) follow_warming(pause_);
}

void Daemon::close_recording() {
  phase_ = Phase::stopping;
  if (!recording_) return;
  if (!only_tapes_) write_checkpoint_at_rest();
  recording_->recorder.close();
  recording_->surplus.close();
  recording_->checkpointer.wait();
}

void Daemon::tape_the_rest(LiveSource& source) {
  failed_ = reload_wanted_ = false;
  for (const EventBuffer unused(4096); source.read(unused.span()) > 0;) {
  }
  if (cluster_) cluster_->resign();
  recording_->recorder.close();
  recording_->surplus.close();
}

void Daemon::feed(EventSource& source, Sink* last_sink, bool is_silent) {
  std::vector<Sink*> sinks = outputs_.sinks(is_silent || runtime_.warming_up());
  if (last_sink != nullptr) sinks.push_back(last_sink);
  SourceAndHolders held(source, [this](IdleSymbols& idle) { let_go(idle); });
  runtime_.pipeline().feed(held, sinks, failed_);
}

EventSpan Daemon::sift(EventSpan events) {
  const bool has_dropped = history_.dropped() > 0;
  events = history_.drop_repeats(events);
  if (!has_dropped && history_.dropped() > 0)
    log_info("a feed repeats ticks of the warm-up, which count once");
  note_latest(events);
  return events;
}

void Daemon::note_latest(EventSpan events) {
  if (latest_event_ == never || events.count == 0) return;
  latest_event_ = std::max(latest_event_, *std::max_element(events.time(), events.time() + events.count));
}

void Daemon::begin_part() {
  if (recording_) recording_->recorder.begin(runtime_.opening());
}

void Daemon::checkpoint_if_due() {
  if (!recording_ || !recording_->checkpointer.claim_if_due()) return;
  runtime_.pipeline().request_snapshot([this, input = checkpoint_of_input()](Snapshot snapshot) mutable {
    write_checkpoint(std::move(input), std::move(snapshot));
  });
}

Checkpoint Daemon::checkpoint_of_input() {
  if (cluster_) cluster_->note_checkpoint();
  return {.run = recording_->recorder.run(),
          .position = recording_->recorder.position(),
          .clock = clock_.save(),
          .feeds = cluster_ ? with_bookmark(feeds_.snapshot(), cluster_->position()) : feeds_.snapshot(),
          .history = history_.save(symbols_),
          .taped = recording_->recorder.taped,
          .name_blocks = recording_->recorder.name_blocks()};
}

void Daemon::write_checkpoint(Checkpoint checkpoint, Snapshot snapshot) {
  checkpoint.opening = runtime_.opening();
  // The formulas are held because the snapshot needs their plan, and a reload may come first.
  recording_->checkpointer.write([checkpoint = std::move(checkpoint), snapshot = std::move(snapshot),
                                  outputs = outputs_.save(), formulas = runtime_.formulas()]() mutable {
    checkpoint.outputs = outputs();
    checkpoint.engine = snapshot.encode();
    return std::move(checkpoint);
  });
}

void Daemon::write_checkpoint_at_rest() {
  recording_->checkpointer.wait();
  write_checkpoint(checkpoint_of_input(), runtime_.pipeline().snapshot());
}

void Daemon::take_surplus(EventSpan events) {
  if (feeds_.surplus_ticks() == 0) {
    const std::string detail = fmt::format(
        "there are more symbols than the limit of {}, so {} and later new ones are not computed{}",
        symbols_.size(), symbols_.name(events.symbol()[0]),
        recording_ ? ". Their ticks are taped in " + recording_->folder.path() + "/surplus" : "");
    log_error(detail);
    outputs_.announce("warning", "", detail);
  }
  if (recording_) recording_->surplus.add(events);
}

void Daemon::report(const FeedEvent& event) {
  using enum FeedEvent::Kind;
  const auto log = event.kind == up || event.kind == ended ? log_info : log_warning;
  log(event.feed.empty() ? event.detail
                         : fmt::format("feed {}: {}{}{}", event.feed, to_string(event.kind),
                                       event.detail.empty() ? "" : ": ", event.detail));
  outputs_.announce(to_string(event.kind), event.feed, event.detail);
}

}  // namespace tapewarp
