#include <deque>

#include "cuda/serial/parallel_serials.cuh"
#include "cuda/serial/regrouping.cuh"
#include "cuda/serial/slot_finder.cuh"
#include "cuda/serial/span_windows.cuh"
#include "cuda/stages/program.cuh"

namespace tapewarp::cuda {
namespace {

/// Regrouping costs about as much as a thread's interpreting so many rows.
constexpr std::size_t rows_per_regrouping = 256;

struct GroupOnCard {
  const KeyedGroup& group;
  SerialList loops;
  Array<ColumnCopy> inputs;
  Array<ColumnCopy> outputs;
};

struct StageOnCard {
  SerialList all;
  SerialList all_but_windows;
  SerialList keyed;
  SpanWindows windows;
  SlotFinder slots;
  std::deque<GroupOnCard> groups;
};

}  // namespace

struct ParallelSerials::Parts {
  explicit Parts(const Schedule& schedule) : keyed(schedule) {}

  void run_keyed(PoolingAllocator& device, const GroupOnCard& card, const FrameView& view,
                 Interpreter& interpreter) {
    const KeyedGroup& group = card.group;
    if (std::exchange(regrouped_by, group.slots.table) != group.slots.table)
      regrouping.regroup(device, view, group, keyed.schedule.columns);
    if (regrouping.view().rows.count > 0) {
      regrouping.gather(device, view, {card.inputs.data(), group.inputs.size()});
      keyed_program->run(device, group.stage, group.stage + 1, regrouping.view());
    }
    regrouping.scatter(device, view, {card.outputs.data(), group.outputs.size()});
    interpreter.run_without_state(device, view, card.loops, regrouping.rows_without_slot(view));
  }

  KeyedSchedule keyed;
  std::unique_ptr<Program> keyed_program;  // null if nothing is kept by key
  std::deque<StageOnCard> stages;
  SpanWindows::Scratch window_scratch;
  Regrouping regrouping;
  std::size_t regrouped_by = KeyedPlace::no_table;
};

bool ParallelSerials::takes(const Schedule& schedule, const Serial& serial) {
  if (slot_read_of(schedule, serial)) return true;
  const std::optional<LoneNode> node = lone_node_of(schedule, serial);
  return node && (node->step.has_rings() || node->step.op == Op::slot);
}

std::size_t ParallelSerials::scratch_columns(const Schedule& schedule) {
  std::size_t most = 0;
  for (const Stage& stage : schedule.stages) {
    std::size_t columns = 0;
    bool has_keys = false;
    for (const Serial& serial : stage.serials) {
      for (std::uint32_t i = serial.first_of_row; i < serial.end; ++i) {
        const SerialStep& step = schedule.serial_steps[i];
        // Its rings grow by the batch too.
        if (step.has_rings()) columns += SpanWindows::scratch_words(step) + step.shape.words(1);
        if (step.slot != 0) columns += 2, has_keys = true;
      }
    }
    most = std::max(most, columns + (has_keys ? Regrouping::own_columns : 0));
  }
  return most;
}

ParallelSerials::ParallelSerials(PoolingAllocator& device, const Schedule& schedule)
    : parts_(std::make_unique<Parts>(schedule)) {
  if (parts_->keyed.schedule.stages.size() > 1)
    parts_->keyed_program = std::make_unique<Program>(device, parts_->keyed.schedule);
  for (const Stage& stage : schedule.stages) {
    std::vector<Serial> all;
    std::vector<Serial> all_but_windows;
    std::vector<Serial> keyed;
    std::vector<LoneNode> windows;
    std::vector<LoneNode> slots;
    for (const Serial& serial : stage.serials) {
      if (!takes(schedule, serial)) continue;
      all.push_back(serial);
      if (slot_read_of(schedule, serial)) {
        keyed.push_back(serial);
      } else if (const LoneNode node = *lone_node_of(schedule, serial); node.step.op == Op::slot) {
        slots.push_back(node);
      } else {
        windows.push_back(node);
        continue;
      }
      all_but_windows.push_back(serial);
    }
    const std::vector<KeyedGroup>& groups = parts_->keyed.groups[parts_->stages.size()];
    StageOnCard& card = parts_->stages.emplace_back(
        SerialList(device, schedule, all), SerialList(device, schedule, all_but_windows),
        SerialList(device, schedule, keyed), SpanWindows(device, windows), SlotFinder(device, slots));
    for (const KeyedGroup& group : groups) {
      GroupOnCard& added = card.groups.emplace_back(group, SerialList(device, schedule, group.loops));
      added.inputs.assign(device, group.inputs);
      added.outputs.assign(device, group.outputs);
    }
  }
}

ParallelSerials::~ParallelSerials() = default;

void ParallelSerials::start_batch() {
  parts_->regrouped_by = KeyedPlace::no_table;
}

void ParallelSerials::run(PoolingAllocator& device, std::size_t stage, const FrameView& view, bool are_sparse,
                          Interpreter& interpreter) {
  StageOnCard& card = parts_->stages[stage];
  // A warp for each of so many short segments would be wasted.
  if (are_sparse && view.rows.count > SpanWindows::few_rows) return interpreter.run(device, view, card.all);
  card.windows.run(device, view, parts_->window_scratch);
  if (are_sparse) return interpreter.run(device, view, card.all_but_windows);
  card.slots.run(device, view);
  if (view.rows.count - view.rows.segments < rows_per_regrouping * card.groups.size())
    return interpreter.run(device, view, card.keyed);
  for (const GroupOnCard& group : card.groups) parts_->run_keyed(device, group, view, interpreter);
}

}  // namespace tapewarp::cuda
