#include "replay/jump_guard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "replay/read_buffer.hpp"

namespace tapewarp {

std::size_t JumpGuard::pass(EventSpan events) {
  if (state_.held || !state_.clock) return 0;
  const Nanos* const times = events.time();
  const EventKind* const kinds = events.column<&Event::kind>();
  Nanos clock = *state_.clock;
  std::size_t count = 0;
  for (; count < events.count; ++count) {
    if (times[count] - clock > max_jump_ || (kinds != nullptr && (kind_set(kinds[count]) & mark_kinds) != 0))
      break;
    clock = std::max(clock, times[count] - grace_);
  }
  state_.clock = clock;
  return count;
}

std::size_t JumpGuard::sift(EventSpan buffer, std::size_t first, std::vector<Event>& rejected) {
  std::size_t kept = 0;
  const auto is_accepted = [&](const Event& event, bool has_further) {
    if (is_about_coverage(event.kind)) return true;
    if (event.kind == EventKind::clock) {
      move_clock(event.time);
      return true;
    }
    // The clock of a quiet feed may have caught up with the event that waits. That one has left its row free,
    // so what is accepted never overtakes what is offered.
    if (state_.held && (is_jump(event.time) || !is_jump(state_.held->time)))
      kept += release(buffer.from(kept));
    if (const auto refuted = std::exchange(state_.held, std::nullopt)) rejected.push_back(*refuted);
    if (is_jump(event.time) && !has_further && (kind_set(event.kind) & action_kinds) == 0 &&
        !has_only_further(event.kind)) {
      state_.held = event;
      return false;
    }
    move_clock(event.time - grace_);
    return true;
  };
  for (std::size_t next = first; next < buffer.count;) {
    std::size_t accepted = pass(buffer.from(next));
    if (accepted == 0 && is_accepted(buffer.get(next), buffer.has_further(next))) accepted = 1;
    if (kept != next) buffer.from(kept).copy(buffer.subspan(next, accepted));
    kept += accepted;
    next += std::max<std::size_t>(accepted, 1);
  }
  return kept;
}

std::size_t JumpGuard::release(EventSpan to) {
  const std::optional<HeldEvent> held = std::exchange(state_.held, std::nullopt);
  if (!held) return 0;
  move_clock(held->time - grace_);
  held->write(to, 0);
  return 1;
}

std::optional<std::string> JumpGuard::lag_warning(EventSpan ticks) const {
  if (ticks.count == 0 || !state_.clock) return std::nullopt;
  const Nanos time = ticks.time()[ticks.count - 1];
  if ((kind_set(ticks.kind(ticks.count - 1)) & mark_kinds) != 0 || *state_.clock - time <= max_jump_)
    return std::nullopt;
  return fmt::format(
      "an event at {} is more than max_jump ({}) behind the clock, which is at {} and never goes back. An "
      "event whose bar has closed is late, and enters no bar",
      format_time(time), format_duration(max_jump_), format_time(*state_.clock));
}

std::optional<std::string> JumpGuard::first_lag_warning(EventSpan ticks) {
  if (warned_of_lag_) return std::nullopt;
  std::optional<std::string> warning = lag_warning(ticks);
  warned_of_lag_ = warning.has_value();
  return warning;
}

namespace {

class GuardedSource final : public EventSource {
 public:
  GuardedSource(std::unique_ptr<EventSource> source, Nanos grace, Nanos max_jump, std::string name,
                ReadContext& context, bool has_unasked_columns)
      : source_(std::move(source)),
        guard_(grace, max_jump),
        max_jump_(max_jump),
        name_(std::move(name)),
        context_(context),
        has_unasked_columns_(has_unasked_columns) {}

  std::size_t read(EventSpan out) override {
    while (accepted_.count == 0 && !ended_) {
      // Only our own buffer shows every further number, and has room for an event that waits.
      const bool direct = !has_unasked_columns_ && !guard_.state().held && unguarded_.count == 0;
      if (unguarded_.count == 0) unguarded_ = direct ? out.first(source_->read(out)) : buffer_.read(*source_);
      if (unguarded_.count == 0) {
        end();
      } else if (const EventSpan kept = sift(); direct && kept.count != 0) {
        return kept.count;
      } else {
        accepted_ = kept;
      }
    }
    return move_rows(accepted_, out);
  }

  ClockRules clock_rules() const override { return source_->clock_rules(); }
  void let_go(IdleSymbols& idle) override {
    idle.keep(unguarded_);
    idle.keep(accepted_);
    guard_.keep_held(idle);
    source_->let_go(idle);
  }

 private:
  EventSpan sift() {
    const bool holding = guard_.state().held.has_value();
    if (holding) move_rows(unguarded_, pair_.span().from(1));
    const EventSpan rows = holding ? pair_.span() : std::exchange(unguarded_, {});
    const EventSpan kept = rows.first(guard_.sift(rows, holding ? 1 : 0, rejected_));
    for (const Event& event : rejected_) report(event);
    rejected_.clear();
    if (const auto warning = guard_.first_lag_warning(kept))
      context_.warn(fmt::format("{}: {}", name_, *warning));
    return kept;
  }

  void end() {
    ended_ = true;
    if (!context_.stop) accepted_ = pair_.span().first(guard_.release(pair_.span()));
  }

  void report(const Event& rejected) {
    ++context_.counts.rejected;
    if (std::exchange(warned_, true)) return;
    context_.warn(
        fmt::format("{}: rejected an event at {}: it is more than max_jump ({}) ahead of the clock, "
                    "and the next event is not",
                    name_, format_time(rejected.time), format_duration(max_jump_)));
  }

  std::unique_ptr<EventSource> source_;
  JumpGuard guard_;
  Nanos max_jump_;
  std::string name_;
  ReadContext& context_;
  bool has_unasked_columns_;
  ReadBuffer buffer_{std::size_t{1} << 16};
  EventBuffer pair_{2};
  EventSpan unguarded_;  // in `buffer_`
  EventSpan accepted_;
  std::vector<Event> rejected_;
  bool ended_ = false;
  bool warned_ = false;
};

}  // namespace

std::unique_ptr<EventSource> guard_jumps(std::unique_ptr<EventSource> source, Nanos grace, Nanos max_jump,
                                         std::string name, ReadContext& context, bool has_unasked_columns) {
  return std::make_unique<GuardedSource>(std::move(source), grace, max_jump, std::move(name), context,
                                         has_unasked_columns);
}

}  // namespace tapewarp
