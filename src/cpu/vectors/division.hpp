#pragma once

// For AVX-512, whose divider takes up to 16 cycles a vector while the multipliers idle. So half of a block is
// divided by multiplying, to the same correctly rounded quotient. Where that is in doubt, the divider
// decides.
#include "cpu/vectors/tile.hpp"

namespace tapewarp::cpu {
namespace {

/// Those of a block that go to the divider.
inline constexpr int divided_vectors = block_vectors / 2;

/// Keeps the lanes of `sure` where `x` is at least 2^-895 in size.
inline __mmask8 unless_tiny(__mmask8 sure, __m512i x) {
  return _mm512_mask_test_epi64_mask(sure, x, _mm512_set1_epi64(0x78LL << 56));
}

/// The same, but zero passes too, since it borrows from the exponent.
inline __mmask8 unless_tiny_but_not_zero(__mmask8 sure, Vector x) {
  return unless_tiny(sure, _mm512_sub_epi64(_mm512_castpd_si512(x), _mm512_set1_epi64(1)));
}

inline __mmask8 unless_different(__mmask8 sure, Vector x, Vector y) {
  return _mm512_mask_cmp_pd_mask(sure, x, y, _CMP_EQ_UQ);
}

/// `inner` is about 2^-38 nearer to zero than 1 / b, and `outer` as much further away. The quotient lies
/// between the two sums that they give, so where both round to one number it does too. An argument that is
/// undefined, or an overflow, gives no finite number.
inline Vector divide_by_multiplying(Vector a, Vector b, __mmask8& in_range, __mmask8& rounded) {
  const Vector rough = _mm512_maskz_rcp14_pd(0xff, b);
  const Vector error = fma(-b, rough, all(1 - 0x1p-38));
  const Vector inner = fma(rough, fma(error, error, error), rough);
  const Vector outer = inner * (1 + 0x1p-37);
  const Vector estimate = a * inner;
  const Vector rest = fma(-estimate, b, a);
  const Vector quotient = fma(rest, inner, estimate);
  // Near the smallest numbers, `rest` could underflow and the reciprocal overflow.
  in_range = unless_tiny(unless_tiny_but_not_zero(in_range, a), _mm512_castpd_si512(b));
  rounded = unless_different(rounded, quotient, fma(rest, outer, estimate));
  return quotient;
}

template <class A, class B>
void divide(const A& a, const B& b, Block& out) {
  Block quotients;
  __mmask8 in_range = 0xff;
  __mmask8 rounded = 0xff;
  each_vector([&](int i) {
    quotients.at[i] = i < divided_vectors ? divide_exactly(a(i), b(i))
                                          : divide_by_multiplying(a(i), b(i), in_range, rounded);
  });
  if ((in_range & rounded) != 0xff) [[unlikely]]
    each_vector([&](int i) { quotients.at[i] = divide_exactly(a(i), b(i)); });
  each_vector([&](int i) { out.at[i] = quotients.at[i]; });
}

inline bool is_any_tiny(const Block& x) {
  __mmask8 in_range = 0xff;
  each_vector([&](int i) { in_range = unless_tiny_but_not_zero(in_range, x.at[i]); });
  return in_range != 0xff;
}

/// As for quotients. `inner` is just below 1 / sqrt(x).
inline Vector root_by_multiplying(Vector x, __mmask8& in_range, __mmask8& rounded) {
  const Vector rough = _mm512_maskz_rsqrt14_pd(0xff, x);
  const Vector error = fma(-(x * rough), rough, all(1 - 0x1p-37));
  const Vector inner = fma(rough * error, fma(error, all(0.375), all(0.5)), rough);
  const Vector estimate = x * inner;
  const Vector rest = fma(-estimate, estimate, x);
  const Vector root = fma(rest, inner * 0.5, estimate);
  in_range = unless_tiny(in_range, _mm512_castpd_si512(x));
  rounded = unless_different(rounded, root, fma(rest, inner * (0.5 + 0x1p-37), estimate));
  return root;
}

inline void square_root(Block& x) {
  const auto exactly = [&](int i) -> Vector { return _mm512_maskz_sqrt_pd(0xff, x.at[i]); };
  Block roots;
  __mmask8 in_range = 0xff;
  __mmask8 rounded = 0xff;
  each_vector([&](int i) {
    roots.at[i] = i < divided_vectors ? exactly(i) : root_by_multiplying(x.at[i], in_range, rounded);
  });
  if ((in_range & rounded) != 0xff) [[unlikely]]
    each_vector([&](int i) { roots.at[i] = exactly(i); });
  each_vector([&](int i) { x.at[i] = roots.at[i]; });
}

}  // namespace
}  // namespace tapewarp::cpu
