#ifdef __x86_64__
#include "cpu/vectors/prelude.hpp"

TAPEWARP_BEGIN_TARGET("avx2,fma")

namespace tapewarp::cpu {
namespace {

using Vector = double __attribute__((vector_size(32)));

Vector all(double x) {
  return _mm256_set1_pd(x);
}

Vector fma(Vector a, Vector b, Vector c) {
  return _mm256_fmadd_pd(a, b, c);
}

Vector floor(Vector x) {
  return _mm256_floor_pd(x);
}

bool is_all_at_least(Vector x, Vector y) {
  return _mm256_movemask_pd(_mm256_cmp_pd(x, y, _CMP_NGE_UQ)) == 0;
}

/// By their four bits. A load leaves the arithmetic units free.
alignas(Vector) constexpr auto masks = [] {
  std::array<std::array<std::int64_t, 4>, 16> table{};
  for (int bits = 0; bits < 16; ++bits) {
    for (int lane = 0; lane < 4; ++lane) table[bits][lane] = -(bits >> lane & 1);
  }
  return table;
}();

Vector mask_of(std::uint8_t bits) {
  return _mm256_castsi256_pd(_mm256_load_si256(reinterpret_cast<const __m256i*>(&masks[bits])));
}

/// `x` in the lanes whose bit is set, and `y` in the others.
Vector pick(std::uint8_t bits, Vector x, Vector y) {
  return _mm256_blendv_pd(y, x, mask_of(bits));
}

Vector pick_or_zero(std::uint8_t bits, Vector x) {
  return _mm256_and_pd(x, mask_of(bits));
}

__m256i first_lanes(int count) {
  return _mm256_cmpgt_epi64(_mm256_set1_epi64x(count), __m256i{0, 1, 2, 3});
}

Vector load_first(const double* from, int count) {
  return _mm256_maskload_pd(from, first_lanes(count));
}

void store_between(double* to, Vector x, int begin, int end) {
  _mm256_maskstore_pd(to, first_lanes(end) ^ first_lanes(begin), x);
}

}  // namespace
}  // namespace tapewarp::cpu

#include "cpu/vectors/tile.hpp"

namespace tapewarp::cpu {
namespace {

template <class A, class B>
void divide(const A& a, const B& b, Block& out) {
  each_vector([&](int i) { out.at[i] = divide_exactly(a(i), b(i)); });
}

/// Whether a number but zero is at most 2^-895 in size. Zero passes, since it borrows from the exponent.
bool is_any_tiny(const Block& x) {
  const __m256i high_exponent = _mm256_set1_epi64x(0x78LL << 56);
  __m256i least = high_exponent;
  each_vector([&](int i) {
    const __m256i below = _mm256_sub_epi64(_mm256_castpd_si256(x.at[i]), _mm256_set1_epi64x(1));
    least = _mm256_min_epu32(least, below & high_exponent);
  });
  return _mm256_movemask_epi8(least == 0) != 0;
}

void square_root(Block& x) {
  each_vector([&](int i) { x.at[i] = _mm256_sqrt_pd(x.at[i]); });
}

}  // namespace
}  // namespace tapewarp::cpu

#include "cpu/vectors/arithmetic.hpp"
#include "cpu/vectors/averages.hpp"
#include "cpu/vectors/scores.hpp"
#include "cpu/vectors/windows.hpp"

TAPEWARP_END_TARGET

const tapewarp::cpu::Kernels tapewarp::cpu::avx2_kernels{lanes, run_windows, run_averages, run_arithmetic,
                                                         add_scores};
#endif
