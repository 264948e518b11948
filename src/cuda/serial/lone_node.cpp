#include "cuda/serial/lone_node.hpp"

#include <algorithm>
#include <span>

namespace tapewarp::cuda {
namespace {

std::span<const SerialStep> steps_of(const Schedule& schedule, const Serial& serial) {
  return std::span(schedule.serial_steps).subspan(serial.first, serial.end - serial.first);
}

bool is_load(const SerialStep& step) {
  return step.op == Op::constant || step.op == Op::input;
}

/// Nothing for a register that the program computes.
std::optional<Argument> argument_in(std::span<const SerialStep> steps, std::uint16_t index) {
  const auto load =
      std::ranges::find_if(steps, [&](const SerialStep& step) { return is_load(step) && step.out == index; });
  if (load == steps.end()) return std::nullopt;
  return Argument{load->column, load->parameters.value};
}

}  // namespace

std::optional<LoneNode> lone_node_of(const Schedule& schedule, const Serial& serial) {
  const std::span steps = steps_of(schedule, serial);
  const SerialStep& step = *std::ranges::find_if_not(steps, is_load);
  if (std::ranges::any_of(steps,
                          [&](const SerialStep& other) { return !is_load(other) && other.out != step.out; }))
    return std::nullopt;
  const auto a = argument_in(steps, step.a), b = argument_in(steps, step.b), c = argument_in(steps, step.c);
  if (!a || !b || !c || step.column == no_column) return std::nullopt;
  return LoneNode{step, *a, *b, *c};
}

std::optional<SlotRead> slot_read_of(const Schedule& schedule, const Serial& serial) {
  const std::span steps = steps_of(schedule, serial);
  const SerialStep* keyed = nullptr;
  for (const SerialStep& step : steps) {
    if (step.op == Op::slot) return std::nullopt;
    if (!has_state(step.op)) continue;
    if (step.slot == 0 || (keyed != nullptr && step.slot != keyed->slot)) return std::nullopt;
    keyed = &step;
  }
  const std::optional<Argument> slots = keyed != nullptr ? argument_in(steps, keyed->slot) : std::nullopt;
  if (!slots) return std::nullopt;
  return SlotRead{slots->column, keyed->table};
}

}  // namespace tapewarp::cuda
