#include "cuda/serial/keyed_schedule.hpp"

#include <algorithm>
#include <map>

namespace tapewarp::cuda {
namespace {

/// Adds a group's stage to the keyed schedule.
class GroupBuilder {
 public:
  GroupBuilder(const Schedule& frame, Schedule& keyed, KeyedGroup& group)
      : frame_(frame), keyed_(keyed), group_(group), stage_(keyed.stages.emplace_back()) {
    group.stage = keyed.stages.size() - 1;
  }

  void add(const Serial& serial) {
    const std::optional<LoneNode> node = lone_node_of(frame_, serial);
    if (!node) group_.loops.push_back(serial);
    if (node && class_of(node->step.op) == OpClass::recurrence) {
      const ColumnId a = input(node->a);
      stage_.recurrences.push_back({.op = node->step.op,
                                    .a = {a},
                                    .b = {node->step.b != 0 ? input(node->b) : a},
                                    .out = output(node->step.column),
                                    .parameters = node->step.parameters,
                                    .offset = node->step.offset});
      return;
    }
    const std::uint32_t shift = static_cast<std::uint32_t>(keyed_.serial_steps.size()) - serial.first;
    stage_.serials.push_back(
        {serial.first + shift, serial.first_of_row + shift, serial.end + shift, serial.registers});
    for (std::uint32_t i = serial.first; i < serial.end; ++i) {
      SerialStep step = frame_.serial_steps[i];
      step.slot = 0;
      if (step.column != no_column)
        step.column = step.op == Op::input ? input({step.column}) : output(step.column);
      keyed_.serial_steps.push_back(step);
    }
  }

 private:
  ColumnId add_copy(std::vector<ColumnCopy>& copies, Argument in_frame) {
    copies.push_back({in_frame, columns_++});
    keyed_.kept_columns = keyed_.columns = std::max(keyed_.columns, columns_);
    return copies.back().regrouped;
  }

  ColumnId input(Argument argument) {
    if (argument.column == no_column) return add_copy(group_.inputs, argument);
    const auto [known, is_new] = gathered_.try_emplace(argument.column);
    if (is_new) known->second = add_copy(group_.inputs, argument);
    return known->second;
  }

  ColumnId output(ColumnId column) { return add_copy(group_.outputs, {column}); }

  const Schedule& frame_;
  Schedule& keyed_;
  KeyedGroup& group_;
  Stage& stage_;
  ColumnId columns_ = 0;
  std::map<ColumnId, ColumnId> gathered_;
};

}  // namespace

KeyedSchedule::KeyedSchedule(const Schedule& frame) : schedule{.operand_lists = frame.operand_lists} {
  std::map<std::size_t, const SerialStep*> tables;
  for (const SerialStep& step : frame.serial_steps) {
    if (step.op == Op::slot) tables[step.offset] = &step;
  }
  for (const Stage& stage : frame.stages) {
    std::map<std::size_t, std::pair<SlotRead, std::vector<Serial>>> by_table;
    for (const Serial& serial : stage.serials) {
      const std::optional<SlotRead> slots = slot_read_of(frame, serial);
      if (!slots) continue;
      by_table[slots->table].first = *slots;
      by_table[slots->table].second.push_back(serial);
    }
    groups.emplace_back();
    for (const auto& [table, members] : by_table) {
      const SerialStep& owner = *tables.at(table);
      groups.back().push_back(
          {members.first, owner.record_words, static_cast<std::uint32_t>(owner.parameters.length)});
      GroupBuilder builder(frame, schedule, groups.back().back());
      for (const Serial& serial : members.second) builder.add(serial);
    }
  }
  // The last stage of a schedule has no tasks.
  schedule.stages.emplace_back();
}

}  // namespace tapewarp::cuda
