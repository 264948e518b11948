#pragma once

#include <memory>

#include "engine/results.hpp"

namespace tapewarp {

/// Where results go. The pipeline calls a sink from one thread at a time; an exception fails the run.
class Sink {
 public:
  virtual ~Sink() = default;

  /// Asked after each `write` and `idle`, and applies to later batches. The same pointer means no change.
  virtual std::shared_ptr<const Demand> demand() = 0;
  /// `results` may hold rows that this sink did not ask for. They are valid until it returns.
  virtual void write(const Results& results) = 0;
  /// These symbols have expired since the last `write`, so what it remembers of them no longer holds.
  virtual void forget(std::span<const SymbolId> /*symbols*/) {}
  /// Called when no results wait, and about every 20 ms while none come: the time to flush and to listen.
  virtual void idle() {}
  /// The last call, also after a failure. `complete` is false if the run failed or was stopped.
  virtual void finish(bool complete) = 0;
};

}  // namespace tapewarp
