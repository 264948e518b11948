#pragma once

#include <functional>
#include <utility>

#include "events/event_source.hpp"
#include "sinks/sink.hpp"

namespace tapewarp {

/// A sink that asks for no rows, and only hears of each batch and pause.
class Observer final : public Sink {
 public:
  explicit Observer(
      std::function<void(const Results&)> on_write, std::function<void()> on_idle = [] {})
      : on_write_(std::move(on_write)), on_idle_(std::move(on_idle)) {}

  std::shared_ptr<const Demand> demand() override { return demand_; }
  void write(const Results& results) override { on_write_(results); }
  void forget(std::span<const SymbolId> symbols) override { on_forget(symbols); }
  void idle() override { on_idle_(); }
  void finish(bool /*complete*/) override {}

  std::function<void(std::span<const SymbolId>)> on_forget = [](std::span<const SymbolId>) {};

 private:
  struct Nothing final : Demand {
    Interest interest(FrameId /*frame*/) const override { return Interest::none; }
    bool wants(FrameId /*frame*/, std::string_view /*symbol*/) const override { return false; }
  };

  std::function<void(const Results&)> on_write_;
  std::function<void()> on_idle_;
  std::shared_ptr<const Demand> demand_ = std::make_shared<Nothing>();
};

/// Shows each batch of `source` to `look` on its way.
class TappedSource final : public EventSource {
 public:
  TappedSource(EventSource& source, std::function<void(EventSpan)> look)
      : source_(source), look_(std::move(look)) {}

  std::size_t read(EventSpan out) override {
    const std::size_t count = source_.read(out);
    if (count > 0) look_(out.first(count));
    return count;
  }
  ClockRules clock_rules() const override { return source_.clock_rules(); }
  void let_go(IdleSymbols& idle) override { source_.let_go(idle); }

 private:
  EventSource& source_;
  std::function<void(EventSpan)> look_;
};

}  // namespace tapewarp
