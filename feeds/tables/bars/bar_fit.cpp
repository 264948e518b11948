#include "feeds/tables/bars/bar_fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

class FittedBars final : public EventSource {
 public:
  FittedBars(std::unique_ptr<EventSource> source, std::shared_ptr<const Framing> framing,
             const SymbolTable& symbols, std::string name)
      : source_(std::move(source)), fit_(std::move(framing)), symbols_(symbols), name_(std::move(name)) {}

  std::size_t read(EventSpan out) override {
    const std::size_t count = source_->read(out);
    const Nanos* periods = out.column<&Event::period>();
    for (std::size_t i = 0; periods != nullptr && i < count; ++i) {
      if (out.kind(i) != EventKind::bar || periods[i] == 0) continue;
      fit_.check(periods[i], out.symbol()[i], symbols_, name_);
      out.time()[i] = fit_.last_moment(out.cell<&Event::start>(i), out.time()[i], periods[i]);
    }
    return count;
  }

  ClockRules clock_rules() const override { return source_->clock_rules(); }
  void let_go(IdleSymbols& idle) override { source_->let_go(idle); }

 private:
  std::unique_ptr<EventSource> source_;
  BarFit fit_;
  const SymbolTable& symbols_;
  std::string name_;
};

}  // namespace

BarFit::BarFit(std::shared_ptr<const Framing> framing) : framing_(std::move(framing)) {
  if (!framing_) return;
  if (framing_->session.is_set()) calendar_.emplace(framing_->session);
  for (const Framing::TimeFrame& frame : framing_->frames) shortest_ = std::min(shortest_, frame.length);
}

Nanos BarFit::last_moment(Nanos start, Nanos last, Nanos period) {
  if (!calendar_) return last;
  if (period < day) {
    if (calendar_->is_open(last)) return last;
    const OpenSpan& span = calendar_->span_at(start);
    return span.from <= start ? std::min(last, span.to - 1) : last;
  }
  if ((last + 1) % day != 0) return last;  // it has been fitted before
  if (std::exchange(known_period_, period) != period) known_moments_.clear();
  const auto [known, is_new] = known_moments_.try_emplace(last, last);
  // A session lies within two days of its date. A bar without a session stays where it is.
  for (Nanos time = last - period - 2 * day; is_new;) {
    time = calendar_->period_at(time, day).end;
    const Nanos date = calendar_->span_at(time - 1).date * day;
    if (date > last) break;
    if (date > last - period) known->second = std::min(time, max_time) - 1;
  }
  return known->second;
}

void BarFit::refuse(Nanos period, std::string_view symbol, const std::string& input) const {
  if (const std::string fault = framing_fault(framing_->frames, period, symbol); !fault.empty())
    throw Error(fmt::format("{}: its {}. If a table's bars are in fact shorter, give their --bar-length",
                            input, fault));
}

std::unique_ptr<EventSource> fit_bars(std::unique_ptr<EventSource> source,
                                      std::shared_ptr<const Framing> framing, const SymbolTable& symbols,
                                      std::string name) {
  return std::make_unique<FittedBars>(std::move(source), std::move(framing), symbols, std::move(name));
}

}  // namespace tapewarp
