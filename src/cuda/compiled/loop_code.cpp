#include "cuda/compiled/loop_code.hpp"

#include "cuda/compiled/loop_state.hpp"
#include "cuda/compiled/optimistic_steps.hpp"
#include "cuda/compiled/ptx_library.hpp"

namespace tapewarp::cuda {
namespace {

using enum PtxFunction::Type;

void write_exact_steps(PtxFunction& f, const LoopShape& shape) {
  const LoopState state(f, shape);
  const Register cells = f.load("param", "cells");
  const Register ids = f.make(word, "cvta.to.global.u64", {f.load("param", "columns")});
  const Register stride = f.make(word, "shl.b64", {f.load("param", "stride"), "3"});
  std::vector<Register> columns;
  for (ColumnId i = 0; i < shape.columns; ++i) {
    const Register id = f.make(word, "ld.global.nc.u32", {fmt::format("[{}+{}]", ids, sizeof(ColumnId) * i)});
    columns.push_back(f.make(word, "mad.lo.u64", {id, stride, cells}));
  }
  const Register end = f.make(word, "shl.b64", {f.load("param", "rows"), "3"});
  const Register row = f.make(word, "mov.b64", {"0"});
  const auto cell = [&](ColumnId column) { return f.make(word, "add.u64", {columns[column], row}); };

  const std::string again = f.add_label();
  f.put_label(again);
  f.put(".pragma \"nounroll\"");
  std::map<std::uint32_t, Register> values;
  for (const LoopShape::Step& step : shape.steps) {
    if (class_of(step.op) == OpClass::source) {
      values[step.out] = step.op == Op::input ? f.load("", cell(step.column)) : state.value_of(step);
      continue;
    }
    if (step.op != Op::result) {
      std::vector<Register> arguments(step.arguments.size(), "0");
      for (std::size_t i = 0; i < arguments.size() && !step.only_looks; ++i)
        arguments[i] = values.at(step.arguments[i]);
      for (const auto& [place, result] : state.take_step(step, arguments)) values[place] = result;
    }
    if (step.column != no_column) f.put("st.b64 [{}], {}", cell(step.column), values.at(step.out));
  }
  f.put("add.u64 {0}, {0}, 8", row);
  f.put("@{} bra {}", f.make(predicate, "setp.lt.u64", {row, end}), again);
  state.store();
  f.put("ret");
}

/// The body of a function that has the parameter `shape`.
std::string for_each_shape(std::span<const LoopShape> shapes, void (*write)(PtxFunction&, const LoopShape&)) {
  PtxFunction f;
  const Register shape = f.load("param", "shape");
  for (std::size_t i = 0; i + 1 < shapes.size(); ++i) {
    const std::string other = f.add_label();
    f.put("@{} bra {}", f.make(predicate, "setp.ne.u64", {shape, std::to_string(i)}), other);
    write(f, shapes[i]);
    f.put_label(other);
  }
  write(f, shapes.back());
  return f.body();
}

}  // namespace

std::string write_loops(std::span<const LoopShape> shapes) {
  constexpr const char* common = ".param .b64 shape, .param .b64 words, .param .b64 state, .param .b64 rows";
  return link_with_library(
      fmt::format(".func exact_steps({0}, .param .b64 cells, .param .b64 columns, .param .b64 stride, "
                  ".param .b64 symbol, .param .b64 capped)\n{1}"
                  ".func (.param .b64 succeeded) optimistic_steps({0}, .param .b64 tile)\n{2}",
                  common, for_each_shape(shapes, write_exact_steps),
                  for_each_shape(shapes, write_optimistic_steps)),
      loops_kernel_name);
}

}  // namespace tapewarp::cuda
