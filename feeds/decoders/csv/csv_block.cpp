#include "feeds/decoders/csv/csv_block.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "feeds/decoders/record_source.hpp"
#include "feeds/decoders/text/ascii.hpp"

namespace tapewarp {

void CsvBlock::start(CsvSplitter& splitter, const TableLayout& layout, bool allows_extra_cells) {
  constexpr std::size_t cells_in_cache = 2048;
  splitter.drop_kept();
  splitter_ = &splitter;
  layout_ = &layout;
  allows_extra_cells_ = allows_extra_cells;
  max_rows_ = std::max<std::size_t>(cells_in_cache / std::max<std::size_t>(layout.width(), 1), 16);
  lines_.clear();
  plain_rows_ = 0;
  fault_.clear();
}

void CsvBlock::add_plain(CsvRows& rows) {
  const std::string_view text = rows.unread();
  const std::uint64_t number = rows.place().lines + 1;
  plain_rows_ = rows.keep_plain_rows(layout_->width(), max_rows_);
  plain_lines_ = {text.substr(0, text.size() - rows.unread().size()), number};
}

/// Only a bad row is asked for, so plain ones are searched for then.
CsvBlock::Line CsvBlock::line(std::size_t row) const {
  if (plain_rows_ == 0) return lines_[row];
  std::string_view text = plain_lines_.text;
  for (std::size_t passed = 0; passed <= row; ++passed) text.remove_prefix(text.find('\n') + 1);
  return {text.substr(0, text.find_first_of("\r\n")), plain_lines_.number + row};
}

/// For a row that is not as wide as the header.
bool CsvBlock::fits(std::string_view text) {
  if (splitter_->fault() != nullptr) {
    fault_ = splitter_->fault();
    return false;
  }
  const Cells cells = splitter_->cells();
  const auto are_empty = [](Cells some) { return std::ranges::all_of(some, &std::string_view::empty); };
  const bool is_long = cells.size() > layout_->width();
  const std::string_view kind = layout_->cell(cells, Field::kind);
  const bool is_short_trade =
      cells.size() >= layout_->trade_width() && (kind == "trade" || ascii::is_one_of(kind, {"trade"}));
  if (is_long ? allows_extra_cells_ || are_empty(cells.subspan(layout_->width()))
              : is_short_trade || are_empty(cells))
    return true;
  fault_ = fmt::format("the row {} has {} cells, but the header has {} columns{}", quote_for_message(text),
                       cells.size(), layout_->width(),
                       is_long ? "; put quotes around a cell that holds the separator" : "");
  return false;
}

std::size_t CsvBlock::load(std::span<const TableColumn> columns, std::size_t first, std::size_t count) {
  if (first == whole_rows()) throw Malformed(fault_);
  const std::size_t width = layout_->width();
  for (const TableColumn& column : columns) {
    column.cells->texts = &splitter_->kept()[first * width + column.place];
    column.cells->stride = width;
  }
  return std::min(count, whole_rows() - first);
}

}  // namespace tapewarp
