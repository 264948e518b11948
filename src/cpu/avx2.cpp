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

/// `x` in the lanes whose bit is set, and `y` in the others.
Vector pick(std::uint8_t bits, Vector x, Vector y) {
  const __m256i signs = _mm256_sllv_epi64(_mm256_set1_epi8(static_cast<char>(bits)), __m256i{63, 62, 61, 60});
  return _mm256_blendv_pd(y, x, _mm256_castsi256_pd(signs));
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

void divide_short(Block& x, Vector b, Vector /*reciprocal*/) {
  each_vector([&](int i) { x.at[i] /= b; });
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
