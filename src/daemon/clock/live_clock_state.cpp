// What LiveClock keeps across a restart.

#include <algorithm>

#include "daemon/clock/live_clock.hpp"

namespace tapewarp {

void LiveClock::follow(EventSpan events) {
  marker_.follow(events);
  SourceId source = no_source;
  Nanos* last_of_source = nullptr;
  for (std::size_t i = 0; i < events.count; ++i) {
    const Nanos time = events.time()[i];
    if (events.kind(i) == EventKind::clock) clock_ = std::max(clock_, time);
    if ((kind_set(events.kind(i)) & mark_kinds) != 0) continue;
    if (events.kind(i) == EventKind::bar) note_bar(time, events.cell<&Event::period>(i));
    watermark_for(time, std::min(events.cell<&Event::watermark>(i), time));
    if (const SourceId own = events.cell<&Event::source>(i); own != source) {
      source = own;
      last_of_source = own != no_source ? &earlier_run_[own] : nullptr;
    }
    if (last_of_source != nullptr) *last_of_source = time;
  }
  if (latest_booked_ > min_time) log_.begin_at(latest_booked_ + 1);
}

void LiveClock::follow(const HeldEvents& held) {
  if (!held.keeps_earlier) {
    restored_.clear();
    restored_refuted_ = held.refuted;
  }
  restored_.insert(restored_.end(), held.added.begin(), held.added.end());
}

void LiveClock::offer_restored() {
  for (HeldEvent& event : std::exchange(restored_, {})) {
    held_has_shrunk_ = true;
    const bool was_refuted = restored_refuted_ > 0;
    restored_refuted_ -= was_refuted ? 1 : 0;
    if (lanes_.empty()) continue;
    const auto own = std::ranges::find(lanes_, event.source, &Lane::source);
    Lane& lane = own != lanes_.end() ? *own : lanes_.front();
    lane.restored_times.insert(event.time);
    was_refuted ? refute(lane, std::move(event)) : offer(lane, std::move(event));
  }
  restored_refuted_ = 0;
}

std::optional<HeldEvents> LiveClock::take_held() {
  if (!held_has_shrunk_ && unnoted_.added.empty()) return std::nullopt;
  HeldEvents held = std::exchange(unnoted_, {});
  if (std::exchange(held_has_shrunk_, false)) held = all_held();
  return held;
}

HeldEvents LiveClock::all_held() const {
  HeldEvents held{.keeps_earlier = false};
  for (const Lane& lane : lanes_) {
    for (const Lane::Refuted& refuted : lane.refuted) held.added.push_back(refuted.event);
  }
  held.refuted = held.added.size() + restored_refuted_;
  held.added.insert(held.added.end(), restored_.begin(), restored_.end());
  for (const Lane& lane : lanes_) {
    held.added.insert(held.added.end(), lane.quarantine.events().begin(), lane.quarantine.events().end());
    held.added.insert(held.added.end(), lane.backlog.begin(), lane.backlog.end());
  }
  return held;
}

void LiveClock::let_go(IdleSymbols& idle) {
  for (const HeldEvents& held : {all_held(), unnoted_}) {
    for (const HeldEvent& event : held.added) idle.keep(event.symbol);
  }
  log_.keep_symbols(idle);
  marker_.let_go(idle);
}

std::string LiveClock::save() const {
  std::string out;
  const Nanos clock = clock_ > min_time ? clock_ : never;
  put_array(out, &clock, 1);
  put_held_events(out, all_held(), symbols_);
  put_number(out, latest_booked_);

  std::map<SourceId, Nanos> last_times = earlier_run_;
  for (const Lane& lane : lanes_) {
    if (lane.is_heard() && lane.source != no_source) last_times[lane.source] = lane.time.confirmed().time;
  }
  put_number(out, last_times.size());
  for (const auto& [source, time] : last_times) {
    put_text(out, symbols_.source_name(source));
    put_number(out, time);
  }
  marker_.save(out);
  return out;
}

void LiveClock::restore(std::string_view saved) {
  PackedReader in(saved, "the checkpoint's clock");
  const auto checked = [&](Nanos time) {
    if (time < min_time - max_duration || time > max_time + max_duration) in.fail();
    return std::max(time, min_time);
  };
  Nanos clock = never;
  in.array(&clock, 1);
  if (clock != never) {
    clock_ = checked(clock);
    latest_booked_ = clock_ + rules_.grace;
  }
  follow(read_held_events(in, symbols_));
  // One that was migrated from version 1 ends here.
  if (!in.done()) {
    latest_booked_ = checked(static_cast<Nanos>(in.number()));
    for (std::size_t left = in.count(); left > 0; --left) {
      const SourceId source = symbols_.intern_source(in.text());
      earlier_run_[source] = checked(static_cast<Nanos>(in.number()));
    }
    marker_.restore(in, symbols_);
  }
  if (latest_booked_ > min_time) log_.begin_at(latest_booked_ + 1);
}

}  // namespace tapewarp
