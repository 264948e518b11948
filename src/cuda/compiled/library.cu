// The build turns this file into PTX, which the program embeds. Code that is written at run time is made of
// these ops, so its arithmetic is that of src/ops.
#include <utility>

#include "cuda/compiled/loop_job.hpp"
#include "cuda/stages/long_segments.cuh"
#include "engine/serial.hpp"
#include "ops/horizontal.hpp"
#include "ops/map.hpp"
#include "ops/recurrence.hpp"

using namespace tapewarp;
using namespace tapewarp::cuda;

// The driver inlines nothing, so `PtxFunction::paste` copies an op's body to each place of use, and gives it
// numbered registers for its operands.

template <int index, class T = double>
__device__ __forceinline__ T operand() {
  std::uint64_t bits = 0;
  asm volatile("mov.b64 %0, %%operand%1;" : "=l"(bits) : "n"(index));
  return ops::bit_cast<T>(bits);
}

template <int index, class T>
__device__ __forceinline__ void set_operand(T value) {
  asm volatile("mov.b64 %%operand%0, %1;" ::"n"(index), "l"(ops::bit_cast<std::uint64_t>(value)));
}

// The ops are outside any namespace, and go by number, so that their mangled names are plain.

/// From a, b and c to the result.
template <int op>
__device__ void map_op() {
  set_operand<0>(ops::map<static_cast<Op>(op)>(operand<0>(), operand<1>(), operand<2>()));
}

/// From a, the state, b and the parameters to the result and the state.
template <int op>
__device__ void recurrence_op() {
  std::uint64_t words[max_recurrence_words] = {operand<1, std::uint64_t>(), operand<2, std::uint64_t>(),
                                               operand<3, std::uint64_t>()};
  ops::Recurrence<static_cast<Op>(op)> state;
  static_assert(sizeof state <= sizeof words);
  memcpy(&state, words, sizeof state);
  set_operand<0>(
      state.template step<false>(operand<0>(), operand<4>(), {operand<5, std::int64_t>(), operand<6>()}));
  memcpy(words, &state, sizeof state);
  set_operand<1>(words[0]), set_operand<2>(words[1]), set_operand<3>(words[2]);
}

/// Takes the address of the arguments, which the results follow, their count, and the parameters.
template <int op>
__device__ void horizontal_op() {
  struct Row {
    double* cells;
    std::uint32_t arguments;

    __device__ std::uint32_t count() const { return arguments; }
    __device__ double argument(std::uint32_t i) const { return cells[i]; }
    __device__ void set_result(std::uint32_t i, double x) const { cells[arguments + i] = x; }
  };
  ops::horizontal<static_cast<Op>(op)>(
      Row{operand<0, double*>(), static_cast<std::uint32_t>(operand<1, std::uint64_t>())},
      {operand<2, std::int64_t>(), operand<3>()});
}

/// A window or a look-back, whose rings have room. From a, b, c, the `SerialStep`, the state, the symbol and
/// where to report caps, to the result.
template <int op>
__device__ void sliding_op() {
  SerialStep step = *operand<3, const SerialStep*>();
  step.op = static_cast<Op>(op);
  set_operand<0>(slide(step, *operand<4, WindowState*>(), operand<0>(), operand<1>(), operand<2>(),
                       static_cast<SymbolId>(operand<5, std::uint64_t>()), operand<6, Capped*>()));
}

/// Nothing calls it. Taking their addresses makes the compiler write the ops out.
extern "C" __device__ const void* find_op(Op op) {
  const auto address = [](auto* function) { return reinterpret_cast<const void*>(function); };
  if (ops::is_in<OpClass::map>(op))
    return ops::visit<OpClass::map>(op, [&](auto tag) { return address(map_op<int(decltype(tag)::value)>); });
  if (ops::is_in<OpClass::horizontal>(op)) {
    return ops::visit<OpClass::horizontal>(
        op, [&](auto tag) { return address(horizontal_op<int(decltype(tag)::value)>); });
  }
  const auto sliding = [&](auto tag) { return address(sliding_op<int(decltype(tag)::value)>); };
  if (ops::is_in<OpClass::window>(op)) return ops::visit<OpClass::window>(op, sliding);
  if (ops::is_in<OpClass::look_back>(op)) return ops::visit<OpClass::look_back>(op, sliding);
  return ops::visit<OpClass::recurrence>(
      op, [&](auto tag) { return address(recurrence_op<int(decltype(tag)::value)>); });
}

// loop_code.cpp writes these two.

/// Column i of the loop begins at `cells + columns[i] * stride`.
extern "C" __device__ void exact_steps(std::uint64_t shape, const std::uint64_t* words, std::byte* state,
                                       std::uint64_t rows, double* cells, const ColumnId* columns,
                                       std::uint64_t stride, std::uint64_t symbol, Capped* capped);
/// Returns 0, with the state as it was, where something was undefined that it took to be defined.
extern "C" __device__ std::uint64_t optimistic_steps(std::uint64_t shape, const std::uint64_t* words,
                                                     std::byte* state, std::uint64_t rows, double* tile);

extern "C" __global__ void __launch_bounds__(long_segment_threads)
    loops_kernel(const __grid_constant__ LoopJob job) {
  const FrameView& view = job.view;
  // The first symbols tend to be the busiest, so all loops begin with them.
  const Loop loop = job.loops[blockIdx.x % job.count];
  const std::uint32_t block = blockIdx.x / job.count;
  const std::uint64_t* words = job.words + loop.first_word;
  const ColumnId* columns = job.columns + loop.first_column;
  if (block >= job.long_blocks) {
    const std::uint32_t index = (block - job.long_blocks) * long_segment_threads + threadIdx.x;
    if (index >= view.rows.segments) return;
    const Segment segment = view.segment(index);
    if (segment.count >= job.long_rows) return;
    return exact_steps(loop.shape, words, segment.state, segment.count, view.columns + segment.first, columns,
                       view.column_stride, segment.symbol, view.capped);
  }

  const std::uint32_t index = find_long_segment(view.rows, block, job.long_rows);
  if (index == Rows::no_segment) return;
  const Segment segment = view.segment(index);
  __shared__ alignas(double2) double room[2 * loop_tile_cells];
  const Tiles<0> tiles{room, loop.inputs, loop.columns, loop.row_bits, static_cast<int>(segment.count)};
  if (threadIdx.x >= 32) return tiles.move<loop_tile_cells / movers>(view, columns, segment.first);
  tiles.step([&](double* tile, std::uint32_t rows) {
    if (threadIdx.x != 0) return;
    std::uint32_t done = rows / loop_row_multiple * loop_row_multiple;
    if (done > 0 && optimistic_steps(loop.shape, words, segment.state, done, tile) == 0) done = 0;
    if (done < rows)
      exact_steps(loop.shape, words, segment.state, rows - done, tile + done, job.columns, tiles.tile_rows(),
                  segment.symbol, view.capped);
  });
}
