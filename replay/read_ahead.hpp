#pragma once

#include <future>
#include <memory>

#include "events/event_source.hpp"

namespace tapewarp {

/// Begins the first read of a source at once, on a thread of its own. A table is taken in whole by that read,
/// so the caller can start a card meanwhile. No other thread may add symbols until `read` has returned.
class ReadAhead final : public EventSource {
 public:
  ReadAhead(std::unique_ptr<EventSource> source, ReadContext& context);
  /// Stops the run, if it is still reading.
  ~ReadAhead() override;

  /// Throws what the first read has thrown.
  std::size_t read(EventSpan out) override;
  ClockRules clock_rules() const override { return rules_; }
  void let_go(IdleSymbols& idle) override;

  // These two are for before the first `read`.
  /// Whether it is done within that time.
  bool wait(Nanos patience) const;
  /// For how long it has read so far.
  Nanos head_start() const;

 private:
  std::unique_ptr<EventSource> source_;
  ReadContext& context_;
  ClockRules rules_;
  Nanos began_;
  Nanos ended_ = never;
  EventBuffer buffer_;
  EventSpan rows_;  ///< those of the buffer that are still to be given
  bool is_empty_ = false;
  std::future<void> reading_;
};

}  // namespace tapewarp
