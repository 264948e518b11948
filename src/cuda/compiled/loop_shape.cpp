#include "cuda/compiled/loop_shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "cuda/compiled/loop_job.hpp"

namespace tapewarp::cuda {

std::uint32_t LoopShape::row_bits() const {
  return std::bit_width(loop_tile_cells / std::max(columns, 2U)) - 1;
}

std::string LoopShape::key() const {
  std::string text;
  for (const Step& step : steps) {
    text += fmt::format("{} {:d}{:d} {} {} {} {} {};", static_cast<int>(step.op), step.only_looks,
                        step.is_undefined, step.out, fmt::join(step.arguments, ","),
                        fmt::join(step.results, ","), step.column + 1, step.word);
  }
  return text + '\n';
}

std::optional<ShapedLoop> shape_loop(const Schedule& schedule, const Serial& serial) {
  if (serial.registers > max_compiled_steps) return std::nullopt;
  ShapedLoop loop;
  std::map<std::uint16_t, std::uint32_t> word_of;  // by register, so that both steps of a `previous` agree
  for (std::uint32_t i = serial.first; i < serial.end; ++i) {
    const SerialStep& from = schedule.serial_steps[i];
    if (from.slot != 0) return std::nullopt;
    LoopShape::Step step{.op = from.op, .only_looks = from.only_looks, .out = from.out};
    const auto add_words = [&](std::initializer_list<std::uint64_t> words) {
      const auto [entry, is_new] = word_of.emplace(from.out, loop.words.size());
      if (is_new) loop.words.insert(loop.words.end(), words);
      step.word = entry->second;
    };
    const auto length = static_cast<std::uint64_t>(from.parameters.length);
    const auto value = std::bit_cast<std::uint64_t>(from.parameters.value);
    switch (class_of(from.op)) {
      case OpClass::source:
        if (from.op == Op::input) {
          ++loop.shape.inputs;
        } else {
          step.is_undefined = !ops::is_defined(from.parameters.value);
          add_words({value});
        }
        break;
      case OpClass::map:
        step.arguments = {from.a, from.b, from.c};
        break;
      case OpClass::recurrence:
        step.arguments = {from.a, from.b};
        add_words({from.offset, length, value});
        break;
      case OpClass::horizontal: {
        const std::uint32_t* list = schedule.operand_lists.data() + from.operands;
        if (list[0] > max_compiled_steps) return std::nullopt;
        step.arguments.assign(list + 2, list + 2 + list[0]);
        step.results.assign(list + 2 + list[0], list + 2 + list[0] + list[1]);
        add_words({0, length, value});
        break;
      }
      case OpClass::result:
        break;
      case OpClass::look_back:
      case OpClass::window:
        step.arguments = {from.a, from.b, from.c};
        add_words({from.offset});
        static_assert(sizeof from % sizeof(std::uint64_t) == 0);
        loop.words.resize(loop.words.size() + sizeof from / sizeof(std::uint64_t));
        std::memcpy(&loop.words[step.word + 1], &from, sizeof from);
        break;
      case OpClass::key:
      case OpClass::cross_section:  // no loop holds these three
      case OpClass::other_symbol:
      case OpClass::risk:
        return std::nullopt;
    }
    // The inputs are a row's first steps.
    if (from.column != no_column) {
      step.column = loop.shape.columns++;
      loop.columns.push_back(from.column);
    }
    loop.shape.steps.push_back(std::move(step));
  }
  if (loop.columns.empty() || loop.columns.size() > max_loop_columns) return std::nullopt;
  return loop;
}

}  // namespace tapewarp::cuda
