#include "runtime/replayer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "core/readable.hpp"
#include "feeds/open_decoder.hpp"
#include "replay/filter.hpp"
#include "replay/read_ahead.hpp"
#include "runtime/expected_ticks.hpp"
#include "runtime/held_symbols.hpp"
#include "runtime/observer.hpp"
#include "runtime/pipeline/choose_backend.hpp"
#include "runtime/pipeline/listed_symbols.hpp"
#include "runtime/pipeline/saved_clock.hpp"
#include "runtime/record/seal.hpp"
#include "runtime/reload/records.hpp"
#include "runtime/rows_from.hpp"
#include "runtime/second_reading.hpp"

namespace tapewarp {

namespace {

std::set<std::string_view> absent_from(const SymbolTable& symbols, std::set<std::string_view> listed) {
  listed.erase(market_symbol);
  for (SymbolId id = 0; id < symbols.size() && !listed.empty(); ++id) listed.erase(symbols.name(id));
  return listed;
}

}  // namespace

Replayer::Replayer(const Config& config, RunOptions options, ReadContext& context, OpenReading open)
    : reading_(std::move(options.reading)),
      options_(std::move(options.computing)),
      context_(context),
      open_(std::move(open)) {
  options_.warn = context_.warn;
  reading_.files = with_tapes_of_folders(reading_.files, context_.warn);
  reading_.options.threads = options_.threads;
  reading_.options.sequence = &sequence_;
  for (const Frame& frame : config.plan.frames) {
    if (frame.events == EventGroup::quotes) reading_.options.read.book_quotes = true;
  }
  reading_.options.read.extra_columns = config.plan.columns;
  reading_.options.read.framing = framing_of(config.plan);
  if (reading_.warm) take_warm_start();
  segments_ = find_segments(reading_.files, config, context_.warn);
  if (!segments_.empty()) {
    first_part_ = segments_.front().parts.front();
    // With fewer symbols, the cross-sections and the clock are not those that the checkpoints hold.
    if (rows_from_ && reading_.options.symbols.empty()) begin_before(*rows_from_);
    return;
  }

  ClockRules& chosen = reading_.options.chosen;
  if (!chosen.grace) chosen.grace = config.clock.grace;
  if (!chosen.max_jump) chosen.max_jump = config.clock.max_jump;
  source_ = open_input(reading_, config.plan.expire_after != never);
  options_.has_only_quotes = [this] { return has_only_quotes(reading_, open_, context_.stop); };
  const ClockRules rules = source_->clock_rules();
  segments_.push_back({{}, formulas_of(config, rules.grace.value_or(default_grace), rules.late)});
}

void Replayer::check_held_symbols() const {
  // A run of the daemon replays as it ran.
  const ReplaySegment& first = segments_.front();
  if (first.files.empty()) look_for_held_symbols(first.formulas->plan, reading_, open_, context_.stop);
}

const Job& Replayer::job() {
  if (!source_) open(segments_[first_segment_]);
  const std::vector<ReplaySegment> ahead(segments_.begin() + static_cast<std::ptrdiff_t>(first_segment_),
                                         segments_.end());
  Job& job = options_.job;
  job.ticks = expected_ticks(reading_, ahead, context_.counts.work_total);
  if (!reading_.options.symbols.empty()) {
    job.symbols = static_cast<double>(reading_.options.symbols.size());
  } else if (!reading_.options.read.symbol.empty()) {
    job.symbols = 1;
  }
  return job;
}

const ReadAhead* Replayer::read_ahead() {
  const Plan& plan = segments_.front().formulas->plan;
  // A recording's state and the market's row add symbols of their own, and a pace begins at the first read.
  if (settle_backend(plan, options_) == BackendChoice::cpu || !segments_.front().files.empty() ||
      has_market_row(plan) || !options_.job.ticks || reading_.options.speed != 0)
    return nullptr;
  auto source = std::make_unique<ReadAhead>(std::move(source_), context_);
  const ReadAhead* ahead = source.get();
  source_ = std::move(source);

  PipelineOptions of_one_symbol = options_;
  of_one_symbol.job.symbols = 1;
  const bool count_matters = settle_backend(plan, of_one_symbol) == BackendChoice::cpu;
  if (count_matters && !options_.job.symbols && ahead->wait(30 * millisecond))
    options_.job.symbols = symbols_.size();
  return ahead;
}

void Replayer::take_warm_start() {
  const ReadOptions& read = reading_.options.read;
  if (read.format != "tape") check_read_options(read);
  const std::optional<Nanos> from = parse_bound("--from", std::exchange(reading_.from, ""), read);
  if (!from) throw UsageError("--warm needs --from");
  if (const std::optional<Nanos> to = parse_bound("--to", reading_.to, read); to && *from >= *to)
    throw UsageError(fmt::format("--from {} is not before --to {}", format_time(*from), format_time(*to)));
  rows_from_ = reading_.options.paced_from = *from;
}

void Replayer::begin_before(Nanos time) {
  const std::vector<ReplayStart> starts = find_starts(segments_);
  for (auto start = starts.rbegin(); start != starts.rend(); ++start) {
    if (start->label.taped.latest < time && begin_at(*start)) return;
  }
  if (first_part_ == 1) return;
  // A cold start would have more rows, but none that the daemon gave.
  const Nanos to = parse_bound("--to", reading_.to, reading_.options.read).value_or(never);
  for (const ReplayStart& start : starts) {
    if (start.label.taped.latest >= to || !begin_at(start)) continue;
    return context_.warn(
        fmt::format("the first tapes are gone, so the rows begin at the oldest checkpoint, at {}",
                    format_time(start.label.taped.latest)));
  }
}

bool Replayer::begin_at(const ReplayStart& start) {
  std::optional<Checkpoint> checkpoint = load_start(start);
  if (!checkpoint) return false;
  ReplaySegment& segment = segments_[start.segment];
  SymbolTable saved_symbols;
  std::vector<SymbolId> ids;
  SavedState state = decode_state(checkpoint->engine, saved_symbols, ids);
  // Other formulas see the whole past, where the daemon's may have lacked some.
  if (!segment.is_recorded && !Outline::decode(state.outline).doubted.empty()) return false;
  for (SymbolId id = 0; id < saved_symbols.size(); ++id) symbols_.intern(saved_symbols.name(id));
  checkpoint_ = std::move(state);
  first_segment_ = start.segment;
  TapeSpan& span = reading_.options.spans[segment.files[start.file]];
  span.start = start.label.position.offset;
  span.name_blocks = std::move(checkpoint->name_blocks);
  segment.files.erase(segment.files.begin(), segment.files.begin() + static_cast<std::ptrdiff_t>(start.file));
  segment.parts.erase(segment.parts.begin(), segment.parts.begin() + static_cast<std::ptrdiff_t>(start.file));
  return true;
}

void Replayer::end_at(const ReplayStart& end) {
  segments_.resize(end.segment + 1);
  ReplaySegment& last = segments_.back();
  last.parts.erase(std::ranges::upper_bound(last.parts, end.label.position.part), last.parts.end());
  last.files.resize(last.parts.size());
  reading_.options.spans[last.files.back()].end = end.label.position.offset;
}

Runtime& Replayer::start(ExtendPlan extend) {
  const ReplaySegment& first = segments_.front();
  // As the tapes of a standby that joined late.
  const bool begins_with_state =
      first.is_recorded && first.onset == Onset::replace && reading_.from.empty() && reading_.to.empty();
  if (first_part_ > 1 && !checkpoint_ && !begins_with_state) {
    context_.warn(
        fmt::format("the tapes begin at part {} of their run, so indicators start cold, and rows differ from "
                    "the live ones",
                    first_part_));
  }
  job();
  const ReadAhead* ahead = read_ahead();
  runtime_.emplace(first.formulas, first.warm_up, symbols_, options_, std::move(extend));
  if (!checkpoint_ && first.onset != Onset::reload) cross_into(first);
  if (ahead != nullptr) head_start_ = ahead->head_start();
  return *runtime_;
}

void Replayer::jump_to_checkpoint(const std::vector<ReloadableSink*>& outputs) {
  if (!checkpoint_) return;
  // The outputs hear of each reload on the way, so that they name their files as in a whole replay.
  for (std::size_t i = 1; i <= first_segment_; ++i) {
    if (segments_[i].formulas->same_plan(*segments_[i - 1].formulas)) continue;
    for (ReloadableSink* output : outputs) output->set_plan(segments_[i].formulas->plan);
  }
  const ReplaySegment& segment = segments_[first_segment_];
  if (!segment.warm_up) runtime_->end_warm_up();
  runtime_->take_over(segment.formulas, *checkpoint_);
  checkpoint_.reset();
}

void Replayer::walk(const std::vector<ReloadableSink*>& outputs,
                    const std::function<bool(std::size_t, EventSource&)>& feed) {
  jump_to_checkpoint(outputs);
  for (std::size_t i = first_segment_; i < segments_.size() && !context_.stop; ++i) {
    if (i > first_segment_) enter(segments_[i], outputs);
    if (!feed(i, *source_)) return;
  }
}

bool Replayer::run(const std::vector<ReloadableSink*>& all_outputs, std::atomic<std::uint64_t>& ticks) {
  std::vector<ReloadableSink*> outputs = all_outputs;
  std::deque<RowsFrom> gates;
  if (rows_from_) {
    for (ReloadableSink*& output : outputs)
      output = &gates.emplace_back(*output, runtime_->plan(), *rows_from_);
  }
  const auto count = [&] { ticks = runtime_->totals().ticks; };
  // The totals take in a batch only after its sinks, so pauses count too.
  Observer counter([&](const Results&) { count(); }, count);
  std::vector<Sink*> sinks{&counter};
  sinks.insert(sinks.end(), outputs.begin(), outputs.end());
  try {
    walk(outputs, [&](std::size_t i, EventSource& /*source*/) {
      Pipeline& pipeline = runtime_->pipeline();
      const bool is_early = rows_from_ && !has_reached_rows_ && !segments_[i].warm_up;
      if (is_early) source_ = pause_at(std::move(source_), *rows_from_, has_reached_rows_);
      if (is_early || segments_[i].warm_up) pipeline.feed(*source_, {&counter}, context_.stop);
      if (i + 1 < segments_.size() && !segments_[i].warm_up) pipeline.feed(*source_, sinks, context_.stop);
      return true;
    });
  } catch (...) {
    for (auto output = outputs.rbegin(); output != outputs.rend(); ++output) (*output)->finish(false);
    throw;
  }
  runtime_->end_warm_up();
  const bool complete = runtime_->pipeline().run(*source_, sinks, context_.stop);
  count();
  if (!gates.empty()) signals_from_ = gates.front().signals();
  context_.counts.rejected += runtime_->pipeline().counts().outliers;
  context_.counts.replaced += runtime_->totals().replaced;
  return complete;
}

Runtime::Totals Replayer::totals() const {
  Runtime::Totals totals = runtime_->totals();
  if (rows_from_) totals.signals = signals_from_;
  return totals;
}

void Replayer::warn_of_absences(bool complete) const {
  if (complete && sequence_.filter) sequence_.filter->report(context_);
  if (complete && rows_from_ && !has_reached_rows_) {
    context_.warn(
        fmt::format("the input has no tick at {} or later. A time with no zone is in --timezone, else the "
                    "session's, else UTC",
                    format_time(*rows_from_)));
  }
  const Plan& plan = runtime_->plan();
  const auto report = [&](std::string_view what, std::set<std::string_view> listed) {
    const std::set<std::string_view> absent = absent_from(symbols_, std::move(listed));
    if (absent.empty()) return;
    context_.warn(fmt::format("{} names {} with no tick, such as '{}'", what,
                              counted(absent.size(), "symbol"), *absent.begin()));
  };
  if (complete && reading_.options.symbols.empty() && symbols_.releases() == 0) {
    for (const Listing& listing : listings_of(plan))
      report(listing.what, {listing.symbols.begin(), listing.symbols.end()});
  }
  std::set<std::string_view> named(plan.named_symbols.begin(), plan.named_symbols.end());
  for (const Frame& frame : plan.frames) {
    named.insert(frame.symbols.begin(), frame.symbols.end());
    for (const Portfolio& portfolio : frame.risk.portfolios)
      named.insert(portfolio.symbols.begin(), portfolio.symbols.end());
  }
  report("the configuration", std::move(named));
}

std::uint64_t Replayer::symbol_count() const {
  return symbols_.ever_named() - (has_market_row(runtime_->plan()) ? 1 : 0);
}

std::unique_ptr<EventSource> Replayer::open_input(const Reading& reading, bool symbols_expire) {
  if (!symbols_expire) return open_(reading, symbols_, context_);
  if (!renumbering_)
    renumbering_ =
        std::make_shared<EventFilter>(std::nullopt, std::nullopt, std::vector<std::string>(), symbols_);
  return filter_ticks(open_(reading, renumbering_->input_symbols(), context_), renumbering_, context_);
}

void Replayer::open(const ReplaySegment& segment) {
  Reading reading = reading_;
  reading.files = segment.files;
  if (segment.warm_up) reading.options.speed = 0;
  source_ = open_input(reading, std::ranges::any_of(segments_, [](const ReplaySegment& any) {
                         return any.formulas->plan.expire_after != never;
                       }));
  // The user has now been warned that a tape overrides them.
  reading_.options.chosen = {};
}

bool Replayer::cross_into(const ReplaySegment& segment) {
  if (const std::optional<SavedState> saved = recorded_state(segment)) {
    runtime_->enter(segment.formulas, segment.onset, *saved);
  } else if (segment.onset == Onset::afresh) {
    runtime_->start_afresh(segment.formulas);
  } else if (segment.formulas == runtime_->formulas() || !runtime_->differs(*segment.formulas)) {
    return false;
  } else if (segment.onset == Onset::goes_on) {
    runtime_->reload_by_frame(segment.formulas);
  } else {
    runtime_->reload(segment.formulas);
  }
  return true;
}

std::optional<SavedState> Replayer::recorded_state(const ReplaySegment& segment) {
  if (!segment.is_recorded || segment.onset == Onset::goes_on) return std::nullopt;
  const std::optional<std::string> encoded = read_part_state(segment.files.front());
  if (!encoded) return std::nullopt;
  if (!reading_.from.empty() || !reading_.to.empty()) {
    // The state of a time outside the selection would give rows of that time.
    SymbolTable unused;
    if (SavedClock(decode_into(*encoded, unused).clock).time !=
        SavedClock(runtime_->pipeline().snapshot().state->clock).time)
      return std::nullopt;
  }
  return decode_into(*encoded, symbols_, reading_.options.symbols);
}

void Replayer::enter(const ReplaySegment& segment, const std::vector<ReloadableSink*>& outputs) {
  if (cross_into(segment)) {
    for (ReloadableSink* output : outputs) output->set_plan(runtime_->plan());
  }
  if (!segment.warm_up) runtime_->end_warm_up();
  open(segment);
}

}  // namespace tapewarp
