#include "pipeline/pipeline.hpp"

#include <algorithm>
#include <mutex>
#include <thread>

#include "pipeline/bar_clock.hpp"
#include "pipeline/cap_warnings.hpp"
#include "pipeline/choose_backend.hpp"
#include "pipeline/handover.hpp"
#include "pipeline/joint_demand.hpp"
#include "pipeline/part_warnings.hpp"
#include "pipeline/risk_warnings.hpp"
#include "pipeline/signal_count.hpp"
#include "pipeline/snapshot.hpp"

namespace tapewarp {
namespace {

// One slot each to fill, to copy, to compute and to publish.
constexpr std::size_t slot_count = 4;
// Slots start this small, so that a short input or a slow feed pins little memory.
constexpr std::size_t first_batch_ticks = std::size_t{1} << 15;
constexpr std::size_t max_result_bytes = std::size_t{48} << 20;
constexpr std::size_t small_batch_ticks = std::size_t{1} << 18;
constexpr Nanos idle_interval = 20 * millisecond;

/// What the end of a source means: the end of the run, or a pause.
enum class Ending : std::uint8_t { close, pause };

}  // namespace

bool has_market_row(const Plan& plan) {
  return std::ranges::any_of(plan.frames, &Frame::has_market_row);
}

/// Slots go round from `ingest` to `compute` to `publish` and back, and a null one ends each stage. After a
/// failure the stages still pass slots on, untouched, so that no thread waits for ever.
class Pipeline::Stages {
 public:
  Stages(const Plan& plan, SymbolTable& symbols, const PipelineOptions& options)
      : plan_(plan),
        symbols_(symbols),
        options_(options),
        clock_(plan, symbols, options.grace, options.threads > 0 ? options.threads : available_cores()),
        cap_warnings_(plan, symbols),
        part_warnings_(plan),
        risk_warnings_(plan, [this](FrameId frame) { return covariance_if_healthy(frame); }) {
    start_backend();
  }

  Backend& backend() const { return *backend_; }
  const PipelineCounts& counts() const { return counts_; }

  /// Returns whether it reached the end of the input.
  bool run(TickSource& source, const std::vector<Sink*>& sinks, std::atomic<bool>& stop, Ending ending) {
    stop_ = &stop;
    sinks_ = sinks;
    bool complete = false;
    if (attempt([&] { renew_demand(); })) {
      const std::jthread computer([&] { compute_queued(); });
      const std::jthread ingester([&] {
        attempt([&] { complete = ingest(source, ending); });
        filled_.put(nullptr);
      });
      publish(ending);
    }
    if (ending == Ending::close) {
      if (complete && !failure_) part_warnings_.finish(options_.warn);
      if (complete && !failure_) attempt([&] { risk_warnings_.finish(options_.warn); });
      for (Sink* sink : sinks_) attempt([&] { sink->finish(complete && !failure_); });
    }
    if (failure_) std::rethrow_exception(failure_);
    return complete;
  }

  void request_snapshot(std::function<void(Snapshot)> deliver) { requested_ = std::move(deliver); }

  Snapshot snapshot() {
    const std::scoped_lock lock(backend_mutex_);
    return take_snapshot(clock_.save(), symbols_.size());
  }

  std::shared_ptr<const SavedCovariance> covariance(FrameId frame) {
    const std::scoped_lock lock(backend_mutex_);
    return backend_->covariance(frame);
  }

  std::vector<std::string> restore(std::string_view encoded, SymbolTable& symbols) {
    const std::scoped_lock lock(backend_mutex_);
    std::vector<SymbolId> ids;
    const SavedState state = decode_state(encoded, symbols, ids);
    if (state.grace > options_.grace) {
      // The bars that a longer grace left open need their room.
      options_.grace = state.grace;
      start_backend();
    }
    clock_.restore(state.clock, state.frames);
    return backend_->restore(state.frames, ids);
  }

  void restart_row_counts() {
    const std::scoped_lock lock(backend_mutex_);
    backend_->restart_row_counts();
  }

 private:
  /// A slot, and the snapshot to take once it is computed.
  struct Place {
    std::unique_ptr<Slot> slot;
    bool computed = false;
    std::function<void(Snapshot)> deliver;
    std::string clock;
    Snapshot snapshot;
  };

  void start_backend() {
    while (free_.take_within(0)) {
    }
    for (Place& place : places_) place.slot.reset();
    backend_.reset();
    backend_ = choose_backend(plan_, symbols_, options_);
    batch_ticks_ = options_.batch_ticks > 0 ? options_.batch_ticks : backend_->best_batch_ticks();
    for (Place& place : places_) {
      place.slot = backend_->make_slot();
      free_.put(&place);
    }
  }

  /// A later batch may have failed halfway.
  std::shared_ptr<const SavedCovariance> covariance_if_healthy(FrameId frame) {
    const std::scoped_lock lock(backend_mutex_);
    return backend_healthy_ ? backend_->covariance(frame) : nullptr;
  }

  Snapshot take_snapshot(std::string clock, std::uint32_t symbols) {
    const auto state = std::make_shared<const SavedState>(
        SavedState{options_.grace, std::move(clock), symbols, backend_->save(symbols)});
    return {[state, &table = symbols_] { return encode_state(*state, table); }};
  }

  bool ingest(TickSource& source, Ending ending) {
    if (has_market_row(plan_)) symbols_.intern(market_symbol);
    for (std::size_t capacity = first_batch_ticks; goes_on(ending);) {
      Place* place = free_.take();
      const TickSpan room = place->slot->prepare(std::min(capacity, batch_limit()));
      const std::size_t count = source.read(room);
      const bool complete = count == 0 && !*stop_;
      if (complete && ending == Ending::close) {
        while (!clock_.close_all(place->slot->batch, batch_ticks_)) place = send_and_take(place);
      } else if (!admit(place, room.first(count), ending)) {
        seal(place, nullptr);
        queue(place);
        return false;
      }
      const bool is_full = count == room.count;
      if (is_full) capacity = batch_ticks_;
      seal(place, std::exchange(requested_, nullptr));
      is_full ? queue(place) : compute_here(place);
      if (count == 0) return complete;
    }
    return false;
  }

  bool goes_on(Ending ending) const { return ending == Ending::close ? !*stop_ : !failed_; }

  /// Where a frame fills a long gap, `ticks` take several batches, and `place` is left at the last, unsent.
  /// False if the run ended before that.
  bool admit(Place*& place, TickSpan ticks, Ending ending) {
    const auto admit_some = [&](TickSpan some) {
      const BarClock::Admitted admitted = clock_.admit(some, place->slot->batch, batch_limit());
      counts_.late += admitted.late;
      counts_.outside += admitted.outside;
      return admitted;
    };
    // Most batches pass the clock unchanged, so they cross the bus meanwhile.
    place->slot->send(ticks);
    const BarClock::Admitted first = admit_some(ticks);
    if (first.is_rewritten) place->slot->send(place->slot->batch.ticks);
    TickSpan rest = ticks.from(first.ticks);
    if (rest.count == 0) return true;
    const TickBuffer waiting(rest.count);
    waiting.span().copy(rest);
    for (rest = waiting.span(); rest.count > 0 && goes_on(ending);) {
      place = send_and_take(place);
      rest = rest.from(admit_some(rest).ticks);
      TickSpan& taken = place->slot->batch.ticks;
      const TickSpan room = place->slot->prepare(ticks.count);
      room.copy(taken);
      taken = room.first(taken.count);
    }
    return rest.count == 0;
  }

  void seal(Place* place, std::function<void(Snapshot)> deliver) {
    place->deliver = std::move(deliver);
    if (place->deliver) place->clock = clock_.save();
    place->slot->batch.symbols = symbols_.size();
  }

  void queue(Place* place) {
    ++unfinished_batches_;
    filled_.put(place);
  }

  Place* send_and_take(Place* place) {
    seal(place, nullptr);
    queue(place);
    return free_.take();
  }

  /// A source that has run dry gathers ticks meanwhile, so that batches grow with the load and none queues.
  /// The ingest thread would only wait, so it spares the time that another takes to wake.
  void compute_here(Place* place) {
    while (const std::uint32_t batches = unfinished_batches_) unfinished_batches_.wait(batches);
    compute(place);
  }

  std::size_t batch_limit() {
    const std::shared_ptr<const Demand> wanted = demand();
    std::size_t most_bytes = 1;  // of results for a tick
    std::size_t likely_bytes = 1;
    for (FrameId id = 0; id < plan_.frames.size(); ++id) {
      const Frame& frame = plan_.frames[id];
      if (frame.name.empty() || wanted->interest(id) == Interest::none) continue;
      most_bytes += result_row_bytes(frame);
      likely_bytes += result_row_bytes(frame) / (frame.cadence == Cadence::time && !frame.fills ? 4 : 1);
    }
    // Small batches are slow, so they count on a bar having several ticks, and take more memory if it has
    // not.
    const std::size_t hopeful = std::min(max_result_bytes / likely_bytes, small_batch_ticks);
    return std::clamp<std::size_t>(std::max(max_result_bytes / most_bytes, hopeful), 1, batch_ticks_);
  }

  void compute(Place* place) {
    const auto work = [&] {
      backend_->run(*place->slot, demand());
      if (place->deliver)
        place->snapshot = take_snapshot(std::move(place->clock), place->slot->batch.symbols);
    };
    {
      const std::scoped_lock lock(backend_mutex_);
      place->computed = backend_healthy_ = backend_healthy_ && attempt(work);
    }
    computed_.put(place);
  }

  void compute_queued() {
    while (Place* place = filled_.take()) {
      compute(place);
      if (--unfinished_batches_ == 0) unfinished_batches_.notify_one();
    }
    computed_.put(nullptr);
  }

  void publish(Ending ending) {
    bool healthy = true;
    const auto tell_sinks = [&](auto call) {
      healthy = healthy && attempt([&] {
                  for (Sink* sink : sinks_) call(*sink);
                  renew_demand();
                });
    };
    while (true) {
      std::optional<Place*> next = computed_.take_within(0);
      for (; !next; next = computed_.take_within(idle_interval)) tell_sinks([](Sink& sink) { sink.idle(); });
      Place* place = *next;
      if (place == nullptr) return;
      if (place->computed && attempt([&] { place->slot->await_results(); })) {
        const Slot& slot = *place->slot;
        tell_sinks([&](Sink& sink) { sink.write(slot.results); });
        counts_.ticks += slot.batch.ticks.count - slot.batch.parts;
        counts_.signals += count_signals(plan_, slot.results);
        ++counts_.batches;
        healthy = healthy && attempt([&] {
                    cap_warnings_.check(slot.results, options_.warn);
                    part_warnings_.check(slot.batch, options_.warn);
                    if (ending == Ending::pause) risk_warnings_.check(slot.results, options_.warn);
                    if (place->deliver) place->deliver(std::exchange(place->snapshot, {}));
                  });
      }
      free_.put(place);
    }
  }

  void renew_demand() {
    asked_.clear();
    for (Sink* sink : sinks_) asked_.push_back(sink->demand());
    if (demand_ && demand_->parts() == asked_) return;
    const std::scoped_lock lock(mutex_);
    demand_ = std::make_shared<const JointDemand>(asked_);
  }

  std::shared_ptr<const Demand> demand() {
    const std::scoped_lock lock(mutex_);
    return demand_;
  }

  /// Keeps the first failure for `run` to throw, and stops the source.
  template <class Work>
  bool attempt(const Work& work) {
    try {
      work();
      return true;
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      failed_ = *stop_ = true;
      return false;
    }
  }

  const Plan& plan_;
  SymbolTable& symbols_;
  PipelineOptions options_;
  std::unique_ptr<Backend> backend_;
  std::mutex backend_mutex_;  // keeps `covariance` from the other uses
  bool backend_healthy_ = true;
  std::size_t batch_ticks_ = 0;
  BarClock clock_;
  CapWarnings cap_warnings_;
  PartWarnings part_warnings_;
  RiskWarnings risk_warnings_;
  std::function<void(Snapshot)> requested_;
  std::array<Place, slot_count> places_;
  Handover<Place*, slot_count> free_{options_.spin};
  Handover<Place*, slot_count + 1> filled_{options_.spin};
  Handover<Place*, slot_count + 1> computed_{options_.spin};
  std::atomic<bool> failed_{false};
  std::atomic<std::uint32_t> unfinished_batches_{0};
  PipelineCounts counts_;

  std::atomic<bool>* stop_ = nullptr;
  std::vector<Sink*> sinks_;
  JointDemand::Parts asked_;
  std::mutex mutex_;  // for the two below
  std::shared_ptr<const JointDemand> demand_;
  std::exception_ptr failure_;
};

Pipeline::Pipeline(const Plan& plan, SymbolTable& symbols, const PipelineOptions& options)
    : stages_(std::make_unique<Stages>(plan, symbols, options)) {}

Pipeline::~Pipeline() = default;

std::string Pipeline::backend_name() const {
  return stages_->backend().name();
}

const PipelineCounts& Pipeline::counts() const {
  return stages_->counts();
}

std::shared_ptr<const SavedCovariance> Pipeline::covariance(FrameId frame) {
  return stages_->covariance(frame);
}

bool Pipeline::run(TickSource& source, const std::vector<Sink*>& sinks, std::atomic<bool>& stop) {
  return stages_->run(source, sinks, stop, Ending::close);
}

void Pipeline::feed(TickSource& source, const std::vector<Sink*>& sinks, std::atomic<bool>& stop) {
  stages_->run(source, sinks, stop, Ending::pause);
}

void Pipeline::request_snapshot(std::function<void(Snapshot)> deliver) {
  stages_->request_snapshot(std::move(deliver));
}

Snapshot Pipeline::snapshot() {
  return stages_->snapshot();
}

std::vector<std::string> Pipeline::restore(std::string_view encoded, SymbolTable& symbols) {
  return stages_->restore(encoded, symbols);
}

void Pipeline::restart_row_counts() {
  stages_->restart_row_counts();
}

std::shared_ptr<const Scores> Pipeline::scores(FrameId frame) {
  return stages_->backend().scores(frame);
}

}  // namespace tapewarp
