#include "runtime/pipeline/ingest_stage.hpp"

#include <algorithm>
#include <utility>

namespace tapewarp {
namespace {

// Slots start this small, so that a short input or a slow feed pins little memory.
constexpr std::size_t first_batch_ticks = std::size_t{1} << 15;

}  // namespace

IngestStage::Outcome IngestStage::run(EventSource& source, const std::atomic<bool>& stop, Ending ending,
                                      const GoesOn& goes_on) {
  expiry_.follow(source);
  for (std::size_t capacity = first_batch_ticks; goes_on();) {
    BatchInFlight* batch = compute_.take_free();
    if (ending != Ending::settle && bars_.is_drained()) forget(batch->expired = expiry_.take_expired());
    const std::size_t share = editor_.may_add() ? 2 : 1;
    const EventSpan room = batch->slot->prepare(std::max(std::min(capacity, compute_.batch_limit()), share));
    const auto [count, is_end] = bars_.read(expiry_, room.first(room.count / share), ending != Ending::pause);
    const bool complete = is_end && !stop;
    if (complete && ending == Ending::close) {
      editor_.reject_held();
      while (!clock_.close_all(batch->slot->batch, compute_.batch_ticks())) batch = send_and_take(batch);
    } else if (!admit_across_actions(batch, editor_.edit(room, count), goes_on)) {
      seal(batch, nullptr);
      compute_.queue(batch);
      return Outcome::stopped;
    }
    const bool is_full = count == room.count / share;
    if (is_full) capacity = compute_.ticks_to_read();
    seal(batch, bars_.is_drained() && expiry_.is_drained() ? std::exchange(requested_, nullptr) : nullptr);
    is_full ? compute_.queue(batch) : compute_.compute_here(batch);
    if (is_end) return complete ? Outcome::complete : Outcome::stopped;
    if (expiry_.wants_release()) return Outcome::wants_release;
  }
  return Outcome::stopped;
}

IngestState IngestStage::save(std::uint32_t symbols) const {
  IngestState state{clock_.save() + expiry_.save_clock(), actions_.save(), {}, bars_.save()};
  if (std::optional<SavedFrame> saved = editor_.save(symbols)) state.frames.push_back(std::move(*saved));
  if (std::optional<SavedFrame> saved = expiry_.save(symbols)) state.frames.push_back(std::move(*saved));
  return state;
}

void IngestStage::forget(std::span<const SymbolId> symbols) {
  bars_.forget(symbols);
  editor_.forget(symbols);
  actions_.forget(symbols);
  clock_.forget(symbols);
}

bool IngestStage::admit_across_actions(BatchInFlight*& batch, EventSpan events, const GoesOn& goes_on) {
  std::vector<ActionGate::Cut> cuts = actions_.pass(events);
  if (cuts.empty()) return admit(batch, events, goes_on);
  const EventBuffer waiting(events.count);
  const EventSpan all = waiting.span();
  all.copy(events);
  std::size_t first = 0;
  const auto take_until = [&](std::size_t end) {
    const EventSpan piece = batch->slot->prepare(all.count).first(end - first);
    piece.copy(all.subspan(first, piece.count));
    return piece;
  };
  for (ActionGate::Cut& cut : cuts) {
    // The bars that the first new price would close are in the old units. An action in its place closes them,
    // and goes no further than the clock.
    const EventSpan piece = take_until(cut.event + 1);
    Event closer = all.get(cut.event);
    closer.kind = EventKind::action;
    piece.set(piece.count - 1, closer);
    if (!admit(batch, piece, goes_on) || !goes_on()) return false;
    batch = send_and_take(batch);
    batch->slot->batch.adjustments = std::move(cut.adjustments);
    first = cut.event;
  }
  return admit(batch, take_until(all.count), goes_on);
}

bool IngestStage::admit(BatchInFlight*& batch, EventSpan events, const GoesOn& goes_on) {
  const auto admit_some = [&](EventSpan some, const std::function<void()>& errand = {}) {
    const BarClock::Admitted admitted =
        clock_.admit(some, batch->slot->batch, compute_.batch_limit(), errand);
    counts_.late += admitted.late;
    counts_.outside += admitted.outside;
    return admitted;
  };
  // Most batches pass the clock unchanged, so they cross the bus meanwhile.
  const BarClock::Admitted first = admit_some(events, [&] { batch->slot->send(events); });
  if (first.is_rewritten) batch->slot->send(batch->slot->batch.events);
  EventSpan rest = events.from(first.events);
  if (rest.count == 0) return true;
  const EventBuffer waiting(rest.count);
  waiting.span().copy(rest);
  for (rest = waiting.span(); rest.count > 0 && goes_on();) {
    batch = send_and_take(batch);
    rest = rest.from(admit_some(rest).events);
    EventSpan& taken = batch->slot->batch.events;
    const EventSpan room = batch->slot->prepare(events.count);
    room.copy(taken);
    taken = room.first(taken.count);
  }
  return rest.count == 0;
}

void IngestStage::seal(BatchInFlight* batch, std::function<void(Snapshot)> deliver) {
  batch->deliver = std::move(deliver);
  batch->slot->batch.symbols = symbols_.size();
  if (batch->deliver) batch->ingested = save(batch->slot->batch.symbols);
}

BatchInFlight* IngestStage::send_and_take(BatchInFlight* batch) {
  seal(batch, nullptr);
  compute_.queue(batch);
  return compute_.take_free();
}

}  // namespace tapewarp
