#include "replay/pacer.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <optional>

#include "replay/read_buffer.hpp"

namespace tapewarp {
namespace {

/// How soon a stop is noticed.
constexpr double longest_sleep = 20 * millisecond;
constexpr std::size_t buffer_rows = std::size_t{1} << 16;

class PacedSource final : public EventSource {
 public:
  PacedSource(std::unique_ptr<EventSource> source, double speed, const ReadContext& context,
              std::unique_ptr<Stopwatch> stopwatch, Nanos from)
      : source_(std::move(source)),
        speed_(speed),
        context_(context),
        stopwatch_(std::move(stopwatch)),
        from_(from) {}

  std::size_t read(EventSpan out) override {
    if (ahead_.count == 0) ahead_ = buffer_.read(*source_);
    if (ahead_.count == 0) return 0;
    if (!origin_) {
      std::size_t early = 0;
      while (early < std::min(out.count, ahead_.count) && ahead_.time()[early] < from_) ++early;
      if (early != 0) return move_rows(ahead_, out.first(early));
      origin_ = {ahead_.time()[0], stopwatch_->now()};
    }

    const auto due = [&](std::size_t i) {
      return static_cast<double>(ahead_.time()[i] - origin_->event) / speed_;
    };
    while (!context_.stop) {
      const auto elapsed = static_cast<double>(stopwatch_->now() - origin_->wall);
      std::size_t count = 0;
      while (count < std::min(out.count, ahead_.count) && due(count) <= elapsed) ++count;
      if (count != 0) return move_rows(ahead_, out.first(count));
      stopwatch_->sleep(static_cast<Nanos>(std::ceil(std::min(due(0) - elapsed, longest_sleep))));
    }
    return 0;
  }

  ClockRules clock_rules() const override { return source_->clock_rules(); }
  void let_go(IdleSymbols& idle) override {
    idle.keep(ahead_);
    source_->let_go(idle);
  }

 private:
  struct Origin {
    Nanos event;
    Nanos wall;
  };

  std::unique_ptr<EventSource> source_;
  double speed_;
  const ReadContext& context_;
  std::unique_ptr<Stopwatch> stopwatch_;
  Nanos from_;
  ReadBuffer buffer_{buffer_rows};
  EventSpan ahead_;
  std::optional<Origin> origin_;
};

}  // namespace

Nanos Stopwatch::now() {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * second + time.tv_nsec;
}

void Stopwatch::sleep(Nanos duration) {
  const timespec time{duration / second, duration % second};
  ::nanosleep(&time, nullptr);
}

std::unique_ptr<EventSource> pace(std::unique_ptr<EventSource> source, double speed,
                                  const ReadContext& context, std::unique_ptr<Stopwatch> stopwatch,
                                  Nanos from) {
  return std::make_unique<PacedSource>(std::move(source), speed, context, std::move(stopwatch), from);
}

}  // namespace tapewarp
