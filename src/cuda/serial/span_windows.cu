// The sums of ops/span.hpp, taken apart. A thread for each row finds where its window begins, and at the end
// joins a suffix to a prefix. In between, a symbol's rows are cut at the pivots, and each of these blocks is
// folded on its own, forwards for its prefixes and backwards for the suffixes before it.
#include "cuda/serial/span_windows.cuh"
#include "cuda/stages/kernels.cuh"
#include "cuda/stages/warp_tile.cuh"
#include "engine/device.hpp"
#include "engine/serial.hpp"

namespace tapewarp::cuda {
namespace {

constexpr unsigned threads = 128;
/// Rings up to this size are kept for the next batch, even if the window needs far less.
constexpr std::uint64_t max_idle_capacity = 4096;
constexpr std::uint32_t not_whole = 1U << 31;

struct Job {
  FrameView view;
  const SpanWindows::Task* tasks;
  std::uint64_t* scratch;
  SpanWindows::Note* notes;
  Resizer resize;
};

/// One task over one segment. Its rows count from the segment's first, and `span` is that before them.
struct SpanRows {
  const FrameView& view;
  const LoneNode& node;
  const SerialStep& step = node.step;
  const Segment segment;
  WindowState& state = *segment.state_at<WindowState>(step.offset);
  const ops::Span span = state.span;
  const std::uint64_t mask = state.mask();
  SpanWindows::Note& note;
  std::uint64_t* const scratch;

  __device__ SpanRows(const Job& job, std::uint32_t index)
      : view(job.view),
        node(job.tasks[blockIdx.y].node),
        segment(view.segment(index)),
        note(job.notes[std::size_t{blockIdx.y} * view.rows.segments + index]),
        scratch(job.scratch + job.tasks[blockIdx.y].scratch_at * view.rows.count) {}

  __device__ std::uint32_t* numbers(std::size_t list) const {
    return reinterpret_cast<std::uint32_t*>(scratch) + list * view.rows.count + segment.first;
  }
  /// These two count steps from the span's front. A front may have `not_whole` set.
  __device__ std::uint32_t* fronts() const { return numbers(0); }
  __device__ std::uint32_t* pivots() const { return numbers(1); }
  /// At the first row of each block, and 0 at the others.
  __device__ std::uint32_t* block_ends() const { return numbers(2); }
  template <class Sum>
  __device__ Sum* prefixes() const {
    return reinterpret_cast<Sum*>(scratch + 2 * std::size_t{view.rows.count}) + segment.first;
  }

  __device__ std::uint64_t front(std::uint32_t i) const { return span.front + (fronts()[i] & ~not_whole); }
  __device__ Nanos& stamp(std::uint64_t at) const {
    return state.ring<Nanos>(step.shape.rings - 1)[at & mask];
  }
  template <class W>
  __device__ ops::Sample sample(std::uint64_t at) const {
    return {state.ring(0)[at & mask], W::reads_b ? state.ring(1)[at & mask] : 0};
  }
  __device__ bool is_window() const { return ops::is_in<OpClass::window>(step.op); }
};

__device__ std::uint32_t thread_index() {
  return blockIdx.x * threads + threadIdx.x;
}

__global__ void fit_kernel(const __grid_constant__ Job job) {
  if (thread_index() >= job.view.rows.segments) return;
  const SpanRows rows(job, thread_index());
  rows.note = {};
  const std::uint64_t steps = rows.state.kept(rows.step.most_kept) + rows.segment.count;
  if (!rows.state.suits(steps)) job.resize(rows.state.resized(rows.step.shape, steps, rows.step.most_kept));
}

__global__ void append_kernel(const __grid_constant__ Job job) {
  const std::uint32_t row = thread_index();
  if (row >= job.view.rows.count) return;
  const SpanRows rows(job, job.view.rows.segment[row]);
  const std::uint64_t at = rows.span.steps + (row - rows.segment.first);
  rows.state.ring(0)[at & rows.mask] = rows.node.a.at(job.view, row);
  if (ops::remembers_b(rows.step.op)) rows.state.ring(1)[at & rows.mask] = rows.node.b.at(job.view, row);
  if (rows.step.duration == 0) return;
  const Nanos now = rows.stamp(at) = ops::stamp_nanos(rows.node.c.at(job.view, row));
  if (at > 0 && now < (row > rows.segment.first ? ops::stamp_nanos(rows.node.c.at(job.view, row - 1))
                                                : rows.stamp(at - 1)))
    rows.note.is_out_of_order = true;
}

/// A step with an earlier time than the one before counts as simultaneous. A warp takes each segment.
__global__ void order_kernel(const __grid_constant__ Job job) {
  if (thread_index() / 32 >= job.view.rows.segments) return;
  const SpanRows rows(job, thread_index() / 32);
  if (!rows.note.is_out_of_order) return;
  const std::uint32_t lane = threadIdx.x % 32;
  long long latest = rows.span.steps > 0 ? rows.stamp(rows.span.steps - 1) : 0;
  for (std::uint32_t i = lane; i - lane < rows.segment.count; i += 32) {
    if (i < rows.segment.count) latest = max(latest, static_cast<long long>(rows.stamp(rows.span.steps + i)));
    for (int distance = 1; distance < 32; distance *= 2)
      latest = max(latest, __shfl_up_sync(all_lanes, latest, distance));
    if (i < rows.segment.count) rows.stamp(rows.span.steps + i) = latest;
    latest = __shfl_sync(all_lanes, latest, 31);
  }
}

/// What `Span::cover_steps` and `Span::cover_time` would come to.
__global__ void fronts_kernel(const __grid_constant__ Job job) {
  const std::uint32_t row = thread_index();
  if (row >= job.view.rows.count) return;
  const SpanRows rows(job, job.view.rows.segment[row]);
  const std::uint32_t i = row - rows.segment.first;
  const auto own = static_cast<std::uint32_t>(rows.span.steps - rows.span.front) + i;
  const auto most = static_cast<std::uint32_t>(rows.step.parameters.length);
  const std::uint32_t least_front = own >= most ? own + 1 - most : 0;
  std::uint32_t front = least_front;
  bool whole = own + 1 >= most;
  if (rows.step.duration != 0) {
    const Nanos since = rows.stamp(rows.span.front + own) - rows.step.duration;
    const Nanos* stamps = &rows.stamp(0);
    front = first_not(0, own,
                      [&](std::uint32_t k) { return stamps[(rows.span.front + k) & rows.mask] <= since; });
    whole = front >= least_front && (rows.span.dropped == 0 || rows.span.dropped <= since);
    if (front < least_front) {
      front = least_front;
      atomicMax(&rows.note.dropped, rows.stamp(rows.span.front + front - 1));
    }
  }
  rows.fronts()[i] = whole ? front : front | not_whole;
  rows.block_ends()[i] = 0;
}

/// A block ends at the first row whose window has left the block's pivot.
__global__ void blocks_kernel(const __grid_constant__ Job job) {
  if (thread_index() >= job.view.rows.segments) return;
  const SpanRows rows(job, thread_index());
  if (!rows.is_window()) return;
  const std::uint32_t count = rows.segment.count;
  std::uint64_t pivot = rows.front(0) > rows.span.pivot ? rows.span.steps : rows.span.pivot;
  for (std::uint32_t begin = 0; begin < count; pivot = rows.span.steps + begin) {
    const auto is_within = [&](std::uint32_t i) { return rows.front(i) <= pivot; };
    std::uint32_t reach = 1;
    while (begin + reach < count && is_within(begin + reach)) reach *= 2;
    begin = rows.block_ends()[begin] = first_not(begin + reach / 2 + 1, min(begin + reach, count), is_within);
  }
}

/// The prefixes of the block that begins at a row, or the suffixes before its pivot.
template <class W, bool forwards>
class Fold {
 public:
  using Sum = typename W::Sum;

  __device__ Fold(const SpanRows& rows, std::uint32_t begin)
      : a_(rows.state.ring(0)),
        b_(rows.state.ring(1)),
        mask_(static_cast<std::uint32_t>(rows.mask)),
        sums_(forwards ? rows.prefixes<Sum>() : rows.state.ring<Sum>(rows.step.shape.rings)),
        pivots_(rows.pivots()) {
    const ops::Span& span = rows.span;
    const bool goes_on = begin == 0 && rows.front(0) <= span.pivot && span.pivot != span.steps;
    const std::uint64_t pivot = goes_on ? span.pivot : span.steps + begin;
    const bool is_cached = goes_on && rows.state.derived == span.steps;
    centre_ = rows.sample<W>(pivot);
    pivot_ = static_cast<std::uint32_t>(pivot);
    pivot_from_front_ = static_cast<std::uint32_t>(pivot - span.front);
    pivot_row_ = static_cast<int>(pivot - span.steps);
    if (!forwards) {
      first_ = -1;
      count_ = is_cached ? 0 : static_cast<int>(pivot - rows.front(begin));
      return;
    }
    if (is_cached) sum_ = rows.state.prefix<Sum>(), first_ = -pivot_row_;
    count_ = static_cast<int>(rows.block_ends()[begin]) - pivot_row_ - first_;
  }

  __device__ bool is_long() const { return count_ > 96; }

  __device__ void run_alone() {
#pragma unroll 4
    for (int i = 0; i < count_; ++i) store(i, sum_ = W::add(sum_, sample(i), centre_, offset(i)));
  }

  /// Each lane takes every step, but loads and stores only its own, and the loads are far ahead.
  __device__ void run_in_warp() {
    const int lane = threadIdx.x % 32;
    const auto load = [&](int i) { return i < count_ ? sample(i) : ops::Sample{}; };
    ops::Sample ahead[] = {load(lane), load(32 + lane), load(64 + lane)};
    for (int tile = 0; tile < count_; tile += 32) {
      const ops::Sample own = ahead[0];
      ahead[0] = ahead[1], ahead[1] = ahead[2], ahead[2] = load(tile + 96 + lane);
      Sum kept;
#pragma unroll
      for (int i = 0; i < 32; ++i) {
        const ops::Sample x{__shfl_sync(all_lanes, own.a, i),
                            W::reads_b ? __shfl_sync(all_lanes, own.b, i) : 0};
        sum_ = W::add(sum_, x, centre_, offset(tile + i));
        if (i == 0 || i == lane) kept = sum_;
      }
      if (tile + lane < count_) store(tile + lane, kept);
    }
  }

 private:
  /// From the pivot.
  __device__ int offset(int i) const {
    return forwards ? first_ + i : first_ - i;
  }
  __device__ std::uint32_t cell(int i) const {
    return (pivot_ + offset(i)) & mask_;
  }
  __device__ ops::Sample sample(int i) const {
    return {__ldg(a_ + cell(i)), W::reads_b ? __ldg(b_ + cell(i)) : 0};
  }
  __device__ void store(int i, const Sum& sum) const {
    if (!forwards) {
      sums_[cell(i)] = sum;
    } else if (const int row = pivot_row_ + offset(i); row >= 0) {
      sums_[row] = sum;
      pivots_[row] = pivot_from_front_;
    }
  }

  const double* a_;
  const double* b_;
  std::uint32_t mask_;
  Sum* sums_;
  std::uint32_t* pivots_;
  std::uint32_t pivot_;
  std::uint32_t pivot_from_front_;
  int pivot_row_;  // negative if it is in an earlier batch
  int first_ = 0;
  int count_;
  ops::Sample centre_;
  Sum sum_ = W::empty();
};

template <class W, bool forwards>
__device__ void fold_blocks(const Job& job, std::uint32_t row, bool begins_block) {
  const auto fold_at = [&](std::uint32_t first_row) {
    const SpanRows rows(job, job.view.rows.segment[first_row]);
    return Fold<W, forwards>(rows, first_row - rows.segment.first);
  };
  bool is_long = false;
  if (begins_block) {
    Fold<W, forwards> fold = fold_at(row);
    is_long = fold.is_long();
    if (!is_long) fold.run_alone();
  }
  for (unsigned lanes = __ballot_sync(all_lanes, is_long); lanes != 0; lanes &= lanes - 1)
    fold_at(row - threadIdx.x % 32 + __ffs(lanes) - 1).run_in_warp();
}

/// Even blocks of threads fold forwards, and odd ones backwards.
__global__ void __launch_bounds__(threads) folds_kernel(const __grid_constant__ Job job) {
  const SpanWindows::Task& task = job.tasks[blockIdx.y];
  if (!ops::is_in<OpClass::window>(task.node.step.op)) return;
  const std::uint32_t row = blockIdx.x / 2 * threads + threadIdx.x;
  bool begins_block = false;
  if (row < job.view.rows.count) {
    const SpanRows rows(job, job.view.rows.segment[row]);
    begins_block = rows.block_ends()[row - rows.segment.first] != 0;
  }
  ops::visit<OpClass::window>(task.node.step.op, [&](auto tag) {
    using W = ops::Window<decltype(tag)::value>;
    blockIdx.x % 2 == 0 ? fold_blocks<W, true>(job, row, begins_block)
                        : fold_blocks<W, false>(job, row, begins_block);
  });
}

__global__ void results_kernel(const __grid_constant__ Job job) {
  const std::uint32_t row = thread_index();
  if (row >= job.view.rows.count) return;
  const SpanRows rows(job, job.view.rows.segment[row]);
  const SerialStep& step = rows.step;
  const std::uint32_t i = row - rows.segment.first;
  const std::uint64_t at = rows.span.steps + i;
  const std::uint64_t front = rows.front(i);
  const auto count = static_cast<std::int64_t>(at - front + 1);
  const bool whole = (rows.fronts()[i] & not_whole) == 0;
  if (!whole && step.duration != 0) report_cap(job.view.capped->steps, rows.segment.symbol);
  double result = ops::undefined;
  if (rows.is_window() && whole) {
    const std::uint64_t pivot = rows.span.front + rows.pivots()[i];
    result = ops::visit<OpClass::window>(step.op, [&](auto tag) {
      using W = ops::Window<decltype(tag)::value>;
      using Sum = typename W::Sum;
      Sum sum = rows.prefixes<Sum>()[i];
      if (front < pivot) sum = W::join(rows.state.ring<Sum>(step.shape.rings)[front & rows.mask], sum);
      return W::finish(sum, rows.sample<W>(pivot), static_cast<int>(at - pivot), ops::Divisor(count)).value;
    });
  } else if (!rows.is_window() && (whole || step.duration == 0)) {
    const double* ring = rows.state.ring(0);
    result = ops::visit<OpClass::look_back>(step.op, [&](auto tag) {
      return ops::look_back<decltype(tag)::value>(
          {ring + (at & rows.mask), ring, rows.mask, at}, rows.node.b.at(job.view, row), 0,
          {step.duration == 0 ? step.parameters.length : count, step.parameters.value});
    });
  }
  job.view.column(step.column)[row] = result;
}

__global__ void commit_kernel(const __grid_constant__ Job job) {
  if (thread_index() >= job.view.rows.segments) return;
  const SpanRows rows(job, thread_index());
  const SerialStep& step = rows.step;
  const std::uint32_t last = rows.segment.count - 1;
  WindowState& state = rows.state;
  state.span.front = rows.front(last);
  state.span.steps += rows.segment.count;
  if (rows.note.dropped != 0) state.span.dropped = static_cast<Nanos>(rows.note.dropped);
  if (rows.is_window()) {
    state.span.pivot = rows.span.front + rows.pivots()[last];
    state.derived = state.span.steps;
    const std::uint32_t width = step.shape.item_words;
    const double* prefix =
        rows.prefixes<double>() - rows.segment.first + std::size_t{rows.segment.first + last} * width;
    for (std::uint32_t w = 0; w < width; ++w) (&state.prefix<double>())[w] = prefix[w];
  }
  // The rings had room for the whole batch, and the symbol may never step again.
  const std::uint64_t kept = state.kept(step.most_kept);
  if (state.block.capacity > max_idle_capacity && 8 * kept < state.block.capacity)
    job.resize(state.resized(step.shape, kept + 1, step.most_kept));
}

}  // namespace

SpanWindows::SpanWindows(Memory& memory, std::span<const LoneNode> nodes) : count_(nodes.size()) {
  std::vector<Task> tasks;
  for (const LoneNode& node : nodes) {
    tasks.push_back({node, scratch_words_});
    scratch_words_ += scratch_words(node.step);
  }
  tasks_.assign(memory, tasks);
}

void SpanWindows::run(PoolingAllocator& device, const FrameView& view, Scratch& scratch) const {
  for_each_launch(count_, [&](std::size_t first, std::size_t count) {
    const Job job{view, tasks_.data() + first, scratch.rows.reserve(device, scratch_words_ * view.rows.count),
                  scratch.notes.reserve(device, count * view.rows.segments), device.resizer()};
    const auto pass = [&](void (*kernel)(Job), std::uint32_t blocks) {
      launch(kernel, {dim3(blocks, count), threads, device.stream()}, job);
    };
    const std::uint32_t by_segment = blocks_for(view.rows.segments, threads);
    const std::uint32_t by_row = blocks_for(view.rows.count, threads);
    do {
      pass(fit_kernel, by_segment);
    } while (device.finish_resizes());
    pass(append_kernel, by_row);
    pass(order_kernel, blocks_for(view.rows.segments, threads / 32));
    pass(fronts_kernel, by_row);
    pass(blocks_kernel, by_segment);
    pass(folds_kernel, 2 * by_row);
    pass(results_kernel, by_row);
    pass(commit_kernel, by_segment);
    device.finish_resizes();
  });
}

}  // namespace tapewarp::cuda
