#pragma once

#include "ops/op.hpp"
#include "ops/series.hpp"
#include "ops/stamp.hpp"

// Each recurrence is its state, which starts as zero bytes, and one step. Once `is_warm`, a caller may take
// the steps with `warm` set, which leaves the seeding out of its loop. Checkpoints hold these fields.
namespace tapewarp::ops {

template <Op op>
struct Recurrence;

template <>
struct Recurrence<Op::smooth> {
  static constexpr bool reads_b = false;
  double average;
  std::int64_t seen;

  /// Half the range, so that `a - average` cannot overflow and spoil the state for good.
  TAPEWARP_SHARED static bool accepts(double a) { return std::fabs(a) <= largest / 2; }
  TAPEWARP_SHARED bool is_warm(Parameters parameters) const { return seen >= parameters.length; }

  template <bool warm>
  TAPEWARP_SHARED double step(double a, double b, Parameters parameters) {
    return accepts(a) ? step_accepted<warm>(a, b, parameters) : undefined;
  }

  template <bool warm>
  TAPEWARP_SHARED double step_accepted(double a, double /*b*/, Parameters parameters) {
    if (warm || is_warm(parameters)) return average = std::fma(parameters.value, a - average, average);
    // A running mean, unlike a sum, is exact for a constant input.
    average += (a - average) / static_cast<double>(++seen);
    return is_warm(parameters) ? average : undefined;
  }
};

template <>
struct Recurrence<Op::smooth_held> {
  static constexpr bool reads_b = true;
  Recurrence<Op::smooth> inner;
  double shown;

  TAPEWARP_SHARED bool is_warm(Parameters parameters) const { return inner.is_warm(parameters); }

  template <bool warm>
  TAPEWARP_SHARED double step(double a, double b, Parameters parameters) {
    if (!Recurrence<Op::smooth>::accepts(a) || !is_defined(b)) return undefined;
    return step_accepted<warm>(a, b, parameters);
  }

  template <bool warm>
  TAPEWARP_SHARED double step_accepted(double a, double b, Parameters parameters) {
    const bool hold = (warm || is_warm(parameters)) & (a == 0) & (b == 0);
    const double average = inner.step_accepted<warm>(a, b, parameters);
    return shown = hold ? shown : average;
  }
};

template <>
struct Recurrence<Op::last> {
  static constexpr bool reads_b = true;
  double kept;
  std::int64_t has_kept;

  TAPEWARP_SHARED bool is_warm(Parameters) const { return has_kept != 0; }

  template <bool warm>
  TAPEWARP_SHARED double step(double a, double b, Parameters) {
    if (is_true(b)) *this = {a, 1};
    return warm || has_kept != 0 ? kept : undefined;
  }
};

template <>
struct Recurrence<Op::cooldown> {
  static constexpr bool reads_b = true;
  std::int64_t fired_at;
  std::int64_t has_fired;

  TAPEWARP_SHARED bool is_warm(Parameters) const { return true; }

  template <bool warm>
  TAPEWARP_SHARED double step(double a, double stamp, Parameters parameters) {
    const auto time = stamp_nanos(stamp);
    if (!is_true(a) || (has_fired != 0 && time - fired_at < parameters.length)) return 0;
    *this = {time, 1};
    return 1;
  }
};

/// A number that is undefined at first.
struct Memo {
  double kept;
  std::int64_t has_kept;

  TAPEWARP_SHARED bool is_warm(Parameters) const { return has_kept != 0; }
  TAPEWARP_SHARED double get() const { return has_kept != 0 ? kept : undefined; }
  /// An overflow is passed over like an undefined argument, so that it cannot spoil the state for good.
  TAPEWARP_SHARED double keep(double x) {
    if (is_defined(x)) *this = {x, 1};
    return x;
  }
};

template <>
struct Recurrence<Op::smooth_by> : Memo {
  static constexpr bool reads_b = true;

  template <bool warm>
  TAPEWARP_SHARED double step(double a, double weight, Parameters parameters) {
    const double before = warm || has_kept != 0 ? kept : is_defined(parameters.value) ? parameters.value : a;
    return keep(std::fma(weight, a - before, before));
  }
};

template <>
struct Recurrence<Op::total> : Memo {
  static constexpr bool reads_b = true;

  template <bool warm>
  TAPEWARP_SHARED double step(double a, double reset, Parameters) {
    if (is_true(reset)) kept = 0;
    return keep(kept + a);
  }
};

template <>
struct Recurrence<Op::highest> : Memo {
  static constexpr bool reads_b = true;

  template <bool warm>
  TAPEWARP_SHARED double step(double a, double reset, Parameters) {
    if (is_true(reset)) *this = {};
    return is_defined(a) ? keep(has_kept != 0 && kept > a ? kept : a) : undefined;
  }
};

template <>
struct Recurrence<Op::previous> : Memo {
  static constexpr bool reads_b = false;

  template <bool warm>
  TAPEWARP_SHARED double step(double a, double /*b*/, Parameters) {
    const double before = warm ? kept : get();
    keep(a);
    return before;
  }
};

}  // namespace tapewarp::ops
