// Interprets a pass of fused maps. Each thread takes a few rows through every instruction, so that values
// stay in registers and shared memory, and decoding an instruction is paid once for all of them.
#include "cuda/compiled/compiling.hpp"
#include "cuda/compiled/map_code.hpp"
#include "cuda/stages/maps.cuh"
#include "ops/map.hpp"

namespace tapewarp::cuda {
namespace {

constexpr unsigned threads = 128;
/// A shorter job would end before the driver does, and then wait for it.
constexpr std::uint64_t rows_before_compiling = 1 << 22;

template <int rows>
__global__ void __launch_bounds__(threads)
    maps_kernel(const FrameView view, const Instruction* __restrict__ instructions, std::uint32_t count,
                const double* __restrict__ constants) {
  __shared__ double locals[max_locals][rows][threads];
  const std::uint32_t first = blockIdx.x * rows * threads + threadIdx.x;
  if (first >= view.rows.count) return;
  const std::uint32_t left = view.rows.count - first;
  double* const columns = view.columns + first;
  double result[rows] = {};

  const auto load = [&](Operand operand, double(&values)[rows]) {
    if (operand.kind == Operand::Kind::column) {
      const double* column = columns + operand.index * view.column_stride;
      for (int r = 0; r < rows; ++r) values[r] = r * threads < left ? column[r * threads] : 1.0;
    } else if (operand.kind == Operand::Kind::local) {
      for (int r = 0; r < rows; ++r) values[r] = locals[operand.index][r][threadIdx.x];
    } else if (operand.kind == Operand::Kind::constant) {
      const double constant = constants[operand.index];
      for (int r = 0; r < rows; ++r) values[r] = constant;
    } else {
      for (int r = 0; r < rows; ++r) values[r] = result[r];
    }
  };

  for (std::uint32_t i = 0; i < count; ++i) {
    const Instruction instruction = instructions[i];
    double a[rows];
    double b[rows];
    load(instruction.arguments[0], a);
    load(instruction.arguments[1], b);
    ops::visit<OpClass::map>(instruction.op, [&](auto tag) {
      constexpr Op op = decltype(tag)::value;
      double c[rows] = {};
      if constexpr (ops::argument_count<op> == 3) load(instruction.arguments[2], c);
#pragma unroll
      for (int r = 0; r < rows; ++r) result[r] = ops::map<op>(a[r], b[r], c[r]);
    });
    if (instruction.result.kind == Operand::Kind::column) {
      double* column = columns + instruction.result.index * view.column_stride;
      for (int r = 0; r < rows; ++r) {
        if (r * threads < left) column[r * threads] = result[r];
      }
    } else if (instruction.result.kind == Operand::Kind::local) {
      for (int r = 0; r < rows; ++r) locals[instruction.result.index][r][threadIdx.x] = result[r];
    }
  }
}

void interpret(cudaStream_t stream, const FrameView& view, std::span<const Instruction> instructions,
               const double* constants) {
  // Until the card is full, more threads beat more rows for each.
  const bool few = view.rows.count < 100'000;
  launch(few ? maps_kernel<1> : maps_kernel<4>,
         {blocks_for(view.rows.count, threads * (few ? 1 : 4)), threads, stream}, view, instructions.data(),
         static_cast<std::uint32_t>(instructions.size()), constants);
}

}  // namespace

MapPass::MapPass(Memory& memory, std::span<const Instruction> maps) {
  const Instruction* on_card = instructions_.assign(memory, maps);
  for (const std::span<const Instruction> piece : cut_maps(maps)) {
    Piece& added = pieces_.emplace_back(Piece{{on_card + (piece.data() - maps.data()), piece.size()}});
    if (piece.size() > max_compiled_maps) continue;
    added.kernel.emplace(maps_kernel_name, key_of_maps(piece),
                         [own = std::vector(piece.begin(), piece.end())] { return write_maps(own); });
  }
}

void MapPass::run(cudaStream_t stream, const FrameView& view, const double* constants) {
  rows_ += view.rows.count;
  const bool pays = rows_ >= rows_before_compiling || compiling == Compiling::at_first_use;
  for (Piece& piece : pieces_) {
    if (pays && piece.kernel && piece.kernel->is_ready()) {
      piece.kernel->launch({blocks_for(view.rows.count, compiled_map_threads), compiled_map_threads, stream},
                           view.columns, view.column_stride, std::uint64_t{view.rows.count}, constants);
    } else {
      interpret(stream, view, piece.on_card, constants);
    }
  }
}

}  // namespace tapewarp::cuda
