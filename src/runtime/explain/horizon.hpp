#pragma once

#include <algorithm>

#include "events/event_source.hpp"

namespace tapewarp {

/// Ends the input once the clock has passed a time, so that every bar up to then has closed. It lets a few
/// more events through, among which may be late ones, or the trade that confirms an outlier.
class Horizon final : public EventSource {
 public:
  explicit Horizon(Nanos time) : time_(time) {}

  /// Reads on in `source`, which outlives the reading.
  void follow(EventSource& source, Nanos grace, Nanos max_wait) {
    source_ = &source;
    grace_ = grace;
    max_wait_ = max_wait;
  }
  bool is_reached() const { return is_reached_; }

  std::size_t read(EventSpan out) override {
    if (is_reached_) return 0;
    // So that little is decoded in vain.
    const EventSpan events = out.first(source_->read(out.first(std::min(out.count, most_beyond))));
    const Nanos* const times = events.time();
    for (std::size_t i = 0; i < events.count; ++i) {
      if (beyond_ == 0 && times[i] <= time_) continue;
      const EventKind kind = events.kind(i);
      if (kind == EventKind::coverage || kind == EventKind::kept) continue;
      const Nanos clock =
          kind == EventKind::clock
              ? times[i]
              : std::clamp(events.cell<&Event::watermark>(i), times[i] - max_wait_, times[i]) - grace_;
      if (beyond_ == 0 && clock <= time_) continue;
      is_reached_ = ++beyond_ >= most_beyond || (beyond_ >= least_beyond && clock - minute > time_);
      if (is_reached_) return i + 1;
    }
    return events.count;
  }
  ClockRules clock_rules() const override { return source_->clock_rules(); }
  void let_go(IdleSymbols& idle) override { source_->let_go(idle); }

 private:
  static constexpr std::size_t least_beyond = 1 << 10;
  static constexpr std::size_t most_beyond = 1 << 19;

  Nanos time_;
  EventSource* source_ = nullptr;
  Nanos grace_ = 0;
  Nanos max_wait_ = 0;
  std::size_t beyond_ = 0;
  bool is_reached_ = false;
};

}  // namespace tapewarp
