#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <cstdint>
#include <span>
#include <string_view>

#include "feeds/decoders/text/words.hpp"

// Reads the numbers of a column four at a time. Its cells are every `stride`th of `texts`. Each function
// fills the front of `out`, returns how far it came, and leaves the cell there to a reader of single cells.
namespace tapewarp::digit_columns {

constexpr std::size_t lanes = 4;

#ifdef __x86_64__
namespace avx2 {

/// Eight bytes of each cell, in which a digit has become its value.
[[gnu::target("avx2")]] inline __m256i load(const std::string_view* texts, std::size_t stride,
                                            std::size_t at) {
  const auto word = [&](std::size_t i) {
    return static_cast<std::int64_t>(words::load(texts[i * stride].data() + at));
  };
  return _mm256_xor_si256(_mm256_setr_epi64x(word(0), word(1), word(2), word(3)), _mm256_set1_epi8('0'));
}

[[gnu::target("avx2")]] inline bool are_digits(__m256i bytes) {
  return _mm256_movemask_epi8(_mm256_adds_epu8(bytes, _mm256_set1_epi8(0x7f - 9))) == 0;
}

[[gnu::target("avx2")]] inline __m256i to_int(__m256i digits) {
  const __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
  const __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
  return _mm256_add_epi64(_mm256_mul_epu32(fours, _mm256_set1_epi64x(10'000)), _mm256_srli_epi64(fours, 32));
}

[[gnu::target("avx2")]] inline __m256d to_double(__m256i digits) {
  const __m256d large = _mm256_set1_pd(0x1p52);  // whose last bit is worth 1
  return _mm256_sub_pd(_mm256_or_pd(_mm256_castsi256_pd(to_int(digits)), large), large);
}

[[gnu::target("avx2")]] inline std::size_t read_decimals(const std::string_view* texts, std::size_t stride,
                                                         char mark, std::span<double> out) {
  const __m256i zero = _mm256_setzero_si256();
  const __m256i sought = _mm256_set1_epi8(static_cast<char>(mark ^ '0'));
  const __m256i mark_bit = _mm256_set1_epi8(mark != 0 ? 1 : 0);
  std::size_t row = 0;
  for (; row + lanes <= out.size(); row += lanes, texts += lanes * stride) {
    const auto spare = [&](std::size_t i) { return static_cast<std::int64_t>(8 - texts[i * stride].size()); };
    if (((spare(0) | spare(1) | spare(2) | spare(3)) & ~7) != 0) break;
    const __m256i spares = _mm256_setr_epi64x(spare(0), spare(1), spare(2), spare(3));
    const __m256i bytes = _mm256_sllv_epi64(load(texts, stride, 0), _mm256_slli_epi64(spares, 3));

    // The digits before the first mark move up over it. A second mark stays, and is no digit.
    const __m256i marks = _mm256_and_si256(_mm256_cmpeq_epi8(bytes, sought), mark_bit);
    const __m256i is_whole = _mm256_cmpeq_epi64(marks, zero);
    const __m256i through_mark =
        _mm256_andnot_si256(is_whole, _mm256_xor_si256(marks, _mm256_add_epi64(marks, _mm256_set1_epi8(-1))));
    const __m256i moves = _mm256_cmpgt_epi8(_mm256_and_si256(through_mark, _mm256_set1_epi8(1)), zero);
    const __m256i digits = _mm256_blendv_epi8(bytes, _mm256_slli_epi64(bytes, 8), moves);
    const __m256i is_bare_mark =
        _mm256_andnot_si256(is_whole, _mm256_cmpeq_epi64(spares, _mm256_set1_epi64x(7)));
    if (!are_digits(_mm256_or_si256(digits, is_bare_mark))) break;

    // A digit 1 in the mark's place is the divisor. Both numbers are exact, so the quotient is the nearest.
    const __m256i divisor = _mm256_or_si256(marks, _mm256_and_si256(is_whole, _mm256_set1_epi64x(1LL << 56)));
    _mm256_storeu_pd(&out[row], _mm256_div_pd(to_double(digits), to_double(divisor)));
  }
  return row;
}

[[gnu::target("avx2")]] inline std::size_t read_integers(const std::string_view* texts, std::size_t stride,
                                                         std::size_t digits, std::span<std::int64_t> out) {
  const bool has_three_words = digits > 16;
  const __m128i spare_bits = _mm_cvtsi32_si128(static_cast<int>(8 * ((has_three_words ? 24 : 16) - digits)));
  const __m256i word_scale = _mm256_set1_epi64x(100'000'000);
  std::size_t row = 0;
  for (; row + lanes <= out.size(); row += lanes, texts += lanes * stride) {
    const auto misfit = [&](std::size_t i) { return texts[i * stride].size() ^ digits; };
    if ((misfit(0) | misfit(1) | misfit(2) | misfit(3)) != 0) break;
    const __m256i head = _mm256_sll_epi64(load(texts, stride, 0), spare_bits);
    const __m256i middle = has_three_words ? load(texts, stride, digits - 16) : head;
    const __m256i tail = load(texts, stride, digits - 8);
    if (!are_digits(_mm256_max_epu8(_mm256_max_epu8(head, middle), tail))) break;
    __m256i upper = to_int(middle);
    if (has_three_words) upper = _mm256_add_epi64(upper, _mm256_mul_epu32(to_int(head), word_scale));
    // A product takes 32 bits of each factor.
    const __m256i carried = _mm256_slli_epi64(_mm256_mul_epu32(_mm256_srli_epi64(upper, 32), word_scale), 32);
    const __m256i scaled = _mm256_add_epi64(_mm256_mul_epu32(upper, word_scale), carried);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(&out[row]), _mm256_add_epi64(scaled, to_int(tail)));
  }
  return row;
}

}  // namespace avx2
#endif

/// Cells of up to eight bytes, which are digits but for one `mark`, unless that is 0. Eight bytes at each are
/// readable.
inline std::size_t read_decimals([[maybe_unused]] const std::string_view* texts,
                                 [[maybe_unused]] std::size_t stride, [[maybe_unused]] char mark,
                                 [[maybe_unused]] std::span<double> out) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return avx2::read_decimals(texts, stride, mark, out);
#endif
  return 0;
}

/// Cells of just so many `digits`, from 9 to 19. A number past 2^63 turns negative.
inline std::size_t read_integers([[maybe_unused]] const std::string_view* texts,
                                 [[maybe_unused]] std::size_t stride, [[maybe_unused]] std::size_t digits,
                                 [[maybe_unused]] std::span<std::int64_t> out) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return avx2::read_integers(texts, stride, digits, out);
#endif
  return 0;
}

}  // namespace tapewarp::digit_columns
