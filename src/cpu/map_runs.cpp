#include "cpu/map_runs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tapewarp::cpu {
namespace {

using Code = BlockStep::Code;

bool is_plain_arithmetic(const Instruction& instruction) {
  constexpr Op plain[] = {Op::add, Op::subtract, Op::multiply, Op::divide, Op::negate, Op::abs, Op::sqrt};
  return std::ranges::count(plain, instruction.op) > 0;
}

bool is_short_divisor(double x) {
  return std::fabs(x) >= 1 && std::fabs(x) <= 0x1p32 &&
         std::countr_zero(std::bit_cast<std::uint64_t>(x)) >= 21;
}

class StepWriter {
 public:
  StepWriter(const Schedule& schedule, std::vector<BlockStep>& steps) : schedule_(schedule), steps_(steps) {}

  void write(const Instruction& instruction, bool is_last) {
    const Operand a = instruction.arguments[0];
    const Operand b = instruction.arguments[1];
    const bool is_swapped = is_held(b) && !is_held(a);
    const bool loads = !is_swapped && !is_held(a);
    if (loads && a.kind == Operand::Kind::constant)
      steps_.push_back({.code = Code::load_constant, .constant = schedule_.constants[a.index]});
    // A square or the like reads its one argument from memory too.
    if (is_held(a) && is_held(b)) steps_.back().to = place_of(a);
    const Operand other = is_swapped ? a : b;
    if (instruction.op == Op::add) add(Code::add, other);
    if (instruction.op == Op::subtract) add(is_swapped ? Code::subtract_from : Code::subtract, other);
    if (instruction.op == Op::multiply) add(Code::multiply, other);
    if (instruction.op == Op::divide) add(is_swapped ? Code::divide_into : Code::divide, other);
    if (instruction.op == Op::negate) steps_.push_back({.code = Code::multiply_constant, .constant = -1});
    if (instruction.op == Op::abs) steps_.push_back({Code::abs});
    if (instruction.op == Op::sqrt) steps_.push_back({Code::square_root});
    if (loads && a.kind != Operand::Kind::constant) steps_.back().from = place_of(a);
    held_ = instruction.result;
    if (is_last || held_.kind != Operand::Kind::previous) steps_.back().to = place_of(held_);
  }

 private:
  bool is_held(Operand operand) const {
    return operand.kind != Operand::Kind::none && operand.kind == held_.kind && operand.index == held_.index;
  }

  BlockStep::Place place_of(Operand operand) const {
    const ColumnId column = chunk_column(operand, schedule_.columns);
    return {column, column < schedule_.kept_columns};
  }

  void add(Code code, Operand operand) {
    if (operand.kind != Operand::Kind::constant)
      return steps_.push_back({.code = code, .operand = place_of(operand)});
    const double constant = schedule_.constants[operand.index];
    const auto with_constant =
        static_cast<Code>(static_cast<int>(code) + static_cast<int>(Code::add_constant));
    steps_.push_back(
        {.code = code == Code::divide && is_short_divisor(constant) ? Code::divide_short : with_constant,
         .constant = constant,
         .reciprocal = 1 / constant});
  }

  const Schedule& schedule_;
  std::vector<BlockStep>& steps_;
  Operand held_;  // what the registers hold
};

}  // namespace

std::vector<MapRun> cut_into_runs(const Schedule& schedule, const Stage& stage) {
  std::vector<MapRun> runs;
  for (auto begin = stage.maps.begin(); begin != stage.maps.end();) {
    const bool is_plain = is_plain_arithmetic(*begin);
    const auto end = std::find_if(begin, stage.maps.end(), [&](const Instruction& instruction) {
      return is_plain_arithmetic(instruction) != is_plain;
    });
    MapRun& run = runs.emplace_back(MapRun{{begin, end}});
    StepWriter writer(schedule, run.steps);
    for (auto each = begin; is_plain && each != end; ++each) writer.write(*each, each + 1 == end);
    begin = end;
  }
  return runs;
}

}  // namespace tapewarp::cpu
