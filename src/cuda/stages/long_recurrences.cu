#include <set>

#include "cuda/stages/long_recurrences.cuh"
#include "cuda/stages/long_segments.cuh"
#include "ops/recurrence.hpp"
#include "ops/visit.hpp"

namespace tapewarp::cuda {
namespace {

using Bundle = LongRecurrences::Bundle;

constexpr int row_bits = 7;
constexpr int tile_rows = 1 << row_bits;
static_assert(tile_rows == movers);
/// Keeps the lanes in different banks, and their rows in aligned pairs.
constexpr int gap = 2;
/// More blocks than this would wait for each other, and a thread for each is then quicker.
constexpr std::size_t most_long_segments = 1536;
constexpr std::size_t shortest_long_segment = 512;

/// Steps a warm recurrence through a whole tile, or returns false. Averages take their inputs to be such as
/// they accept, and check that off the cycle.
template <class Recurrence>
__device__ bool step_tile(Recurrence& stored, const double2* a, const double2* b, ops::Parameters parameters,
                          double2* out) {
  constexpr int pairs = 4;
  Recurrence state = stored;
  // As a float, the high half of a number is finite only below 2^1017. Floats have a pipe of their own.
  float doubt = 0;
  const auto step = [&](double x, double y) {
    if constexpr (requires { state.template step_accepted<true>(x, y, parameters); }) {
      doubt = fmaf(__int_as_float(__double2hiint(x)), 0, doubt);
      if (Recurrence::reads_b) doubt = fmaf(__int_as_float(__double2hiint(y)), 0, doubt);
      return state.template step_accepted<true>(x, y, parameters);
    } else {
      return state.template step<true>(x, y, parameters);
    }
  };
  double2 x[pairs];
  double2 y[pairs] = {};
  const auto load = [&](int i) {
    x[i % pairs] = a[i];
    if (Recurrence::reads_b) y[i % pairs] = b[i];
  };
#pragma unroll
  for (int i = 0; i < pairs; ++i) load(i);
#pragma unroll
  for (int i = 0; i < tile_rows / 2; ++i) {
    const double first = step(x[i % pairs].x, y[i % pairs].x);
    const double second = step(x[i % pairs].y, y[i % pairs].y);
    if (i + pairs < tile_rows / 2) load(i + pairs);
    out[i] = {first, second};
  }
  if (doubt == 0) stored = state;
  return doubt == 0;
}

template <class Recurrence>
__device__ void take_steps(Recurrence& state, ops::Parameters parameters, const double* a, const double* b,
                           double* out, int rows) {
  if (rows == tile_rows && state.is_warm(parameters) &&
      step_tile(state, reinterpret_cast<const double2*>(a), reinterpret_cast<const double2*>(b), parameters,
                reinterpret_cast<double2*>(out)))
    return;
#pragma unroll 1
  for (int i = 0; i < rows; ++i) out[i] = state.template step<false>(a[i], b[i], parameters);
}

__global__ void __launch_bounds__(long_segment_threads, 3)
    long_recurrences_kernel(const __grid_constant__ FrameView view, const Bundle* __restrict__ bundles,
                            std::uint32_t count, std::uint32_t long_rows) {
  const std::uint32_t index = find_long_segment(view.rows, blockIdx.x / count, long_rows);
  if (index == Rows::no_segment) return;
  const Segment segment = view.segment(index);
  const Bundle& bundle = bundles[blockIdx.x % count];
  __shared__ alignas(double2) double room[2 * Bundle::max_columns * (tile_rows + gap)];
  const Tiles<gap> tiles{room, bundle.inputs, bundle.inputs + bundle.tasks, row_bits,
                         static_cast<int>(segment.count)};
  if (threadIdx.x >= 32) return tiles.move<Bundle::max_columns>(view, bundle.columns, segment.first);

  const bool has_task = threadIdx.x < bundle.tasks;
  const std::uint32_t lane = has_task ? threadIdx.x : 0;
  const Task& task = bundle.task[lane];
  const ops::Parameters parameters = task.parameters;
  const int a = bundle.a[lane] * (tile_rows + gap);
  const int b = bundle.b[lane] * (tile_rows + gap);
  const int out = (bundle.inputs + lane) * (tile_rows + gap);
  ops::visit<OpClass::recurrence>(task.op, [&](auto tag) {
    auto& stored = *segment.state_at<ops::Recurrence<decltype(tag)::value>>(task.offset);
    auto state = stored;
    tiles.step([&](double* tile, int rows) {
      if (has_task) take_steps(state, parameters, tile + a, tile + b, tile + out, rows);
    });
    if (has_task) stored = state;
  });
}

Bundle make_bundle(std::span<const Task> tasks, const std::set<ColumnId>& inputs) {
  Bundle bundle{static_cast<std::uint32_t>(tasks.size()), static_cast<std::uint32_t>(inputs.size())};
  std::ranges::copy(inputs, bundle.columns);
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    bundle.task[i] = tasks[i];
    bundle.a[i] = std::distance(inputs.begin(), inputs.find(tasks[i].a.column));
    bundle.b[i] = std::distance(inputs.begin(), inputs.find(tasks[i].b.column));
    bundle.columns[inputs.size() + i] = tasks[i].out;
  }
  return bundle;
}

}  // namespace

LongRecurrences::LongRecurrences(Memory& memory, std::vector<Task> tasks) {
  std::ranges::stable_sort(tasks, {}, [](const Task& task) { return std::pair(task.op, task.a.column); });
  std::vector<Bundle> bundles;
  for (std::span<const Task> left = tasks; !left.empty();) {
    std::set<ColumnId> inputs;
    std::size_t taken = 0;
    for (; taken < std::min<std::size_t>(left.size(), Bundle::max_tasks) && left[taken].op == left[0].op;
         ++taken) {
      std::set<ColumnId> more = inputs;
      more.insert({left[taken].a.column, left[taken].b.column});
      if (more.size() + taken + 1 > Bundle::max_columns) break;
      inputs = std::move(more);
    }
    bundles.push_back(make_bundle(left.first(taken), inputs));
    left = left.subspan(taken);
  }
  bundles_.assign(memory, bundles);
  count_ = static_cast<std::uint32_t>(bundles.size());
}

std::uint32_t LongRecurrences::long_rows(const Rows& rows) const {
  return static_cast<std::uint32_t>(std::min<std::size_t>(
      std::max(shortest_long_segment, std::size_t{rows.count} * count_ / most_long_segments),
      rows.count + 1));
}

void LongRecurrences::run(cudaStream_t stream, const FrameView& view) const {
  const std::uint32_t rows = long_rows(view.rows);
  launch(long_recurrences_kernel, {blocks_for(view.rows.count, rows) * count_, long_segment_threads, stream},
         view, bundles_.data(), count_, rows);
}

}  // namespace tapewarp::cuda
