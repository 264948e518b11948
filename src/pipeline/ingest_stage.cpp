#include "pipeline/ingest_stage.hpp"

#include <algorithm>
#include <utility>

namespace tapewarp {
namespace {

// Slots start this small, so that a short input or a slow feed pins little memory.
constexpr std::size_t first_batch_ticks = std::size_t{1} << 15;

}  // namespace

bool IngestStage::run(TickSource& source, const std::atomic<bool>& stop, Ending ending,
                      const GoesOn& goes_on) {
  for (std::size_t capacity = first_batch_ticks; goes_on();) {
    Parcel* parcel = compute_.take_free();
    const TickSpan room = parcel->slot->prepare(std::min(capacity, compute_.batch_limit()));
    const std::size_t count = source.read(room);
    const bool complete = count == 0 && !stop;
    if (complete && ending == Ending::close) {
      while (!clock_.close_all(parcel->slot->batch, compute_.batch_ticks())) parcel = send_and_take(parcel);
    } else if (!admit(parcel, room.first(count), goes_on)) {
      seal(parcel, nullptr);
      compute_.queue(parcel);
      return false;
    }
    const bool is_full = count == room.count;
    if (is_full) capacity = compute_.batch_ticks();
    seal(parcel, std::exchange(requested_, nullptr));
    is_full ? compute_.queue(parcel) : compute_.compute_here(parcel);
    if (count == 0) return complete;
  }
  return false;
}

bool IngestStage::admit(Parcel*& parcel, TickSpan ticks, const GoesOn& goes_on) {
  const auto admit_some = [&](TickSpan some) {
    const BarClock::Admitted admitted = clock_.admit(some, parcel->slot->batch, compute_.batch_limit());
    counts_.late += admitted.late;
    counts_.outside += admitted.outside;
    return admitted;
  };
  // Most batches pass the clock unchanged, so they cross the bus meanwhile.
  parcel->slot->send(ticks);
  const BarClock::Admitted first = admit_some(ticks);
  if (first.is_rewritten) parcel->slot->send(parcel->slot->batch.ticks);
  TickSpan rest = ticks.from(first.ticks);
  if (rest.count == 0) return true;
  const TickBuffer waiting(rest.count);
  waiting.span().copy(rest);
  for (rest = waiting.span(); rest.count > 0 && goes_on();) {
    parcel = send_and_take(parcel);
    rest = rest.from(admit_some(rest).ticks);
    TickSpan& taken = parcel->slot->batch.ticks;
    const TickSpan room = parcel->slot->prepare(ticks.count);
    room.copy(taken);
    taken = room.first(taken.count);
  }
  return rest.count == 0;
}

void IngestStage::seal(Parcel* parcel, std::function<void(Snapshot)> deliver) {
  parcel->deliver = std::move(deliver);
  if (parcel->deliver) parcel->clock = clock_.save();
  parcel->slot->batch.symbols = symbols_.size();
}

Parcel* IngestStage::send_and_take(Parcel* parcel) {
  seal(parcel, nullptr);
  compute_.queue(parcel);
  return compute_.take_free();
}

}  // namespace tapewarp
