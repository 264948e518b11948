#include "daemon/webhook/webhook.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <limits>

#include "core/packed_bytes.hpp"
#include "core/readable.hpp"
#include "core/steady_clock.hpp"
#include "monitor/log.hpp"
#include "replay/tape/format.hpp"
#include "runtime/record/recording.hpp"
#include "sinks/files/csv_sinks.hpp"

namespace tapewarp {
namespace {

constexpr std::uint64_t webhook_state_version = 1;
constexpr std::uint64_t all_settled = std::numeric_limits<std::uint64_t>::max();
constexpr Nanos between_drop_reports = 10 * second;
constexpr Nanos standby_memory = 30 * second;
constexpr Nanos patience_at_stop = 2 * second;
/// For each alert, once the feeds have ended.
constexpr Nanos patience_at_end = 10 * second;

}  // namespace

Webhook::Webhook(const Plan& plan, const SymbolTable& symbols, const Setup& setup)
    : symbols_(symbols),
      names_(setup.config.signals),
      warn_([warn = setup.warn](const std::string& text) { warn("webhook: " + text); }),
      run_(fmt::format("{:016x}", setup.run)),
      signals_(setup.signals),
      was_saved_(!setup.saved.empty()),
      queue_(setup.config.queue),
      sender_(setup.config, queue_, {warn_, [this] { note_settled(); }}) {
  if (was_saved_) {
    PackedReader in(setup.saved, "the saved state of the webhook");
    in.expect_version(webhook_state_version);
    run_ = in.text();
    for (std::size_t left = in.count(); left > 0; --left)
      push({in.number(), std::string(in.text()), std::string(in.text()), steady_now()});
    if (!in.done()) in.fail();
  }
  set_plan(plan);
}

void Webhook::open(const Recording* recording, bool counts_on, const std::atomic<bool>& stop) {
  stop_ = &stop;
  if (recording == nullptr) {
    log_warning("webhook: without [record], alerts that wait are lost when the daemon ends");
  } else {
    settled_ = std::make_unique<SettledCount>(recording->folder, recording->recorder.run());
    std::optional<std::uint64_t> count = settled_->read();
    if (count && count != all_settled && !counts_on) {
      warn_("any alerts that waited are lost with the checkpoints");
      count.reset();
    }
    // A webhook that is new to the recording begins with the live signals.
    skip_until_ = count.value_or(was_saved_ ? 0 : all_settled);
    queue_.remove_while([this](const Alert& alert) { return alert.position < skip_until_; });
  }
  sender_.set_paused(!is_sending_);
}

void Webhook::note_absence(const Recording& recording) {
  if (!std::filesystem::exists(recording.folder.path_of(RecordFolder::alerted))) return;
  SettledCount settled(recording.folder, recording.recorder.run());
  if (settled.read().value_or(all_settled) == all_settled) return;
  log_warning("this recording had a [webhook], and any alerts that still waited for it are dropped");
  settled.write([] { return all_settled; });
}

/// After a power cut, the positions of alerts that were sent go to new signals. So the count may fall here.
void Webhook::caught_up() {
  skip_until_ = 0;
  queue_.set_end(signals_);
  if (!settled_) return;
  settled_->write([this] { return queue_.settled(); });
  settled_->sync();
}

void Webhook::set_sending(bool on) {
  if (!is_sending_.exchange(on) && on && has_left_to_leader_) {
    warn_(fmt::format(
        "alerts older than {} were the last leader's to send. Any that still waited there are lost",
        format_duration(standby_memory)));
  }
  if (stop_ != nullptr) sender_.set_paused(!on);
}

void Webhook::choose_signals(std::vector<std::string> names, const Plan& coming) {
  // A signal that the reload removes goes on firing while the new formulas are warmed.
  for (const Frame& frame : plan_->frames) {
    for (const Output& signal : frame.signals) {
      const auto has_it = [&](const Frame& other) {
        return std::ranges::count(other.signals, signal.name, &Output::name) > 0;
      };
      if (!names.empty() && wants(signal.name) && std::ranges::none_of(coming.frames, has_it))
        names.push_back(signal.name);
    }
  }
  names_ = std::move(names);
}

bool Webhook::wants(const std::string& signal) const {
  return names_.empty() || std::ranges::count(names_, signal) > 0;
}

SinkState Webhook::save() const {
  return [run = run_, alerts = queue_.copy()] {
    std::string out;
    put_number(out, webhook_state_version);
    put_text(out, run);
    put_number(out, alerts.size());
    for (const auto& alert : alerts) {
      put_number(out, alert->position);
      put_text(out, alert->id);
      put_text(out, alert->body);
    }
    return out;
  };
}

WebhookStats Webhook::stats() const {
  WebhookStats stats = sender_.stats();
  stats.dropped = dropped_;
  stats.waiting = queue_.size();
  return stats;
}

void Webhook::set_plan(const Plan& plan) {
  plan_ = &plan;
  demand_ = demand_values(plan, false);
  encoder_ = std::make_unique<MessageEncoder>(plan, symbols_, run_);
  order_ = std::make_unique<StepOrder>(plan, symbols_);
  wanted_.clear();
  for (const Frame& frame : plan.frames) {
    std::vector<bool>& wanted = wanted_.emplace_back();
    for (const Output& signal : frame.signals) wanted.push_back(wants(signal.name));
  }
}

void Webhook::write(const Results& results) {
  const std::uint64_t before = signals_;
  const auto has_fired = [&](FrameId frame, std::size_t row) {
    return any_fired(plan_->frames[frame], results[frame], row);
  };
  for (const auto [frame, row] : order_->merge(results, has_fired)) {
    for (std::size_t signal = 0; signal < wanted_[frame].size(); ++signal) {
      if (!results[frame].fired(row, signal)) continue;
      const std::uint64_t position = signals_++;
      if (wanted_[frame][signal] && position >= skip_until_)
        add(frame, signal, results[frame], row, position);
    }
  }
  if (signals_ != before) sender_.wake();
  idle();
}

void Webhook::idle() {
  if (!is_sending_) {
    const Nanos oldest = steady_now() - standby_memory;
    const std::size_t before = queue_.size();
    queue_.remove_while([oldest](const Alert& alert) { return alert.queued < oldest; });
    if (queue_.size() < before) has_left_to_leader_ = true;
  }
  if (dropped_ != reported_drops_ && steady_now() >= next_report_) report_drops();
}

void Webhook::finish(bool complete) {
  if (stop_ != nullptr && is_sending_) await_delivery(complete || !settled_);
  sender_.stop();
  if (dropped_ != reported_drops_) report_drops();
  const WebhookStats last = stats();
  log_info(fmt::format("webhook: {} delivered, {} rejected, {} dropped", counted(last.delivered, "alert"),
                       with_commas(last.rejected), with_commas(last.dropped)));
  if (last.waiting == 0 || !is_sending_ || stop_ == nullptr) return;
  const std::string left = counted(last.waiting, "alert");
  if (settled_) return warn_(fmt::format("the recording keeps {} for the next start", left));
  const std::string loss =
      fmt::format("lost {} that the receiver had not taken. [record] would keep them", left);
  if (complete) throw Error("webhook: " + loss);
  warn_(loss);
}

/// The published message, but for `seq`, which only a publisher counts.
void Webhook::add(FrameId frame, std::size_t signal, const FrameRows& rows, std::size_t row,
                  std::uint64_t position) {
  encoder_->signal(frame, signal, rows, row, 0);
  std::string_view fields = encoder_->with_position(position, false)[1];
  fields.remove_prefix(fields.find(R"("time":)"));
  // The hash tells it from a signal that had this position before a power cut.
  std::string id = fmt::format("{}-{}-{:08x}", run_, position, static_cast<std::uint32_t>(checksum(fields)));
  std::string body = fmt::format(R"({{"id":"{}","run":"{}",{})", id, run_, fields);
  push({position, std::move(id), std::move(body), steady_now()});
}

void Webhook::push(Alert alert) {
  const std::size_t dropped = queue_.push(std::move(alert));
  if (is_sending_) {
    dropped_ += dropped;
  } else if (dropped > 0) {
    has_left_to_leader_ = true;
  }
}

void Webhook::note_settled() {
  try {
    if (settled_) settled_->write([this] { return queue_.settled(); });
  } catch (const Error& error) {
    if (!has_told_of_disk_.exchange(true))
      warn_(fmt::format("{}. A restart will repeat alerts", error.what()));
  }
}

void Webhook::report_drops() {
  const std::uint64_t dropped = dropped_;
  warn_(fmt::format("dropped {}: more waited than `queue` of [webhook] or {} allow",
                    counted(dropped - std::exchange(reported_drops_, dropped), "alert"),
                    byte_size(AlertQueue::max_bytes)));
  next_report_ = steady_now() + between_drop_reports;
}

void Webhook::await_delivery(bool is_patient) const {
  const Nanos began = steady_now();
  Nanos last_progress = began;
  for (std::size_t left = queue_.size(); left > 0;) {
    const Nanos now = steady_now();
    if (is_patient && !*stop_ ? now - last_progress >= patience_at_end : now - began >= patience_at_stop)
      return;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    if (const std::size_t earlier = std::exchange(left, queue_.size()); left != earlier) last_progress = now;
  }
}

}  // namespace tapewarp
