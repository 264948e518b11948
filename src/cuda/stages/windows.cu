// A thread for each window and run, which is at most a few hundred rows of one symbol. The sums are those of
// window_blocks.hpp, but a thread walks its run backwards for the suffixes and forwards for the prefixes, so
// that a warp stays together wherever its lanes' blocks begin.
#include <algorithm>
#include <bit>

#include "cuda/stages/kernels.cuh"
#include "cuda/stages/runs.cuh"
#include "cuda/stages/warp_tile.cuh"
#include "engine/task_views.hpp"
#include "ops/visit.hpp"

namespace tapewarp::cuda {
namespace {

constexpr unsigned threads = 64;
/// Of the cache. A run reads its samples three times, so fewer warps with more cache are quicker.
constexpr int shared_percent = 55;
constexpr int tile_rows = WarpTile::rows;

/// Its rows count from its segment's first.
template <class W>
class Walk {
 public:
  using Sum = typename W::Sum;
  static constexpr int width = sizeof(Sum) / sizeof(double);

  __device__ Walk(const ops::WindowRun<W>& run, int begin, int end)
      : run_(run), begin_(begin), end_(end), divisor_(run.n) {
    if (begin == end) return;
    position_ = run.position(begin);
    centre_ = sample(begin - position_);
#pragma unroll 4
    for (int p = 0; p < position_; ++p) prefix_ = W::add(prefix_, sample(begin - position_ + p), centre_, p);
  }

  /// There is no room for all suffixes, so this keeps the one that each tile goes on from.
  __device__ void mark_tiles(Sum* marks) const {
    if (begin_ == end_) return;
    Suffix suffix{W::empty(), {}, run_.n - 1};
    int row = end_ - 1 + run_.n - 1 - (position_ + end_ - 1 - begin_) % run_.n;
    for (int tile = (end_ - 1 - begin_) / tile_rows; tile >= 0; --tile) {
#pragma unroll 4
      for (const int stop = min(end_, begin_ + (tile + 1) * tile_rows); row >= stop; --row)
        step_back(suffix, row);
      for (int w = 0; w < width; ++w) __stcg(&marks[tile].at[w], suffix.sum.at[w]);
    }
  }

  /// Leaves the values in the first plane, and the means in the second. Tiles come in order.
  __device__ void run_tile(int tile, const Sum* marks, WarpTile* planes) {
    const int first = begin_ + tile * tile_rows;
    const int count = min(end_ - first, tile_rows);
    if (count <= 0) return;
    const int last_position = (position_ + count - 1) % run_.n;
    Suffix suffix{{}, sample(first + count - 1 - last_position), last_position};
    for (int w = 0; w < width; ++w) suffix.sum.at[w] = __ldcg(&marks[tile].at[w]);
#pragma unroll 4
    for (int i = count - 1; i >= 0; --i) {
      step_back(suffix, first + i);
      for (int w = 0; w < width; ++w) planes[w].of_lane()[i] = suffix.sum.at[w];
    }
#pragma unroll 4
    for (int i = 0; i < count; ++i) {
      const ops::Sample x{__ldg(run_.a.now + first + i), W::reads_b ? __ldg(run_.b.now + first + i) : 0};
      if (position_ == 0) centre_ = x, prefix_ = W::empty();
      prefix_ = W::add(prefix_, x, centre_, position_);
      Sum older;
      for (int w = 0; w < width; ++w) older.at[w] = planes[w].of_lane()[i];
      const ops::WindowResult result = W::finish(W::join(older, prefix_), centre_, position_, divisor_);
      planes[0].of_lane()[i] = result.value;
      if constexpr (gives_mean) planes[1].of_lane()[i] = result.mean;
      position_ = position_ + 1 == run_.n ? 0 : position_ + 1;
    }
  }

  static constexpr bool gives_mean = std::is_same_v<W, ops::Window<Op::window_variance>>;

 private:
  struct Suffix {
    Sum sum;
    ops::Sample centre;
    int position;  ///< of the next row to take
  };

  __device__ double value(const ops::Series& series, int row) const {
    const auto step = static_cast<std::uint32_t>(series.steps) + row;
    const double x =
        __ldg(row >= 0 ? series.now + row : series.ring + (step & static_cast<std::uint32_t>(series.mask)));
    return row >= earliest_ ? x : ops::undefined;
  }
  __device__ ops::Sample sample(int row) const {
    return {value(run_.a, row), W::reads_b ? value(run_.b, row) : 0};
  }

  /// Makes it the suffix of the window that ends at `row`.
  __device__ void step_back(Suffix& suffix, int row) const {
    const ops::Sample oldest = sample(row + 1 - run_.n);
    const bool whole_block = suffix.position == run_.n - 1;
    const Sum longer = W::add(suffix.sum, oldest, suffix.centre, suffix.position + 1 - run_.n);
    suffix.sum = longer;
    if (whole_block) suffix.sum = W::empty(), suffix.centre = oldest;
    suffix.position = suffix.position == 0 ? run_.n - 1 : suffix.position - 1;
  }

  const ops::WindowRun<W> run_;
  const int begin_;
  const int end_;
  const int earliest_ = run_.a.steps < run_.n ? -static_cast<int>(run_.a.steps) : -run_.n;
  const ops::Divisor divisor_;
  int position_ = 0;
  ops::Sample centre_{};
  Sum prefix_ = W::empty();
};

__host__ __device__ std::size_t marks_per_task(const Rows& rows) {
  return rows.count / tile_rows + rows.segments + 1;
}

template <class W>
__device__ void run_window(const FrameView& view, const Task& task, Run run, double* scratch,
                           WarpTile::Target* targets, WarpTile* planes) {
  const Segment segment = view.segment(run.segment);
  const ops::WindowRun<W> window = window_of<W>(task, segment, view);
  if (run.end > 0 && window.wants_cache(segment.count)) {
    window.cached(run.end, cache_of<W>(task, segment));
    run.end = 0;
  }
  const int count = run.end - run.begin;
  const int most = warp_max(count);
  if (most == 0) return;
  targets[threadIdx.x % 32] = {window.out + run.begin, count};
  targets[32 + threadIdx.x % 32] = {window.mean_out + run.begin, window.mean_out != nullptr ? count : 0};

  auto* marks =
      reinterpret_cast<typename W::Sum*>(scratch) + (segment.first + run.begin) / tile_rows + run.segment;
  Walk<W> walk(window, run.begin, run.end);
  walk.mark_tiles(marks);
  for (int first = 0; first < most; first += tile_rows) {
    walk.run_tile(first / tile_rows, marks, planes);
#pragma unroll 1
    for (int plane = 0; plane < (Walk<W>::gives_mean ? 2 : 1); ++plane)
      planes[plane].write(targets + 32 * plane, first);
  }
}

__host__ __device__ constexpr std::size_t warp_bytes(std::uint32_t width) {
  return 64 * sizeof(WarpTile::Target) + width * sizeof(WarpTile);
}

__global__ void __launch_bounds__(threads, 10)
    windows_kernel(const FrameView view, const Task* __restrict__ tasks, const TaskGroup* __restrict__ groups,
                   std::uint32_t width, double* scratch) {
  extern __shared__ WarpTile::Target shared[];
  const TaskGroup group = groups[blockIdx.y];
  // The last runs are the longest, so they start first.
  const std::size_t item = std::size_t{gridDim.x - 1 - blockIdx.x} * threads + threadIdx.x;
  if (item / 32 * 32 >= runs_of(view.rows, group.run_rows) * group.count) return;
  const std::uint32_t index = group.first + item % group.count;
  const Task& task = tasks[index];
  const Run run = find_run(view.rows, item / group.count, group.run_rows);
  WarpTile::Target* targets = shared + threadIdx.x / 32 * (warp_bytes(width) / sizeof(WarpTile::Target));
  ops::visit<OpClass::window>(task.op, [&](auto tag) {
    run_window<ops::Window<decltype(tag)::value>>(view, task, run,
                                                  scratch + index * marks_per_task(view.rows) * width,
                                                  targets, reinterpret_cast<WarpTile*>(targets + 64));
  });
}

}  // namespace

std::uint32_t window_run_rows(const Task& task) {
  // A run begins by summing up to a window's length again.
  return std::max(128U, std::bit_ceil(static_cast<std::uint32_t>(task.parameters.length)));
}

void launch_windows(cudaStream_t stream, const FrameView& view, const GroupedTasks& windows, Memory& memory,
                    Array<double>& scratch) {
  std::size_t items = 0;
  std::uint32_t width = 0;
  for (const TaskGroup& group : windows.host_groups) {
    items = std::max(items, runs_of(view.rows, group.run_rows) * group.count);
    ops::visit<OpClass::window>(group.op, [&](auto tag) {
      width = std::max<std::uint32_t>(width, Walk<ops::Window<decltype(tag)::value>>::width);
    });
  }
  static const cudaError_t preference =
      cudaFuncSetAttribute(windows_kernel, cudaFuncAttributePreferredSharedMemoryCarveout, shared_percent);
  TAPEWARP_CUDA_CHECK(preference);
  launch(windows_kernel,
         {dim3(blocks_for(items, threads), windows.host_groups.size()), threads, stream,
          threads / 32 * warp_bytes(width)},
         view, windows.tasks.data(), windows.groups.data(), width,
         scratch.reserve(memory, windows.count * marks_per_task(view.rows) * width));
}

}  // namespace tapewarp::cuda
