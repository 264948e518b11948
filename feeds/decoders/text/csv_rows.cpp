#include "feeds/decoders/text/csv_rows.hpp"

#include <fmt/core.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <bit>
#include <utility>

#include "core/limits.hpp"
#include "feeds/decoders/text/ascii.hpp"
#include "feeds/decoders/text/even_rows.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

constexpr std::size_t block_bytes = 64;
constexpr std::size_t none = std::string_view::npos;

constexpr bool is_line_end(char c) {
  return c == '\n' || c == '\r';
}

constexpr bool is_stop(char c) {
  return is_line_end(c) || c == '"';
}

/// One bit for each byte of a block.
struct Marks {
  std::uint64_t separators = 0;
  std::uint64_t lows = 0;  ///< bytes up to the quote, among which are line ends and blanks
};

inline Marks mark_block(const char* block, char separator) {
  Marks marks;
#ifdef __SSE2__
  for (std::size_t at = 0; at < block_bytes; at += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block + at));
    const auto bits = [&](__m128i found) {
      return static_cast<std::uint64_t>(_mm_movemask_epi8(found)) << at;
    };
    marks.separators |= bits(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(separator)));
    marks.lows |= bits(_mm_cmpeq_epi8(bytes, _mm_min_epu8(bytes, _mm_set1_epi8('"'))));
  }
#else
  for (std::size_t at = 0; at < block_bytes; ++at) {
    marks.separators |= std::uint64_t{block[at] == separator} << at;
    marks.lows |= std::uint64_t{static_cast<unsigned char>(block[at]) <= '"'} << at;
  }
#endif
  return marks;
}

/// A row without quotes, as far as it has been split.
struct PlainRow {
  const char* cell;         ///< where the next begins
  std::string_view* cells;  ///< where it goes
  bool has_blanks = false;

  /// Takes the cells that end in the block. Returns whether the last has ended at a line end or a quote.
  [[gnu::always_inline]] bool split(const char* block, char separator) {
    const Marks marks = mark_block(block, separator);
    // Tabs that separate cells are no blanks, and would only make this loop long.
    std::uint64_t stops = marks.lows & ~marks.separators;
    for (; stops != 0 && !is_stop(block[std::countr_zero(stops)]); stops &= stops - 1) has_blanks = true;
    const std::uint64_t first_stop = stops & -stops;
    for (auto ends = (marks.separators & (first_stop - 1)) | first_stop; ends != 0; ends &= ends - 1) {
      const char* end = block + static_cast<unsigned>(std::countr_zero(ends));
      *cells++ = {cell, static_cast<std::size_t>(end - cell)};
      cell = end + 1;
    }
    return first_stop != 0;
  }
};

/// Of the one line end that nearly every row follows, or 0.
inline std::size_t usual_line_end(std::string_view text) {
  if (text.size() <= 2) return 0;
  const std::size_t length = text[0] == '\r' ? 2 : 1;
  return text[length - 1] == '\n' && !is_line_end(text[length]) ? length : 0;
}

std::size_t count_line_ends(std::string_view text) {
  std::size_t count = 0;
  char before = 0;
  for (const char c : text) {
    count += c == '\r' || (c == '\n' && before != '\r');
    before = c;
  }
  return count;
}

}  // namespace

bool CsvSplitter::split(std::string_view text, bool is_all) {
  return split_plain(text) || split_any(text, is_all);
}

/// The usual row: it has no quotes, and is not at the very end of the text.
[[gnu::always_inline]] inline bool CsvSplitter::split_plain(std::string_view text) {
  inner_lines_ = 0;
  fault_ = nullptr;
  PlainRow row{text.data(), nullptr};
  std::size_t count = first_;
  for (std::size_t at = 0; at + block_bytes + cell_padding <= text.size(); at += block_bytes) {
    if (cells_.size() <= count + block_bytes) cells_.resize(2 * count + block_bytes + 1);
    row.cells = &cells_[count];
    const bool has_ended = row.split(text.data() + at, separator_);
    count = row.cells - cells_.data();
    if (has_ended) {
      if (row.has_blanks) std::transform(&cells_[first_], row.cells, &cells_[first_], ascii::trim);
      count_ = count - first_;
      length_ = row.cell - 1 - text.data();
      return row.cell[-1] != '"';
    }
  }
  return false;
}

bool CsvSplitter::split_any(std::string_view text, bool is_all) {
  const auto is_padding = [&](char c) { return ascii::is_blank(c) && c != separator_; };
  const auto is_content = [&](char c) { return c != separator_ && !is_line_end(c); };
  count_ = 0;

  std::string_view rest = text;
  do {
    std::string_view cell;
    ascii::take_while(rest, is_padding);
    if (ascii::take(rest, "\"")) {
      std::size_t close = rest.find('"');

      while (close != none && rest.substr(close).starts_with("\"\"")) close = rest.find('"', close + 2);
      if (close == none) return is_all && give_up(text, is_all, "a quote opens and is never closed");
      cell = {rest.data() - 1, close + 1};  // the opening quote tells `copy_cells`
      rest.remove_prefix(close + 1);
      ascii::take_while(rest, is_padding);
      if (!rest.empty() && is_content(rest.front())) {
        return give_up(text, is_all,
                       "a quote is not closed, or text follows it; write a quote in a cell as \"\"");
      }
      inner_lines_ += count_line_ends(cell);

    } else {
      cell = ascii::trim(ascii::take_while(rest, is_content));
    }
    append(cell);
  } while (ascii::take(rest, {&separator_, 1}));
  length_ = text.size() - rest.size();
  if (rest.empty() && !is_all) return false;
  copy_cells(length_);
  return true;
}

/// Blames one line only, so that a stray quote does not take the good rows after it along.
bool CsvSplitter::give_up(std::string_view text, bool is_all, const char* fault) {
  const std::size_t end = text.find_first_of("\r\n");
  length_ = std::min(end, text.size());
  count_ = 0;
  inner_lines_ = 0;
  fault_ = fault;
  return end != none || is_all;
}

/// Takes the quotes off the cells, and gives them their padding.
void CsvSplitter::copy_cells(std::size_t row_bytes) {
  if (first_ == 0) drop_kept();
  char* out = room_for_copies(row_bytes);
  for (std::string_view& cell : std::span(cells_).subspan(first_, count_)) {
    const bool quoted = ascii::take(cell, "\"");
    const char* const begin = out;
    for (std::size_t i = 0; i < cell.size(); i += quoted && cell[i] == '"' ? 2 : 1) *out++ = cell[i];
    cell = {begin, static_cast<std::size_t>(out - begin)};
  }
}

char* CsvSplitter::room_for_copies(std::size_t bytes) {
  if (copies_.empty() || copies_.back().size() < copied_ + bytes + cell_padding) {
    copies_.emplace_back(2 * (copied_ + bytes) + cell_padding);
    copied_ = 0;
  }
  return copies_.back().data() + std::exchange(copied_, copied_ + bytes);
}

void CsvSplitter::append(std::string_view cell) {
  if (first_ + count_ == cells_.size()) cells_.emplace_back();
  cells_[first_ + count_++] = cell;
}

void CsvSplitter::fill_up(std::size_t width) {
  while (count_ < width) append("");
}

void CsvSplitter::extend(Cells more) {
  for (const std::string_view cell : more) {
    char* copy = room_for_copies(cell.size());
    append({copy, cell.copy(copy, cell.size())});
  }
}

void CsvSplitter::drop_kept() {
  if (copies_.size() > 1) copies_.erase(copies_.begin(), copies_.end() - 1);
  first_ = copied_ = 0;
}

bool CsvRows::next(Wait wait) {
  const std::size_t line_end = usual_line_end(unread_);
  if (line_end == 0 || unread_.size() > max_line_bytes || after_cr_ ||
      !splitter_.split_plain(unread_.substr(line_end))) {
    return next_of_any_kind(wait);
  }
  text_ = {unread_.data() + line_end, splitter_.length()};
  unread_.remove_prefix(line_end + text_.size());
  line_ = ++next_line_;
  return true;
}

std::size_t CsvRows::keep_plain_rows(std::size_t width, std::size_t most) {
  if (unread_.size() > max_line_bytes || after_cr_) return 0;
  std::vector<std::string_view>& cells = splitter_.cells_;
  cells.resize(std::max(cells.size(), splitter_.first_ + most * width + block_bytes));
  // In locals, which no store of a cell can change.
  const char separator = splitter_.separator_;
  std::string_view unread = unread_;
  std::string_view* first = &cells[splitter_.first_];
  const EvenRows even =
      usual_line_end(unread) != 0 ? split_even_rows(unread, separator, width, most, first) : EvenRows();
  if (even.has_blanks) std::transform(first, first + even.rows * width, first, ascii::trim);
  first += even.rows * width;
  unread.remove_prefix(even.bytes);
  std::size_t rows = even.rows;
  for (; rows < most; ++rows, first += width) {
    std::size_t at = usual_line_end(unread);
    if (at == 0) break;
    PlainRow row{unread.data() + at, first};
    bool has_ended = false;
    for (; !has_ended && row.cells < first + width && at + block_bytes + cell_padding <= unread.size();
         at += block_bytes)
      has_ended = row.split(unread.data() + at, separator);
    if (!has_ended || row.cells != first + width || row.cell[-1] == '"') break;
    if (row.has_blanks) std::transform(first, row.cells, first, ascii::trim);
    unread.remove_prefix(row.cell - 1 - unread.data());
  }
  splitter_.first_ += rows * width;
  splitter_.count_ = 0;
  unread_ = unread;
  next_line_ += rows;
  return rows;
}

[[gnu::noinline]] bool CsvRows::next_of_any_kind(Wait wait) {
  for (;;) {
    for (; !unread_.empty() && is_line_end(unread_.front()); unread_.remove_prefix(1)) {
      next_line_ += !(after_cr_ && unread_.front() == '\n');
      after_cr_ = unread_.front() == '\r';
    }
    if (!unread_.empty()) {
      const std::string_view allowed(unread_.data(), std::min(unread_.size(), max_line_bytes + 1));
      const bool at_limit = allowed.size() > max_line_bytes;
      if (splitter_.split(allowed, ended_ && !at_limit && !bytes_.cut_short())) break;
      if (at_limit && wait != Wait::not_at_all && split_at_limit()) break;
    }
    if (ended_ || wait == Wait::not_at_all || (wait == Wait::for_disk && bytes_.would_wait(peeked_ + 1)))
      return false;
    peek(unread_.size() + 1);
  }
  text_ = {unread_.data(), splitter_.length()};
  unread_.remove_prefix(text_.size());
  line_ = next_line_;
  next_line_ += splitter_.inner_lines();
  after_cr_ = false;
  return true;
}

void CsvRows::put_back(std::string_view text, std::uint64_t line) {
  unread_ = {text.data(), unread_.data() + unread_.size()};
  next_line_ = line;
  after_cr_ = false;
}

/// No row ends within the limit: either a line is too long, or a quote is still open.
bool CsvRows::split_at_limit() {
  const std::size_t line_end = unread_.find_first_of("\r\n");
  if (line_end > max_line_bytes) {
    static_assert(max_line_bytes == 1 << 20);
    throw Error(
        fmt::format("{}: line {}: the line is longer than the limit of 1 MiB", bytes_.name(), next_line_));
  }
  return splitter_.split(unread_.substr(0, line_end), true);
}

std::string_view CsvRows::ahead(std::size_t wanted) {
  if (!ended_) peek(bytes_.would_wait(peeked_ - unread_.size() + wanted) ? unread_.size() : wanted);
  return unread_.substr(0, wanted);
}

void CsvRows::read_only(std::string_view text) {
  unread_ = text;
  peeked_ = text.size();
  next_line_ = 0;
  after_cr_ = false;
}

void CsvRows::pass(Place rows) {
  unread_.remove_prefix(rows.bytes);
  next_line_ += rows.lines;
}

void CsvRows::peek(std::size_t wanted) {
  consumed_ = offset();
  bytes_.consume(peeked_ - unread_.size());
  unread_ = bytes_.peek(wanted);
  peeked_ = unread_.size();
  ended_ = peeked_ < wanted;
}

}  // namespace tapewarp
