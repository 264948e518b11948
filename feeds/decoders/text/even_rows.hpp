#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "feeds/decoders/text/csv_rows.hpp"

// Splits many rows of CSV at once, where they have no quotes, the same width and the same line end. It lists
// the ends of all cells before it looks at rows, so no row waits for the length of the one before it.
namespace tapewarp {

struct EvenRows {
  std::size_t rows = 0;
  std::size_t bytes = 0;    ///< up to the line end of the last
  bool has_blanks = false;  ///< which the cells still have around them
};

#ifdef __x86_64__
namespace even_rows {

constexpr std::size_t step = sizeof(__m256i);
constexpr std::size_t max_cells = 2048;
constexpr std::size_t max_bytes = UINT16_MAX;

/// For each byte, the places of the bits that are set in it.
alignas(sizeof(__m128i)) inline constexpr auto places_of_bits = [] {
  std::array<std::array<std::uint16_t, 8>, 256> all{};
  for (unsigned byte = 0; byte < all.size(); ++byte) {
    for (unsigned rest = byte, i = 0; rest != 0; rest &= rest - 1) all[byte][i++] = std::countr_zero(rest);
  }
  return all;
}();

[[gnu::target("avx2")]] inline __m256i load(const char* text) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(text));
}

[[gnu::target("avx2")]] inline std::uint32_t find(__m256i bytes, char wanted) {
  return _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(wanted)));
}

/// Makes a cell of what lies between each of `ends` and the next, and up to three more.
[[gnu::target("avx2")]] inline void make_cells(const char* text, const std::uint16_t* ends, std::size_t count,
                                               std::string_view* cells) {
  using Words = std::array<std::uintptr_t, 2>;
  const bool size_is_first = std::bit_cast<Words>(std::string_view(text, 1))[0] == 1;
  const __m256i start = _mm256_set1_epi64x(reinterpret_cast<std::intptr_t>(text));
  for (std::size_t i = 0; i < count; i += 4) {
    // In this order, the lanes unpack into the order of the cells.
    const __m128i order = _mm_setr_epi8(0, 1, 4, 5, 2, 3, 6, 7, 2, 3, 6, 7, 4, 5, 8, 9);
    const __m128i both = _mm_shuffle_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(ends + i)), order);
    const __m128i begins = _mm_add_epi16(both, _mm_set1_epi16(1));
    const __m256i sizes = _mm256_cvtepu16_epi64(_mm_sub_epi16(_mm_srli_si128(both, 8), begins));
    const __m256i data = _mm256_add_epi64(start, _mm256_cvtepu16_epi64(begins));
    const __m256i first = size_is_first ? sizes : data;
    const __m256i last = size_is_first ? data : sizes;
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(cells + i), _mm256_unpacklo_epi64(first, last));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(cells + i + 2), _mm256_unpackhi_epi64(first, last));
  }
}

template <bool has_cr>
[[gnu::target("avx2,bmi2,popcnt")]] EvenRows split(std::string_view text, char separator, std::size_t width,
                                                   std::size_t most, std::string_view* cells) {
  constexpr char line_end = has_cr ? '\r' : '\n';
  std::array<std::uint16_t, max_cells + 2 * step> ends;
  ends[0] = 0;
  std::uint16_t* next = &ends[1];
  const std::uint16_t* const enough = next + std::min(most * width, max_cells);
  const std::size_t size = std::min(text.size(), max_bytes);
  std::size_t lines = 0;
  bool has_blanks = false;
  constexpr std::size_t begin = has_cr ? 2 : 1;
  __m128i offset = _mm_set1_epi16(begin);
  for (std::size_t at = begin; next < enough && at + step + cell_padding <= size; at += step) {
    const __m256i bytes = load(text.data() + at);
    const std::uint32_t line_ends = find(bytes, line_end);
    const std::uint32_t cell_ends = line_ends | find(bytes, separator);
    if (has_cr && line_ends != find(load(text.data() + at + 1), '\n')) break;
    const std::uint32_t lows =
        _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_min_epu8(bytes, _mm256_set1_epi8('"'))));
    if ((lows & ~cell_ends & ~(has_cr ? find(bytes, '\n') : 0)) != 0) {
      if (find(bytes, '"') != 0 || (!has_cr && find(bytes, '\r') != 0)) break;
      has_blanks = true;
    }
    lines += std::popcount(line_ends);
#pragma GCC unroll 4
    for (unsigned shift = 0; shift < step; shift += 8) {
      const std::uint32_t byte = cell_ends >> shift & 0xff;
      const __m128i places = _mm_load_si128(reinterpret_cast<const __m128i*>(places_of_bits[byte].data()));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(next), _mm_add_epi16(places, offset));
      offset = _mm_add_epi16(offset, _mm_set1_epi16(8));
      next += std::popcount(byte);
    }
  }
  // If each line end is where a row should end, then none is within a row.
  if (lines == 0 || lines * width > static_cast<std::size_t>(next - &ends[1])) return {};
  for (std::size_t row = 1; row <= lines; ++row) {
    if (text[ends[row * width]] != line_end) return {};
  }
  _mm_storeu_si128(reinterpret_cast<__m128i*>(next), _mm_setzero_si128());
  const std::size_t rows = std::min(lines, most);
  make_cells(text.data(), ends.data(), rows * width, cells);
  for (std::size_t row = 0; has_cr && row < rows; ++row) cells[row * width].remove_prefix(1);
  return {rows, ends[rows * width], has_blanks};
}

}  // namespace even_rows
#endif

/// Splits up to `most` rows into `cells`, which has room for three cells more. It may stop at any row. `text`
/// begins with LF or CR LF, and then a line that is not empty.
inline EvenRows split_even_rows([[maybe_unused]] std::string_view text, [[maybe_unused]] char separator,
                                [[maybe_unused]] std::size_t width, [[maybe_unused]] std::size_t most,
                                [[maybe_unused]] std::string_view* cells) {
#ifdef __x86_64__
  // An empty line would pass for a row of one cell.
  if (width > 1 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    return text[0] == '\r' ? even_rows::split<true>(text, separator, width, most, cells)
                           : even_rows::split<false>(text, separator, width, most, cells);
  }
#endif
  return {};
}

}  // namespace tapewarp
