#pragma once

#include <deque>

#include "engine/actions/adjuster.hpp"
#include "engine/backend.hpp"
#include "engine/frame_engine.hpp"
#include "engine/slot_buffer.hpp"
#include "engine/state_budget.hpp"

namespace tapewarp {

/// A back end: every frame of a plan, on one Device. Beside what device.hpp lists, that has `name()`,
/// `is_host`, `state_budget()`, `column_budget()`, `whole_columns(schedule)`, `scratch_columns(schedule)`,
/// `least_staged_bytes`, an `Inbox` that carries events to it, and a `make_frame_risk` in its namespace.
template <class Device>
class Engine final : public Backend {
 public:
  template <class... DeviceArguments>
  Engine(const Plan& plan, const SymbolTable& symbols, Nanos grace, DeviceArguments... arguments)
      : device_(arguments...),
        plan_(plan),
        budget_(device_.state_budget()),
        pool_(device_, budget_, pool_chunk_bytes),
        order_(symbols),
        named_(plan, symbols),
        adjuster_(plan, symbols),
        further_(plan, grace) {
    device_.use(pool_);
    std::vector<Schedule> schedules = make_schedules(plan, grace, ProgramScores<Device>);
    for (FrameId id = 0; id < plan.frames.size(); ++id) {
      budget_.add(plan.frames[id], schedules[id]);
      frames_.emplace_back(device_, plan, id, std::move(schedules[id]), symbols);
    }
    for (const ColumnState& state : further_.states()) budget_.add_shared(state.layout().state_bytes());
    budget_.room_for(std::max(symbols.size(), 1U));
  }

  std::string name() const override { return device_.name(); }
  bool computes_on_host() const override { return Device::is_host; }

  std::size_t best_batch_ticks() const override {
    std::size_t columns = 1 + further_.words_per_event();
    for (const auto& frame : frames_)
      columns += Device::whole_columns(frame.schedule()) + Device::scratch_columns(frame.schedule());
    // Where each tick is a step, the sums that a program keeps for all steps have to stay in its cache.
    const bool scores_ticks =
        ProgramScores<Device> && std::ranges::any_of(plan_.frames, [](const Frame& frame) {
          return frame.scoring && frame.cadence == Cadence::event;
        });
    return std::clamp<std::size_t>(device_.column_budget() / (columns * sizeof(double)), 256,
                                   scores_ticks ? 1 << 13 : 1 << 20);
  }

  std::unique_ptr<Slot> make_slot() override { return std::make_unique<EngineSlot>(device_, plan_); }

  void run(Slot& any_slot, const std::shared_ptr<const Demand>& demand) override {
    auto& slot = static_cast<EngineSlot&>(any_slot);
    const Batch& batch = slot.batch;
    make_room_for(batch.symbols);
    adjuster_.apply(device_, frames_, batch);
    named_.look_among(batch.symbols);
    BatchContext context{batch,  slot.inbox.receive(batch),      grouping_, further_, order_,
                         named_, gaps_.take(device_, batch.gaps)};
    context.events.follow(plan_.special_trades);
    for (auto& frame : frames_) frame.take_periods(batch);
    grouping_.group(device_, batch, context.events);
    slot.inbox.await_cells();
    further_.take(device_, batch, context.events, slot.inbox);
    for (const FrameId id : plan_.order) frames_[id].step(context, frames_, *demand, slot.result_memory[id]);
    for (FrameId id = 0; id < frames_.size(); ++id) {
      slot.results[id] = frames_[id].collect(context, demand, slot.result_memory[id]);
    }
    const std::uint64_t collected = device_.mark();
    // The results need not wait for this, and it reads nothing of the slot.
    device_.side_by_side([&] {
      for (auto& frame : frames_) frame.commit();
    });
    device_.start(collected);
    for (FrameId id = 0; id < frames_.size(); ++id)
      frames_[id].complete(context, slot.results[id], slot.result_memory[id]);
    device_.wait_for(collected);
    for (FrameId id = 0; id < frames_.size(); ++id) {
      slot.results[id].capped = frames_[id].capped();
      ResultMemory& memory = slot.result_memory[id];
      if (const std::size_t bytes = std::exchange(memory.staged_bytes, 0))
        slot.inbox.send_back(memory.on_host.data(), memory.staged.data(), bytes);
    }
  }

  void forget(std::span<const SymbolId> symbols) override {
    std::vector<SymbolId> held;
    std::ranges::copy_if(symbols, std::back_inserter(held), [&](SymbolId id) { return id < room_; });
    if (held.empty()) return;
    const SymbolId* ids = forgotten_.assign(device_, held);
    for (auto& frame : frames_) frame.forget(held, ids);
    for (ColumnState& state : further_.states())
      state.forget(device_, ids, static_cast<std::uint32_t>(held.size()));
    device_.wait();
  }

  std::vector<SavedFrame> save(std::uint32_t symbols) override {
    make_room_for(symbols);
    std::vector<SavedFrame> saved;
    for (auto& frame : frames_) saved.push_back(frame.save(symbols));
    for (ColumnState& state : further_.states()) saved.push_back(state.save(device_, symbols));
    return saved;
  }

  std::vector<std::string> restore(const std::vector<SavedFrame>& saved,
                                   const std::vector<SymbolId>& ids) override {
    if (!ids.empty()) make_room_for(*std::ranges::max_element(ids) + 1);
    Array<SymbolId> id_array;
    id_array.assign(device_, ids);
    std::vector<std::string> cold;
    for (FrameId id = 0; id < frames_.size(); ++id) {
      const std::string& name = plan_.frames[id].name;
      const auto same = std::ranges::find_if(saved, [&](const SavedFrame& frame) {
        return name.empty() ? frame.cadence_key == frames_[id].schedule().cadence_key : frame.name == name;
      });
      const bool warm = same != saved.end() && frames_[id].restore(*same, id_array.data());
      if (!warm && !name.empty()) cold.push_back(name);
    }
    for (ColumnState& state : further_.states()) {
      const auto same = std::ranges::find(saved, state.layout().key, &SavedFrame::cadence_key);
      if (same != saved.end()) state.restore(device_, *same, id_array.data());
    }
    return cold;
  }

  void restart_row_counts() override {
    for (auto& frame : frames_) frame.restart_row_counts(symbols_);
  }

  std::shared_ptr<const SavedCovariance> covariance(FrameId id) override { return frames_[id].covariance(); }
  std::shared_ptr<const Scores> scores(FrameId frame) override { return frames_[frame].scores(symbols_); }

 private:
  /// A card takes as long to allocate as to compute several live batches.
  static constexpr std::size_t pool_chunk_bytes = Device::is_host ? 1 << 18 : 1 << 26;

  void make_room_for(std::uint32_t symbols) {
    symbols_ = std::max(symbols_, symbols);
    if (symbols <= room_) return;
    pool_.trim();
    room_ = budget_.room_for(symbols);
    for (auto& frame : frames_) frame.make_room_for(room_);
    for (ColumnState& state : further_.states()) state.make_room_for(device_, room_);
  }

  struct EngineSlot final : Slot {
    EngineSlot(Device& device, const Plan& plan)
        : inbox(device), buffer(inbox.memory(), plan), result_memory(plan.frames.size()) {
      results.resize(plan.frames.size());
    }
    EventSpan prepare(std::size_t capacity) override {
      inbox.expect(capacity);
      return buffer.prepare(capacity);
    }
    void send(const EventSpan& events) override { inbox.send(events); }
    void await_results() override { inbox.await_results(); }

    typename Device::Inbox inbox;
    SlotBuffer buffer;
    std::vector<ResultMemory> result_memory;
  };

  Device device_;
  const Plan& plan_;
  StateBudget budget_;
  StatePool pool_;
  std::size_t room_ = 0;
  std::uint32_t symbols_ = 0;
  SymbolOrder order_;
  NamedSymbols named_;
  Adjuster adjuster_;
  FurtherColumns further_;
  Grouping grouping_;
  GapTable gaps_;
  Array<SymbolId> forgotten_;
  std::deque<FrameEngine<Device>> frames_;
};

}  // namespace tapewarp
