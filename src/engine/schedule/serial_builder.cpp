#include "engine/schedule/serial_builder.hpp"

#include <algorithm>
#include <bit>

#include "ops/recurrence.hpp"
#include "ops/visit.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {

Serial SerialBuilder::build(const std::vector<NodeId>& members) {
  const std::vector<Node>& nodes = frame_.nodes;
  std::vector<SerialStep>& steps = schedule_.serial_steps;
  Serial serial{.first = static_cast<std::uint32_t>(steps.size())};

  // Register 0 holds 0, for the arguments and slots that a node does not have.
  std::unordered_map<NodeId, std::uint16_t> registers{{no_node, 0}};
  const auto add_register = [&](NodeId id) {
    if (registers.size() >= max_serial_registers) {
      throw UsageError("frame '" + frame_.name + "' has a loop through `prev` with more than the limit of " +
                       std::to_string(max_serial_registers) + " operations");
    }
    return registers.emplace(id, registers.size()).first->second;
  };
  for (const NodeId id : members) add_register(id);
  steps.push_back({.op = Op::constant});
  std::vector<SerialStep> loads;
  for (const NodeId id : members) {
    for_each_operand(nodes[id], [&](NodeId argument) {
      if (registers.contains(argument)) return;
      const std::uint16_t out = add_register(argument);
      if (nodes[argument].op == Op::constant) {
        steps.push_back({.op = Op::constant, .out = out, .parameters = {0, nodes[argument].value}});
      } else {
        loads.push_back({.op = Op::input, .out = out, .column = schedule_.column_of[argument]});
      }
    });
  }
  serial.first_of_row = static_cast<std::uint32_t>(steps.size());
  steps.insert(steps.end(), loads.begin(), loads.end());

  std::vector<SerialStep> feedback;
  for (const NodeId id : members) {
    const Node& node = nodes[id];
    SerialStep step{.op = node.op,
                    .out = registers[id],
                    .a = registers[node.a()],
                    .b = registers[node.b()],
                    .c = registers[node.stamp != no_node ? node.stamp : node.c()],
                    .slot = registers[node.slot],
                    .column = schedule_.column_of[id],
                    .parameters = {node.length, node.value},
                    .duration = node.duration};
    switch (class_of(node.op)) {
      case OpClass::key:
        give_slots(id, step);
        break;
      case OpClass::look_back:
      case OpClass::window:
      case OpClass::recurrence:
        give_state(id, step);
        break;
      case OpClass::horizontal:
        step.operands = lists_.add(id, [&](NodeId operand) { return registers.at(operand); });
        break;
      case OpClass::map:
      case OpClass::result:
      case OpClass::source:  // no loop holds these four
      case OpClass::cross_section:
      case OpClass::other_symbol:
      case OpClass::risk:
        break;
    }
    if (node.op == Op::previous) {
      // Its result goes to the same register again, so the order of these does not matter.
      feedback.emplace_back(step).column = no_column;
      step.only_looks = true;
    }
    steps.push_back(step);
  }
  steps.insert(steps.end(), feedback.begin(), feedback.end());
  serial.end = static_cast<std::uint32_t>(steps.size());
  serial.registers = static_cast<std::uint32_t>(registers.size());
  return serial;
}

void SerialBuilder::finish() {
  for (SerialStep& step : schedule_.serial_steps) {
    if (step.op == Op::slot || step.slot != 0) step.record_words = record_words_.at(step.table);
  }
  for (StateField& field : schedule_.fields) {
    if (field.kind == StateField::Kind::keys) field.shape.item_words = record_words_.at(field.offset);
    if (field.keyed.table != KeyedPlace::no_table)
      field.keyed.record_words = record_words_.at(field.keyed.table);
  }
}

void SerialBuilder::give_slots(NodeId id, SerialStep& step) {
  step.slot = 0;
  step.offset = step.table = table_of_[id] = layout_.take_state(sizeof(KeyTable));
  record_words_[step.table] = words_of<KeyTable::Key>;
  layout_.add_field(id, Role::own,
                    {.kind = StateField::Kind::keys,
                     .offset = step.offset,
                     .words = words_of<KeyTable::Key>,
                     .capacity = static_cast<std::uint32_t>(step.parameters.length)});
}

void SerialBuilder::give_state(NodeId id, SerialStep& step) {
  const Node& node = frame_.nodes[id];
  StateField field;
  std::vector<Role> rings;
  std::uint32_t words = 0;
  if (class_of(node.op) == OpClass::recurrence) {
    words = field.words = static_cast<std::uint32_t>(recurrence_bytes(node.op) / sizeof(double));
  } else {
    rings.push_back(Role::own_a);
    if (ops::remembers_b(node.op)) rings.push_back(Role::own_b);
    if (node.duration != 0) rings.push_back(Role::own_stamps);
    step.shape.rings = static_cast<std::uint32_t>(rings.size());
    if (class_of(node.op) == OpClass::window) {
      step.shape.item_words = ops::visit<OpClass::window>(
          node.op, [](auto tag) { return words_of<typename ops::Window<decltype(tag)::value>::Sum>; });
    }
    step.most_kept = std::bit_ceil(static_cast<std::uint32_t>(node.length));
    field.words = words_of<ops::Span>;
    words = words_of<WindowState> + step.shape.item_words;
  }

  if (node.slot == no_node) {
    step.offset = layout_.take_state(words * sizeof(double));
  } else {
    field.keyed.table = step.table = table_of_.at(node.slot);
    std::uint32_t& record_words = record_words_[step.table];
    step.offset = std::exchange(record_words, record_words + words) * sizeof(double);
  }
  field.offset = step.offset;
  layout_.add_field(id, Role::own, field);

  field.kind = StateField::Kind::recent;
  field.words = 1;
  field.capacity = step.most_kept;
  field.shape = step.shape;
  for (const Role ring : rings) {
    layout_.add_field(id, ring, field);
    ++field.ring;
  }
}

}  // namespace tapewarp
