#pragma once

#include "cuda/serial/span_passes.cuh"

namespace tapewarp::cuda {

/// A warp's shared memory.
struct alignas(16) FoldRoom {
  double a[32];
  double b[32];
  double sums[32 * 4];
};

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

  __device__ bool is_long() const { return count_ > 64; }

  __device__ void run_alone() {
    constexpr int together = 8;
    for (int first = 0; first < count_; first += together) {
      ops::Sample samples[together];
#pragma unroll
      for (int i = 0; i < together; ++i) samples[i] = sample(min(first + i, count_ - 1));
#pragma unroll
      for (int i = 0; i < together; ++i) {
        if (first + i < count_) store(first + i, sum_ = W::add(sum_, samples[i], centre_, offset(first + i)));
      }
    }
  }

  /// One lane takes the steps. All load the samples, far ahead of it, and store the sums.
  __device__ void run_in_warp(FoldRoom& room) {
    static_assert(sizeof(Sum) * 32 <= sizeof room.sums);
    Sum* const sums = reinterpret_cast<Sum*>(room.sums);
    const int lane = threadIdx.x % 32;
    const auto load = [&](int i) { return i < count_ ? sample(i) : ops::Sample{}; };
    ops::Sample ahead[] = {load(lane), load(32 + lane), load(64 + lane)};
    const auto take_tile = [&](int first, ops::Sample& own) {
      room.a[lane] = own.a;
      if (W::reads_b) room.b[lane] = own.b;
      own = load(first + 96 + lane);
      __syncwarp();
      if (lane == 0) {
#pragma unroll
        for (int i = 0; i < 32; ++i)
          sums[i] = sum_ = W::add(sum_, {room.a[i], W::reads_b ? room.b[i] : 0}, centre_, offset(first + i));
      }
      __syncwarp();
      if (first + lane < count_) store(first + lane, sums[lane]);
    };
    for (int first = 0; first < count_; first += 96) {
#pragma unroll
      for (int tile = 0; tile < 3; ++tile) take_tile(first + 32 * tile, ahead[tile]);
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
    return {a_[cell(i)], W::reads_b ? b_[cell(i)] : 0};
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

/// A whole warp calls this, with a row of the frame in each lane. Long blocks take all of its lanes in turn.
__device__ inline void fold_blocks(const SpanJob& job, std::uint32_t row, bool begins_block, bool forwards,
                                   FoldRoom& room) {
  const auto fold_all = [&](auto tag, auto direction) {
    const auto fold_at = [&](std::uint32_t first_row) {
      const SpanRows rows(job, job.view.rows.segment[first_row]);
      return Fold<ops::Window<decltype(tag)::value>, decltype(direction)::value>(
          rows, first_row - rows.segment.first);
    };
    bool is_long = false;
    if (begins_block) {
      auto fold = fold_at(row);
      is_long = fold.is_long();
      if (!is_long) fold.run_alone();
    }
    for (unsigned lanes = __ballot_sync(all_lanes, is_long); lanes != 0; lanes &= lanes - 1)
      fold_at(__shfl_sync(all_lanes, row, __ffs(lanes) - 1)).run_in_warp(room);
  };
  ops::visit<OpClass::window>(job.tasks[blockIdx.y].node.step.op, [&](auto tag) {
    forwards ? fold_all(tag, std::true_type{}) : fold_all(tag, std::false_type{});
  });
}

}  // namespace tapewarp::cuda
