#include "runtime/explain/step_search.hpp"

#include "engine/schedule/state_layout.hpp"
#include "events/calendar.hpp"
#include "runtime/explain/horizon.hpp"
#include "runtime/reload/records.hpp"

namespace tapewarp {

std::vector<StepSearch::Found> StepSearch::find() {
  found_.assign(inquiry_.views.size(), {});
  Stretch stretch = input_.starts.size();
  while (stretch > 0 && input_.starts[stretch - 1].label.taped.latest >= time_) --stretch;
  // A cold start would give numbers that the daemon never had.
  if (stretch == 0 && !input_.starts.empty() && input_.lacks_first_tapes()) return found_;
  replayed_[stretch] = replay(stretch, false);
  follow(0, replayed_[stretch].steps[0], stretch);
  return found_;
}

void StepSearch::follow(std::size_t view, std::shared_ptr<const CaughtStep> step, Stretch stretch) {
  if (context_.stop) return;
  if (!step) {
    if (view != 0 && replayed_.at(stretch).was_absent[view]) return;
    const std::uint64_t count = stretch > 0 ? steps_before(stretch, view) : 0;
    if (count == 0) {
      found_[view].is_certain = true;
      return;
    }
    // The step is in a stretch from `low` up to before `high`, and most often in the last.
    Stretch low = 0;
    // Where symbols expire, the counts begin again, and an equal one proves nothing.
    const bool may_expire = std::ranges::any_of(input_.segments, [](const ReplaySegment& segment) {
      return segment.formulas->plan.expire_after != never;
    });
    for (Stretch high = stretch, middle = high - 1; !may_expire && high - low > 1; middle = (low + high) / 2)
      (steps_before(middle, view) == count ? high : low) = middle;
    if (!may_expire) stretch = low + 1;
    while (!step && stretch > low && !context_.stop) {
      if (--stretch == 0 && input_.lacks_first_tapes()) return;
      if (!replayed_.contains(stretch)) replayed_[stretch] = replay(stretch, true);
      step = replayed_[stretch].steps[view];
    }
    if (!step) return;
  }
  if (step->has_expired) {
    found_[view].is_certain = true;
    return;
  }
  found_[view] = {step, true};
  for (std::size_t i = 0; i < step->next.size(); ++i)
    follow(inquiry_.views[view].next[i], step->next[i], stretch);
}

StepSearch::Replayed StepSearch::replay(Stretch stretch, bool to_its_end) {
  const std::vector<ReplaySegment>& segments = input_.segments;
  Replayer replayer(input_.config, input_.options, context_, input_.open);
  if (!segments.empty()) {
    replayer.segments() = segments;
    replayer.expect_growing_tape();
  }
  if (stretch > 0 && !replayer.begin_at(input_.starts[stretch - 1])) throw UnusableStart{stretch - 1};
  if (to_its_end) replayer.end_at(input_.starts[stretch]);

  // Before a fresh start the clock had gone wrong, so it does not tell when to stop.
  std::size_t trusted = stretch < input_.starts.size() ? input_.starts[stretch].segment + 1 : segments.size();
  while (trusted > 0 && segments[--trusted].onset != Onset::afresh) {
  }

  StepCatcher catcher(inquiry_, replayer.symbols(), time_, replayer.segments());
  Runtime& runtime = replayer.start([&](const auto& formulas) { return catcher.extend(formulas); });
  Horizon horizon(to_its_end ? never : closing_time());
  replayer.walk({}, [&](std::size_t segment, EventSource& events) {
    const FormulaText& rules = runtime.formulas()->text;
    catcher.enter(runtime.warming_up());
    horizon.follow(events, rules.grace, rules.late.max_wait);
    EventSource& source = segment >= trusted ? horizon : events;
    // The end of a file closes its bars. The daemon has left them open.
    if (segments.empty()) {
      runtime.pipeline().run(source, {&catcher}, context_.stop);
    } else {
      runtime.pipeline().feed(source, {&catcher}, context_.stop);
    }
    return !horizon.is_reached();
  });
  return {std::move(catcher.steps), std::move(catcher.was_absent)};
}

Nanos StepSearch::closing_time() const {
  const Session& session = inquiry_.formulas->plan.session;
  if (time_ == never || !session.is_set()) return time_;
  // A session's last bars wait for its closing print.
  const Nanos close = Calendar(session).span_at(std::max(time_ - session.closing_wait, min_time)).to;
  return close <= time_ ? close + session.closing_wait : time_;
}

std::uint64_t StepSearch::steps_before(Stretch stretch, std::size_t view) {
  std::vector<std::uint64_t>& counts = counts_[stretch];
  if (!counts.empty()) return counts[view];
  const std::optional<Checkpoint> checkpoint = load_start(input_.starts[stretch - 1]);
  if (!checkpoint) throw UnusableStart{stretch - 1};
  SymbolTable symbols;
  std::vector<SymbolId> ids;
  const SavedState state = decode_state(checkpoint->engine, symbols, ids);
  std::map<const SavedFrame*, FrameRecords> records;
  for (const Inquiry::View& each : inquiry_.views) {
    const SavedFrame* frame = find_frame(state, each.frame, each.frame_key);
    const FrameRecords& own = records.try_emplace(frame, frame).first->second;
    SymbolId symbol = 0;
    while (symbol < symbols.size() && symbols.name(symbol) != each.symbol) ++symbol;
    const Record record =
        frame != nullptr ? own.get(symbol, role_key(frame->cadence_key, Role::steps)) : Record();
    counts.push_back(record.size() > 1 ? record[1] : 0);
  }
  return counts[view];
}

}  // namespace tapewarp
