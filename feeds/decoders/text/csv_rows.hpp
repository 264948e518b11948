#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feeds/byte_source.hpp"

namespace tapewarp {

using Cells = std::span<const std::string_view>;

/// The bytes past the end of any cell that are safe to load, so that parsers can work on whole words.
inline constexpr std::size_t cell_padding = 16;

/// Removes the apostrophe that keeps a spreadsheet from running a symbol, or from making a number of it.
inline std::string_view unguarded_symbol(std::string_view symbol) {
  constexpr std::string_view guarded = "=+-@'\t\r";
  const bool has_guard = symbol.size() > 1 && symbol[0] == '\'' && guarded.find(symbol[1]) != guarded.npos;
  const bool is_code =
      symbol.size() > 1 && symbol[0] == '\'' && symbol.find_first_not_of("0123456789", 1) == symbol.npos;
  return has_guard || is_code ? symbol.substr(1) : symbol;
}

/// Splits a row into cells by RFC 4180. It ends at LF or CR, and blanks outside quotes are dropped.
class CsvSplitter {
 public:
  explicit CsvSplitter(char separator) : separator_(separator) {}

  /// Splits the first row of `text`. False if that may go on past `text`, which `is_all` rules out.
  bool split(std::string_view text, bool is_all);

  /// Valid until the next `split`, and as long as its text.
  Cells cells() const { return {cells_.data() + first_, count_}; }
  /// The bytes of the row, without its line end.
  std::size_t length() const { return length_; }
  /// The line ends inside its quotes.
  std::size_t inner_lines() const { return inner_lines_; }
  /// What is wrong with its quotes, or null. A row with a fault is one line and has no cells.
  const char* fault() const { return fault_; }
  char separator() const { return separator_; }

  /// Adds copies of these cells to the row.
  void extend(Cells more);
  /// Sets the row aside, cut or filled up to `width` cells, so that the next `split` leaves it valid.
  void keep(std::size_t width) {
    if (count_ < width) fill_up(width);
    first_ += width;
    count_ = 0;
  }
  /// The cells of the rows that are set aside, one row after another. Valid until the next `split`.
  Cells kept() const { return {cells_.data(), first_}; }
  void drop_kept();

 private:
  friend class CsvRows;

  bool split_plain(std::string_view text);
  bool split_any(std::string_view text, bool is_all);
  bool give_up(std::string_view text, bool is_all, const char* fault);
  void copy_cells(std::size_t row_bytes);
  char* room_for_copies(std::size_t bytes);
  void append(std::string_view cell);
  void fill_up(std::size_t width);

  char separator_;
  std::vector<std::string_view> cells_;
  std::size_t first_ = 0;  ///< of the row
  std::size_t count_ = 0;
  std::size_t length_ = 0;
  std::size_t inner_lines_ = 0;
  const char* fault_ = nullptr;
  std::vector<std::vector<char>> copies_;  ///< the last is being filled
  std::size_t copied_ = 0;
};

/// The rows of a CSV file, one at a time.
class CsvRows {
 public:
  enum class Wait {
    for_writer,
    for_disk,    ///< takes in more bytes only if they are there already
    not_at_all,  ///< takes in none, so the text of earlier rows stays valid
  };

  /// How far some rows reach.
  struct Place {
    std::uint64_t bytes = 0;
    std::uint64_t lines = 0;
  };

  explicit CsvRows(ByteSource& bytes) : bytes_(bytes) {}

  void set_separator(char separator) { splitter_ = CsvSplitter(separator); }
  /// Moves to the next line that is not empty. False at the end, or if it would have to wait and may not.
  /// Throws Error for a line past `max_line_bytes`.
  bool next(Wait wait);

  /// Makes `next` go on from a row that it has given, and that is still valid.
  void put_back(std::string_view text, std::uint64_t line);

  /// The current row, valid until `next` or `ahead`.
  CsvSplitter& row() { return splitter_; }
  std::string_view text() const { return text_; }
  std::uint64_t line() const { return line_; }
  /// Up to `wanted` bytes after the current row: those that are there without waiting.
  std::string_view ahead(std::size_t wanted);
  /// Whether the input ends with the current row, and no line end.
  bool lacks_line_end() const { return ended_ && unread_.empty(); }

  // For reading pieces of the text apart.

  /// The bytes after the current row that have been taken in, and how many came before them.
  std::string_view unread() const { return unread_; }
  std::uint64_t offset() const { return consumed_ + peeked_ - unread_.size(); }
  /// Whether it has passed a CR, so that an LF would end no further line.
  bool is_within_line_end() const { return after_cr_; }
  /// Takes `text` for its input, which `next` must then read without waiting.
  void read_only(std::string_view text);
  /// As `next` and `keep` for up to `most` rows, but quicker. It ends before one that has quotes or is not
  /// `width` cells wide, and returns their count. There is then no current row.
  std::size_t keep_plain_rows(std::size_t width, std::size_t most);
  /// Of the end of the current row in that text.
  Place place() const { return {offset(), next_line_}; }
  /// Moves over the rows that another has found in `unread`.
  void pass(Place rows);

 private:
  bool next_of_any_kind(Wait wait);
  void peek(std::size_t wanted);
  bool split_at_limit();

  ByteSource& bytes_;
  CsvSplitter splitter_{','};
  std::string_view unread_;
  std::size_t peeked_ = 0;
  bool ended_ = false;
  bool after_cr_ = false;
  std::string_view text_;
  std::uint64_t line_ = 0;
  std::uint64_t next_line_ = 1;
  std::uint64_t consumed_ = 0;
};

}  // namespace tapewarp
