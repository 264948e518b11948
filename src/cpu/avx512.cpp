#ifdef __x86_64__
#include "cpu/vectors/prelude.hpp"

TAPEWARP_BEGIN_TARGET("avx512dq,avx512vl,fma,bmi2")

namespace tapewarp::cpu {
namespace {

using Vector = double __attribute__((vector_size(64)));

Vector all(double x) {
  return _mm512_set1_pd(x);
}

Vector fma(Vector a, Vector b, Vector c) {
  return _mm512_fmadd_pd(a, b, c);
}

Vector floor(Vector x) {
  return _mm512_maskz_roundscale_pd(0xff, x, _MM_FROUND_FLOOR);
}

bool is_all_at_least(Vector x, Vector y) {
  return _mm512_cmp_pd_mask(x, y, _CMP_NGE_UQ) == 0;
}

/// `x` in the lanes whose bit is set, and `y` in the others.
Vector pick(std::uint8_t bits, Vector x, Vector y) {
  return _mm512_mask_mov_pd(y, bits, x);
}

Vector pick_or_zero(std::uint8_t bits, Vector x) {
  return _mm512_maskz_mov_pd(bits, x);
}

Vector load_first(const double* from, int count) {
  return _mm512_maskz_loadu_pd((1U << count) - 1, from);
}

void store_between(double* to, Vector x, int begin, int end) {
  _mm512_mask_storeu_pd(to, (1U << end) - (1U << begin), x);
}

}  // namespace
}  // namespace tapewarp::cpu

#include "cpu/vectors/division.hpp"
// The rest builds on that.
#include "cpu/vectors/arithmetic.hpp"
#include "cpu/vectors/averages.hpp"
#include "cpu/vectors/scores.hpp"
#include "cpu/vectors/windows.hpp"

TAPEWARP_END_TARGET

const tapewarp::cpu::Kernels tapewarp::cpu::avx512_kernels{lanes, run_windows, run_averages, run_arithmetic,
                                                           add_scores};
#endif
