#pragma once

#include "ops/series.hpp"
#include "ops/stamp.hpp"
#include "ops/window.hpp"

// Windows that move one step at a time, and may hold a different number of steps at each.
namespace tapewarp::ops {

/// Which of a node's own steps are in its window. It starts as zero bytes, and checkpoints hold these fields.
struct Span {
  std::uint64_t steps;  ///< taken before this one
  std::uint64_t front;  ///< the oldest in the window
  std::uint64_t pivot;  ///< where the sums' suffixes end and their prefix begins
  Nanos dropped;        ///< the stamp of the newest step that the cap pushed out, or 0

  TAPEWARP_SHARED std::int64_t count() const { return static_cast<std::int64_t>(steps - front) + 1; }

  /// Moves on to the last `n` steps, and returns whether there are that many.
  TAPEWARP_SHARED bool cover_steps(std::int64_t n) {
    if (count() > n) ++front;
    return count() == n;
  }

  /// Moves on to the steps within `duration` of `now`, and returns whether they are at most `cap`.
  TAPEWARP_SHARED bool cover_time(Nanos now, Nanos duration, std::int64_t cap, Nanos* stamps,
                                  std::uint64_t mask) {
    if (steps > 0 && stamps[(steps - 1) & mask] > now) now = stamps[(steps - 1) & mask];
    while (front < steps && stamps[front & mask] <= now - duration) ++front;
    if (count() > cap) dropped = stamps[front++ & mask];
    stamps[steps & mask] = now;
    return dropped == 0 || dropped <= now - duration;
  }
};

/// Derived from the history, so checkpoints leave it out.
template <class W>
struct SpanSums {
  using Sum = typename W::Sum;

  std::uint64_t& next_step;  ///< the step that may go on from `prefix`
  Sum& prefix;
  Sum* suffixes;  ///< a ring like those of the samples

  /// As in window_blocks.hpp, but a block ends when the window has left the block before it.
  TAPEWARP_SHARED double step(Span& span, const Series& a, const Series& b) const {
    const auto sample = [&](std::uint64_t at) {
      const auto row = static_cast<std::int64_t>(at - span.steps);
      return Sample{a[row], W::reads_b ? b[row] : 0};
    };
    const auto offset = [&](std::uint64_t at) { return static_cast<int>(at - span.pivot); };
    if (span.front > span.pivot) span.pivot = span.steps;
    const Sample centre = sample(span.pivot);

    std::uint64_t first_new = span.steps;
    if (span.pivot == span.steps || next_step != span.steps) {
      Sum sum = W::empty();
      for (std::uint64_t at = span.pivot; at-- > span.front;) {
        suffixes[at & a.mask] = sum = W::add(sum, sample(at), centre, offset(at));
      }
      prefix = W::empty();
      first_new = span.pivot;
    }
    for (std::uint64_t at = first_new; at <= span.steps; ++at) {
      prefix = W::add(prefix, sample(at), centre, offset(at));
    }
    next_step = span.steps + 1;
    const Sum sum = span.front < span.pivot ? W::join(suffixes[span.front & a.mask], prefix) : prefix;
    return W::finish(sum, centre, offset(span.steps), Divisor(span.count())).value;
  }
};

}  // namespace tapewarp::ops
