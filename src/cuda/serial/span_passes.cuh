#pragma once

#include "cuda/serial/span_windows.cuh"
#include "cuda/stages/warp_tile.cuh"
#include "engine/device.hpp"
#include "engine/serial.hpp"

// The sums of ops/span.hpp, taken apart into passes. Each row finds where its window begins, and at the end
// joins a suffix to a prefix. In between, a symbol's rows are cut at the pivots, and span_fold.cuh sums each
// of these blocks on its own.
namespace tapewarp::cuda {

struct SpanJob {
  FrameView view;
  const SpanWindows::Task* tasks;  ///< by the second dimension of the grid
  std::uint64_t* scratch;
  SpanWindows::Note* notes;
  std::uint32_t* blocks;  ///< how many each task has
  Resizer resize;
};

/// One task over one segment. Its rows count from the segment's first, and `span` is that before them. The
/// passes come in their order.
struct SpanRows {
  static constexpr std::uint32_t not_whole = 1U << 31;
  /// Rings up to this size are kept for the next batch, even if the window needs far less.
  static constexpr std::uint64_t max_idle_capacity = 4096;

  const SpanJob& job;
  const LoneNode& node = job.tasks[blockIdx.y].node;
  const SerialStep& step = node.step;
  std::uint64_t* const scratch = job.scratch + job.tasks[blockIdx.y].scratch_at * job.view.rows.count;
  const Segment segment;
  SpanWindows::Note& note;
  WindowState& state = *segment.state_at<WindowState>(step.offset);
  const ops::Span span = state.span;
  const std::uint64_t mask = state.mask();

  __device__ SpanRows(const SpanJob& all, std::uint32_t index)
      : job(all),
        segment(job.view.segment(index)),
        note(job.notes[std::size_t{blockIdx.y} * job.view.rows.segments + index]) {}

  __device__ std::uint32_t* numbers(std::size_t list) const {
    return reinterpret_cast<std::uint32_t*>(scratch) + list * job.view.rows.count + segment.first;
  }
  /// These two count steps from the span's front. A front may have `not_whole` set.
  __device__ std::uint32_t* fronts() const { return numbers(0); }
  __device__ std::uint32_t* pivots() const { return numbers(1); }
  /// At the first row of each block, and 0 at the others.
  __device__ std::uint32_t* block_ends() const { return numbers(2); }
  template <class Sum>
  __device__ Sum* prefixes() const {
    return reinterpret_cast<Sum*>(scratch + 2 * std::size_t{job.view.rows.count} +
                                  std::size_t{segment.first} * step.shape.item_words);
  }

  __device__ std::uint64_t front(std::uint32_t i) const { return span.front + (fronts()[i] & ~not_whole); }
  __device__ Nanos* stamps() const { return state.ring<Nanos>(step.shape.rings - 1); }
  template <class W>
  __device__ ops::Sample sample(std::uint64_t at) const {
    return {state.ring(0)[at & mask], W::reads_b ? state.ring(1)[at & mask] : 0};
  }
  __device__ bool is_window() const { return ops::is_in<OpClass::window>(step.op); }

  /// Asks for rings that hold the whole batch too, unless it has them.
  __device__ void fit() const {
    const std::uint64_t steps = state.kept(step.most_kept) + segment.count;
    note = {.is_waiting = !state.suits(steps)};
    if (note.is_waiting) job.resize(state.resized(step.shape, steps, step.most_kept));
  }

  __device__ void append(std::uint32_t i) const {
    const std::uint32_t row = segment.first + i;
    const std::uint64_t at = span.steps + i;
    state.ring(0)[at & mask] = node.a.at(job.view, row);
    if (ops::remembers_b(step.op)) state.ring(1)[at & mask] = node.b.at(job.view, row);
    if (step.duration == 0) return;
    const Nanos now = stamps()[at & mask] = ops::stamp_nanos(node.c.at(job.view, row));
    if (at > 0 && now < (i > 0 ? ops::stamp_nanos(node.c.at(job.view, row - 1)) : stamps()[(at - 1) & mask]))
      note.is_out_of_order = true;
  }

  /// A step with an earlier time than the one before counts as simultaneous. A whole warp calls this.
  __device__ void put_in_order() const {
    if (!note.is_out_of_order) return;
    const std::uint32_t lane = threadIdx.x % 32;
    Nanos* const ring = stamps();
    long long latest = span.steps > 0 ? ring[(span.steps - 1) & mask] : 0;
    for (std::uint32_t i = lane; i - lane < segment.count; i += 32) {
      Nanos& stamp = ring[(span.steps + i) & mask];
      if (i < segment.count) latest = max(latest, static_cast<long long>(stamp));
      for (int distance = 1; distance < 32; distance *= 2)
        latest = max(latest, __shfl_up_sync(all_lanes, latest, distance));
      if (i < segment.count) stamp = latest;
      latest = __shfl_sync(all_lanes, latest, 31);
    }
  }

  /// What `Span::cover_steps` and `Span::cover_time` would come to.
  __device__ void find_front(std::uint32_t i) const {
    const auto own = static_cast<std::uint32_t>(span.steps - span.front) + i;
    const auto most = static_cast<std::uint32_t>(step.parameters.length);
    std::uint32_t first = own >= most ? own + 1 - most : 0;
    bool whole = own + 1 >= most;
    std::uint32_t block_end = 0;
    if (step.duration != 0) {
      const Nanos* ring = stamps();
      const Nanos since = ring[(span.front + own) & mask] - step.duration;
      const std::uint32_t within = first_not_near(
          0, own, i + 1, [&](std::uint32_t k) { return ring[(span.front + k) & mask] <= since; });
      whole = within >= first && (span.dropped == 0 || span.dropped <= since);
      if (within < first) atomicMax(&note.dropped, ring[(span.front + first - 1) & mask]);
      first = max(first, within);
    } else if (is_window()) {
      // Blocks by count are all of one length.
      const auto past = static_cast<std::uint32_t>(span.steps - span.pivot);
      const std::uint32_t position = ((past >= most || span.front > span.pivot ? 0 : past) + i) % most;
      if (i == 0 || position == 0) block_end = min(segment.count, i + most - position);
    }
    fronts()[i] = whole ? first : first | not_whole;
    block_ends()[i] = block_end;
  }

  /// A block by duration ends at the first row whose window has left its pivot.
  __device__ void cut_blocks() const {
    if (!is_window() || step.duration == 0) return;
    std::uint64_t pivot = front(0) > span.pivot ? span.steps : span.pivot;
    for (std::uint32_t begin = 0, length = 1; begin < segment.count; pivot = span.steps + begin) {
      const std::uint32_t end = first_not_near(begin + 1, segment.count, length,
                                               [&](std::uint32_t i) { return front(i) <= pivot; });
      block_ends()[begin] = end;
      length = end - begin;
      begin = end;
    }
  }

  __device__ void write_result(std::uint32_t i) const {
    const std::uint32_t row = segment.first + i;
    const std::uint64_t at = span.steps + i;
    const std::uint64_t first = front(i);
    const auto count = static_cast<std::int64_t>(at - first + 1);
    const bool whole = (fronts()[i] & not_whole) == 0;
    if (!whole && step.duration != 0) report_cap(job.view.capped->steps, segment.symbol);
    double result = ops::undefined;
    if (is_window() && whole) {
      const std::uint64_t pivot = span.front + pivots()[i];
      result = ops::visit<OpClass::window>(step.op, [&](auto tag) {
        using W = ops::Window<decltype(tag)::value>;
        using Sum = typename W::Sum;
        Sum sum = prefixes<Sum>()[i];
        if (first < pivot) sum = W::join(state.ring<Sum>(step.shape.rings)[first & mask], sum);
        return W::finish(sum, sample<W>(pivot), static_cast<int>(at - pivot), ops::Divisor(count)).value;
      });
    } else if (!is_window() && (whole || step.duration == 0)) {
      const double* ring = state.ring(0);
      result = ops::visit<OpClass::look_back>(step.op, [&](auto tag) {
        return ops::look_back<decltype(tag)::value>(
            {ring + (at & mask), ring, mask, at}, node.b.at(job.view, row), 0,
            {step.duration == 0 ? step.parameters.length : count, step.parameters.value});
      });
    }
    job.view.column(step.column)[row] = result;
  }

  __device__ void commit() const {
    const std::uint32_t last = segment.count - 1;
    state.span.front = front(last);
    state.span.steps = span.steps + segment.count;
    if (note.dropped != 0) state.span.dropped = static_cast<Nanos>(note.dropped);
    if (is_window()) {
      state.span.pivot = span.front + pivots()[last];
      state.derived = state.span.steps;
      const std::size_t width = step.shape.item_words;
      for (std::size_t w = 0; w < width; ++w)
        (&state.prefix<double>())[w] = prefixes<double>()[last * width + w];
    }
    // The rings had room for the whole batch, and the symbol may never step again. Or they are nearly full,
    // and the next batch need not wait for more.
    const std::uint64_t kept = state.kept(step.most_kept);
    const std::uint64_t capacity = state.block.capacity;
    const std::uint64_t soon = kept + kept / 16 + 2;
    if ((capacity > max_idle_capacity && 8 * kept < capacity) || (step.duration != 0 && soon > capacity))
      job.resize.ask_ahead(state.resized(step.shape, soon, step.most_kept));
  }

 private:
  /// As `first_not`, where that is likely to be within about `reach` of `begin`.
  template <class Precedes>
  __device__ static std::uint32_t first_not_near(std::uint32_t begin, std::uint32_t end, std::uint32_t reach,
                                                 const Precedes& precedes) {
    for (; begin + reach < end && precedes(begin + reach); reach *= 2) begin += reach + 1;
    return first_not(begin, min(begin + reach, end), precedes);
  }
};

}  // namespace tapewarp::cuda
