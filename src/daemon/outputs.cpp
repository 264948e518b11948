#include "daemon/outputs.hpp"

#include <algorithm>
#include <iterator>
#include <limits>

#include "core/packed_bytes.hpp"
#include "monitor/log.hpp"
#include "runtime/pipeline/signal_count.hpp"
#include "sinks/step_order.hpp"

namespace tapewarp {

namespace {

Nanos newest_signal_time(const Plan& plan, const Results& results) {
  Nanos newest = min_time;
  for (FrameId frame = 0; frame < results.size(); ++frame) {
    const FrameRows& rows = results[frame];
    for (std::size_t row = 0; row < rows.count && !plan.frames[frame].signals.empty(); ++row) {
      if (any_fired(plan.frames[frame], rows, row)) newest = std::max(newest, rows.time[row]);
    }
  }
  return newest;
}

}  // namespace

Outputs::Outputs(const Plan& plan, SymbolTable& symbols, std::optional<LivePublisherOptions> publish,
                 Recording* recording, std::string_view saved)
    : plan_(&plan),
      symbols_(symbols),
      recording_(recording),
      sent_(recording != nullptr ? &recording->sent : nullptr),
      rows_go_on_(recording != nullptr && recording->past.is_whole()),
      run_(rows_go_on_ ? recording->recorder.run() : std::stoull(new_run_id(), nullptr, 16)),
      counter_(
          [this](const Results& results) {
            reopen_if_wanted();
            count_signals(results);
          },
          [this] { reopen_if_wanted(); }),
      heartbeat_([this](const Results&) { publisher_->idle(); }, [this] { publisher_->idle(); }) {
  heartbeat_.on_forget = [this](std::span<const SymbolId> gone) { forget(gone); };
  if (!saved.empty()) {
    PackedReader in(saved, "the checkpoint's state of the outputs");
    signals_ = signals_at_start_ = in.number();
    saved_files_ = in.text();
    saved_publisher_ = in.text();
    if (!in.done()) saved_webhook_ = in.text();
  }
  if (!publish) return;
  publish->warn = log_warning;
  if (publish->run == 0) publish->run = run_;
  publisher_ = std::make_unique<LivePublisher>(plan, symbols, *publish, std::exchange(saved_publisher_, {}));
}

void Outputs::add_webhook(const std::optional<WebhookConfig>& config) {
  if (!config) return;
  const auto warn = [this](const std::string& text) {
    log_warning(text);
    announce("warning", "", text);
  };
  webhook_ = std::make_unique<Webhook>(*plan_, symbols_,
                                       Webhook::Setup{*config, run_, signals_, saved_webhook_, warn});
  saved_webhook_ = {};
}

void Outputs::open(OutputOptions options, ReadContext& context) {
  if (webhook_) {
    webhook_->open(recording_, rows_go_on_, context.stop);
  } else if (recording_ != nullptr) {
    Webhook::note_absence(*recording_);
  }
  const std::string& directory = options.out;
  const bool leaves_files = directory.empty() && !saved_files_.empty();
  if (recording_ != nullptr && (leaves_files || !directory.empty()))
    ledger_.emplace(recording_->folder, recording_->recorder.run(), rows_go_on_ && !leaves_files);
  if (leaves_files) {
    log_warning(
        "this recording had --out, and those files will lack the rows of this start. A replay gives them "
        "all");
    saved_files_ = with_files_left_behind(saved_files_);
  }
  if (!directory.empty()) {
    files_ = make_appending_sink(*plan_, symbols_, directory, std::exchange(saved_files_, {}),
                                 ledger_ ? &*ledger_ : nullptr, log_warning);
    reopen_wanted_ = options.reopen_wanted;
  }
  if (publisher_) options.publish = publisher_->endpoint();
  if (options.prints_signals()) {
    printer_ = std::make_unique<LivePrinter>(
        *plan_, symbols_, LivePrinter::Options{.is_recorded = recording_ != nullptr, .warn = log_warning},
        context.stop);
    prints_ = true;
  }
  others_ = SinkList({*plan_, symbols_, options, context, true, log_info});
}

PrinterStats Outputs::printer_stats() const {
  return prints_ ? printer_->stats() : PrinterStats{};
}

std::vector<Sink*> Outputs::sinks(bool warm_up) {
  if (warm_up) return publisher_ ? std::vector<Sink*>{&heartbeat_} : std::vector<Sink*>{};
  // The count comes first, so that it is never behind what was sent.
  std::vector<Sink*> sinks{&counter_, publisher_.get(), webhook_.get(), files_.get()};
  // The others could not mark a repeat.
  if (!recovering_) sinks.push_back(printer_.get());
  std::erase(sinks, nullptr);
  if (!recovering_) std::ranges::copy(others_.all(), std::back_inserter(sinks));
  return sinks;
}

void Outputs::set_plan(const Plan& plan) {
  plan_ = &plan;
  if (publisher_) publisher_->set_plan(plan);
  if (webhook_) webhook_->set_plan(plan);
  if (files_) files_->set_plan(plan);
  if (printer_) printer_->set_plan(plan);
  for (ReloadableSink* sink : others_.all()) sink->set_plan(plan);
}

void Outputs::forget(std::span<const SymbolId> symbols) {
  if (publisher_) publisher_->forget(symbols);
}

void Outputs::begin_recovery(bool counts_on) {
  recovering_ = true;
  if (!publisher_) return;
  if (!counts_on) sent_->set(0);
  publisher_->set_signals_only(true);
  publisher_->mark_repeats_until(sent_->unsure_until());
  publisher_->mark_repeats(counts_on && sent_->is_reliable() ? std::max(sent_->count(), signals_) - signals_
                                                             : std::numeric_limits<std::uint64_t>::max());
}

void Outputs::caught_up() {
  recovering_ = false;
  has_caught_up_ = true;
  if (files_) files_->caught_up();
  if (webhook_) webhook_->caught_up();
  if (!publisher_ || sent_ == nullptr) return;
  publisher_->set_signals_only(false);
  // More were sent than the tape gives if its end is lost, and a feed may well deliver those ticks again.
  sent_->set(std::max(sent_->count(), signals_));
  publisher_->mark_repeats(sent_->count() - signals_);
  publisher_->mark_repeats_until(sent_->unsure_until());
}

void Outputs::keep_written_rows() {
  if (files_) files_->keep_written_rows();
}

void Outputs::let_readers_connect() {
  if (publisher_) publisher_->let_readers_connect();
}

void Outputs::stand_by() {
  publisher_->stand_by();
  if (webhook_) webhook_->set_sending(false);
}

void Outputs::lead(std::uint64_t position) {
  publisher_->lead(position);
  if (webhook_) webhook_->set_sending(true);
}

std::string Outputs::without_files(std::string_view saved) {
  PackedReader in(saved, "the checkpoint's state of the outputs");
  std::string out;
  put_number(out, in.number());
  const std::string_view files = in.text();
  put_text(out, "");
  return out.append(saved.substr(files.data() + files.size() - saved.data()));
}

void Outputs::announce(std::string_view state, std::string_view feed, std::string_view detail) {
  if (publisher_) publisher_->announce(state, feed, detail);
}

SinkState Outputs::save() {
  const SinkState files = files_ ? files_->save() : [this] { return saved_files_; };
  const SinkState publisher = publisher_ ? publisher_->save() : [this] { return saved_publisher_; };
  const SinkState webhook = webhook_ ? webhook_->save() : nullptr;
  return [signals = signals_, files, publisher, webhook] {
    std::string out;
    put_number(out, signals);
    put_text(out, files());
    put_text(out, publisher());
    put_text(out, webhook ? webhook() : std::string());
    return out;
  };
}

void Outputs::finish(bool complete) {
  std::exception_ptr failure;
  try {
    if (files_) files_->finish(complete);
    if (complete && has_caught_up_ && publisher_ && sent_ != nullptr) sent_->close();
    if (printer_) printer_->finish(complete);
    for (ReloadableSink* sink : others_.all()) sink->finish(complete);
    if (webhook_) webhook_->finish(complete);
  } catch (const Error& error) {
    failure = std::current_exception();
    if (complete) announce("error", "", error.what());
  }
  if (publisher_) publisher_->finish(complete && !failure);
  if (failure) std::rethrow_exception(failure);
}

void Outputs::count_signals(const Results& results) {
  const std::uint64_t before = signals_;
  signals_ += tapewarp::count_signals(*plan_, results);
  if (signals_ == before) return;
  if (recovering_) let_readers_connect();
  // An unreliable count must stay so until the recovery is through.
  if (!publisher_ || sent_ == nullptr || (recovering_ && !sent_->is_reliable())) return;
  if (!recovering_) sent_->allow(newest_signal_time(*plan_, results));
  if (signals_ > sent_->count()) sent_->set(signals_);
}

void Outputs::reopen_if_wanted() {
  if (reopen_wanted_ != nullptr && *reopen_wanted_ && reopen_wanted_->exchange(false)) files_->reopen();
}

}  // namespace tapewarp
