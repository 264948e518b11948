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

/// Splits a row into cells by RFC 4180. It ends at LF or CR, and blanks outside quotes are dropped.
class CsvSplitter {
 public:
  explicit CsvSplitter(char separator) : separator_(separator) {}

  /// Splits the first row of `text`. False if that may go on past `text`, which `is_all` rules out.
  bool split(std::string_view text, bool is_all);

  /// Valid until the next `split`, and as long as its text.
  Cells cells() const { return {cells_.data(), count_}; }
  /// The bytes of the row, without its line end.
  std::size_t length() const { return length_; }
  /// The line ends inside its quotes.
  std::size_t inner_lines() const { return inner_lines_; }
  /// What is wrong with its quotes, or null. A row with a fault is one line and has no cells.
  const char* fault() const { return fault_; }
  char separator() const { return separator_; }

 private:
  friend class CsvRows;

  bool split_plain(std::string_view text);
  bool split_any(std::string_view text, bool is_all);
  bool give_up(std::string_view text, bool is_all, const char* fault);
  void copy_cells(std::size_t row_bytes);

  char separator_;
  std::vector<std::string_view> cells_;
  std::size_t count_ = 0;
  std::size_t length_ = 0;
  std::size_t inner_lines_ = 0;
  const char* fault_ = nullptr;
  std::string copies_;
};

/// The rows of a CSV file, one at a time.
class CsvRows {
 public:
  explicit CsvRows(ByteSource& bytes) : bytes_(bytes) {}

  void set_separator(char separator) { splitter_ = CsvSplitter(separator); }
  /// Moves to the next line that is not empty. False at the end, or if it would have to wait and may not.
  /// Throws Error for a line past `max_line_bytes`.
  bool next(bool may_wait);

  /// Makes `next` give the current row again.
  void put_back();

  /// The current row, valid until `next` or `ahead`.
  const CsvSplitter& row() const { return splitter_; }
  std::string_view text() const { return text_; }
  std::uint64_t line() const { return line_; }
  /// Up to `wanted` bytes after the current row: those that are there without waiting.
  std::string_view ahead(std::size_t wanted);

 private:
  bool next_of_any_kind(bool may_wait);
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
};

}  // namespace tapewarp
