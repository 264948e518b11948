#pragma once

#include <string>
#include <vector>

#include "feeds/decoders/text/csv_rows.hpp"
#include "feeds/tables/table_column.hpp"
#include "feeds/tables/table_layout.hpp"

namespace tapewarp {

/// Rows of CSV as columns of text. Their cells stay in the splitter, and their bytes in its input.
class CsvBlock final : public ColumnSource {
 public:
  struct Line {
    std::string_view text;
    std::uint64_t number = 0;
  };

  /// Drops all rows. These two last as long as the next ones.
  void start(CsvSplitter& splitter, const TableLayout& layout, bool allows_extra_cells = false);
  /// Adds the row that was split last. False if the block can take no more.
  bool add(std::string_view text, std::uint64_t number = 0) {
    // Field by field: to copy a `Line` that was just put together stalls the processor.
    Line& line = lines_.emplace_back();
    line.text = {text.data(), text.size()};
    line.number = number;
    if (splitter_->cells().size() != layout_->width() && !fits(text)) return false;
    splitter_->keep(layout_->width());
    return lines_.size() < max_rows_;
  }

  /// In place of `add`: takes the next rows for as long as they are plain.
  void add_plain(CsvRows& rows);

  std::size_t rows() const { return lines_.size() + plain_rows_; }
  /// All but a last one that has too few or too many cells, or an open quote.
  std::size_t whole_rows() const { return rows() - (fault_.empty() ? 0 : 1); }
  Line line(std::size_t row) const;

  std::size_t load(std::span<const TableColumn> columns, std::size_t first, std::size_t count) override;

 private:
  bool fits(std::string_view text);

  CsvSplitter* splitter_ = nullptr;
  const TableLayout* layout_ = nullptr;
  bool allows_extra_cells_ = false;
  std::size_t max_rows_ = 0;
  std::vector<Line> lines_;
  std::size_t plain_rows_ = 0;
  Line plain_lines_;  ///< all of them, each after a line end, with the number of the first
  std::string fault_;
};

}  // namespace tapewarp
