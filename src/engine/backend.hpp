#pragma once

#include <memory>
#include <string>

#include "engine/batch.hpp"
#include "engine/results.hpp"
#include "engine/saved_state.hpp"

namespace tapewarp {

struct Scores;

/// One place in the ring: a batch of events on the way in, and its results on the way out. It belongs to one
/// thread at a time, and must not outlive its back end.
class Slot {
 public:
  virtual ~Slot() = default;

  /// Room for `capacity` events, pinned if the back end is a card. What it held before is lost.
  virtual EventSpan prepare(std::size_t capacity) = 0;
  /// May start to copy the front of that room to the card, ahead of `Backend::run`. Events that change after
  /// this are to be sent again.
  virtual void send(const EventSpan& events) = 0;
  /// After `Backend::run`, returns once `results` may be read.
  virtual void await_results() = 0;

  Batch batch;
  Results results;
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;
  virtual bool computes_on_host() const = 0;
  /// The largest batch that pays, within the memory that this plan's columns may take.
  virtual std::size_t best_batch_ticks() const = 0;
  virtual std::unique_ptr<Slot> make_slot() = 0;
  /// Steps every frame over a slot, and starts its results for the host.
  virtual void run(Slot& slot, const std::shared_ptr<const Demand>& demand) = 0;

  /// Between batches: leaves these symbols with the state of new ones.
  virtual void forget(std::span<const SymbolId> symbols) = 0;

  /// The state of the first `symbols`, by FrameId and then that of the further columns.
  virtual std::vector<SavedFrame> save(std::uint32_t symbols) = 0;
  /// Before any batch. `ids` are the saved symbols, as they are numbered now. Returns the names of the frames
  /// whose formulas are not the saved ones.
  virtual std::vector<std::string> restore(const std::vector<SavedFrame>& saved,
                                           const std::vector<SymbolId>& ids) = 0;
  virtual void restart_row_counts() = 0;
  /// Null unless the frame has `scoring`.
  virtual std::shared_ptr<const Scores> scores(FrameId /*frame*/) { return nullptr; }
  /// Null if the frame has no matrix.
  virtual std::shared_ptr<const SavedCovariance> covariance(FrameId /*frame*/) { return nullptr; }
};

}  // namespace tapewarp
