#include "runtime/pushed_stream.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "replay/clock_rules.hpp"
#include "replay/read_buffer.hpp"
#include "runtime/saved_stream.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

constexpr std::size_t least_queue_rows = 4096;
/// A queue that one large batch made longer than this gives its memory back.
constexpr std::size_t most_kept_queue_rows = std::size_t{1} << 19;

PipelineOptions for_pushing(const ReadContext& context, PipelineOptions options) {
  options.warn = context.warn;
  options.is_pushed = true;
  return options;
}

class QueuedSource final : public EventSource {
 public:
  QueuedSource(EventSpan rows, const JumpGuard& guard, const PushedStream::OnRelease& on_release)
      : rows_(rows), guard_(guard), on_release_(on_release) {}

  std::size_t read(EventSpan out) override { return move_rows(rows_, out); }
  ClockRules clock_rules() const override { return ClockRules::stream(); }
  void let_go(IdleSymbols& idle) override {
    idle.keep(rows_);
    guard_.keep_held(idle);
    on_release_(idle);
  }

 private:
  EventSpan rows_;
  const JumpGuard& guard_;
  const PushedStream::OnRelease& on_release_;
};

}  // namespace

PushedStream::PushedStream(const Config& config, const RunOptions& options, ReadContext& context)
    : context_(context),
      grace_(with_choices(options.reading.options.chosen, config.clock).grace.value_or(default_grace)),
      max_jump_(
          with_choices(options.reading.options.chosen, config.clock).max_jump.value_or(default_max_jump)),
      runtime_(std::make_unique<Runtime>(formulas_of(config, grace_), false, symbols_,
                                         for_pushing(context, options.computing))),
      queue_(make_queue(least_queue_rows)) {
  [[maybe_unused]] static const int counts_forks = ::pthread_atfork(nullptr, nullptr, [] { ++forks; });
}

PushedStream::~PushedStream() {
  // Its threads are in the parent, so to wait for them would hang.
  if (is_inherited()) std::ignore = runtime_.release();
}

Runtime& PushedStream::runtime() {
  if (is_inherited()) refuse();
  return *runtime_;
}

void PushedStream::refuse() const {
  if (is_inherited()) {
    throw UsageError(
        "the engine was made before a fork, and its threads are in the parent. Make a new one in the child, "
        "and restore a saved state if need be");
  }
  if (phase_ == Phase::computing) throw UsageError("the engine cannot be used from one of its own callbacks");
  if (phase_ == Phase::failed) throw UsageError("the engine has failed earlier, and cannot go on");
  throw UsageError("the engine has finished, and takes nothing more");
}

EventBuffer PushedStream::make_queue(std::size_t rows) const {
  EventBuffer queue(rows);
  std::vector<ColumnKey> keys(plan().columns.size());
  std::ranges::transform(plan().columns, keys.begin(), column_key);
  queue.keep_only(std::move(keys));
  for (const std::string& name : plan().columns) queue.span().add_further(FurtherColumn::named(name));
  return queue;
}

void PushedStream::grow() {
  EventBuffer longer = make_queue(2 * queue_.span().count);
  longer.span().from(first_row).copy(queue_.span().subspan(first_row, queued()));
  queue_ = std::move(longer);
}

void PushedStream::push_all(EventSource& source) {
  const std::size_t before = end_;
  try {
    for (std::size_t count = 1; count > 0; end_ += count) {
      if (end_ == queue_.span().count) grow();
      count = source.read(queue_.span().from(end_));
    }
  } catch (...) {
    end_ = before;
    throw;
  }
}

void PushedStream::push_clock(Nanos time) {
  if (time < min_time || time >= max_time) throw UsageError("the time is outside the years 1920 to 2199");
  push(clock_event(std::max(time - grace_, min_time)));
}

EventSpan PushedStream::take_accepted(bool is_last) {
  const std::size_t spare = guard_.state().held ? first_row : 0;
  const EventSpan rows = queue_.span().first(std::exchange(end_, first_row)).from(first_row - spare);
  std::vector<Event> rejected;
  std::size_t count = guard_.sift(rows, spare, rejected);
  // An event that is still held has left its row free.
  if (is_last) count += guard_.release(rows.from(count));

  if (!rejected.empty() && context_.counts.rejected.fetch_add(rejected.size()) == 0) {
    context_.warn(fmt::format(
        "rejected an event at {}: it is more than max_jump ahead of the clock, and the next event is not",
        format_time(rejected.front().time)));
  }
  if (const auto warning = guard_.first_lag_warning(rows.first(count))) context_.warn(*warning);
  return rows.first(count);
}

void PushedStream::compute(Sink& sink, Phase next) {
  check_ready();
  if (queued() == 0 && next == Phase::ready) return;
  has_state_ = true;
  phase_ = Phase::computing;
  try {
    QueuedSource source(take_accepted(next == Phase::finished), guard_, on_release);
    if (next == Phase::finished) {
      runtime_->pipeline().run(source, {&sink}, context_.stop);
    } else {
      runtime_->pipeline().feed(source, {&sink}, context_.stop);
    }
    if (queue_.span().count > most_kept_queue_rows) queue_ = make_queue(least_queue_rows);
  } catch (...) {
    phase_ = Phase::failed;
    throw;
  }
  phase_ = next;
}

std::string PushedStream::save() {
  check_ready();
  const InputCounts& counts = context_.counts;
  std::string held;
  put_number(held, tape_version);
  put_held(held, guard_.state().held, symbols_);
  const std::string snapshot = runtime_->pipeline().snapshot().encode();
  return encode_saved_stream({.totals = runtime_->totals(),
                              .skipped = counts.skipped,
                              .malformed = counts.malformed,
                              .rejected = counts.rejected,
                              .guard_clock = guard_.state().clock,
                              .held = held,
                              .snapshot = snapshot});
}

std::vector<std::string> PushedStream::restore(std::string_view saved) {
  check_ready();
  if (has_state_ || queued() > 0)
    throw UsageError("only a new engine can restore a state, before it takes anything else");
  const SavedStream state = decode_saved_stream(saved);

  // What fails from here on may have been restored in part.
  phase_ = Phase::failed;
  has_state_ = true;
  std::vector<std::string> doubted = runtime_->restore(state.snapshot, state.totals);
  PackedReader held(state.held, "the saved state");
  const auto held_version = static_cast<std::uint32_t>(held.number());
  guard_ = JumpGuard(grace_, max_jump_, {state.guard_clock, read_held(held, symbols_, held_version)});
  context_.counts.skipped = state.skipped;
  context_.counts.malformed = state.malformed;
  context_.counts.rejected = state.rejected;
  phase_ = Phase::ready;

  if (!doubted.empty()) {
    context_.warn(
        fmt::format("the formulas have changed since the state was saved; new values are undefined while "
                    "they depend on earlier events, in: {}",
                    fmt::join(doubted, ", ")));
  }
  return doubted;
}

}  // namespace tapewarp
