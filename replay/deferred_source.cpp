#include "replay/deferred_source.hpp"

#include <utility>

#include "replay/read_buffer.hpp"

namespace tapewarp {
namespace {

class DeferredSource final : public EventSource {
 public:
  DeferredSource(ClockRules rules, std::function<std::unique_ptr<EventSource>()> open,
                 std::shared_ptr<Seats> seats)
      : rules_(rules), open_(std::move(open)), seats_(std::move(seats)) {}

  std::size_t read(EventSpan out) override {
    if (open_) start();
    const std::size_t count = source_ ? source_->read(out) : 0;
    if (count != 0) return count;
    source_.reset();
    if (std::exchange(is_seated_, false)) ++seats_->free;
    return 0;
  }

  ClockRules clock_rules() const override { return rules_; }
  void let_go(IdleSymbols& idle) override {
    if (source_) source_->let_go(idle);
  }

 private:
  void start() {
    source_ = open_();
    open_ = nullptr;
    if (!seats_) return;
    is_seated_ = seats_->free > 0;
    if (is_seated_) {
      --seats_->free;
    } else {
      source_ = spill(*source_, seats_->overflow ? *seats_->overflow : seats_->overflow.emplace());
    }
  }

  std::unique_ptr<EventSource> spill(EventSource& source, SpillFile& file) const {
    ReadBuffer buffer(std::size_t{1} << 14);
    const std::size_t first = file.blocks();
    while (!seats_->context.stop) {
      const EventSpan events = buffer.read(source);
      if (events.count == 0) break;
      file.append(events);
    }
    return file.read({first, file.blocks()});
  }

  ClockRules rules_;
  std::function<std::unique_ptr<EventSource>()> open_;
  std::shared_ptr<Seats> seats_;
  bool is_seated_ = false;
  std::unique_ptr<EventSource> source_;
};

}  // namespace

std::unique_ptr<EventSource> defer(ClockRules rules, std::function<std::unique_ptr<EventSource>()> open,
                                   std::shared_ptr<Seats> seats) {
  return std::make_unique<DeferredSource>(rules, std::move(open), std::move(seats));
}

}  // namespace tapewarp
