#include "feeds/decoders/csv/csv_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "feeds/decoders/csv/csv_block.hpp"
#include "feeds/decoders/csv/csv_header.hpp"
#include "feeds/decoders/csv/csv_pieces.hpp"
#include "feeds/decoders/csv/rows_beside.hpp"
#include "feeds/decoders/record_source.hpp"
#include "feeds/decoders/text/ascii.hpp"
#include "feeds/tables/table_source.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

constexpr std::size_t preview_bytes = 64 << 10;
constexpr std::size_t short_row_bytes = 512;

class CsvTable final : public Table {
 public:
  CsvTable(std::unique_ptr<ByteSource> bytes, std::unique_ptr<ByteSource> beside, const ReadOptions& options,
           std::size_t piece_bytes, const ReadContext& context)
      : bytes_(std::move(bytes)),
        rows_(*bytes_),
        pieces_(rows_, *bytes_, header, piece_bytes),
        names_(parse_columns_option(options)),
        context_(context) {
    name = bytes_->name();
    inner_name = bytes_->inner_name();
    is_text = true;
    if (bytes_->peek(3).starts_with("\ufeff")) bytes_->consume(3);
    std::optional<CsvHeader> found = find_csv_header(rows_, names_, *bytes_, options, context);
    if (!found) return;
    header = std::move(found->table);
    titles_ = std::move(found->titles);
    wide = std::move(found->wide);
    is_wide_ = wide.has_value();
    rows_.set_separator(found->separator);
    if (beside) take_beside(std::move(beside));
  }

  std::size_t next(bool may_wait, const Preview& preview) override {
    if (!std::exchange(has_previewed_, true)) show_rows_ahead(preview);
    block_.start(rows_.row(), header.layout, header.dialect->extra_cells);
    const std::uint64_t end = pieces_.next_begin();
    if (!beside_ && end == UINT64_MAX) block_.add_plain(rows_);
    const bool was_plain = std::exchange(is_plain_, block_.rows() != 0);
    if (is_plain_) return block_.rows();
    // Plain rows stop at the end of the buffer too, and go on after the one that spans it.
    const bool takes_one = was_plain && rows_.unread().size() < short_row_bytes;
    auto wait = may_wait ? CsvRows::Wait::for_writer : CsvRows::Wait::for_disk;
    for (; rows_.next(wait); wait = CsvRows::Wait::not_at_all) {
      // A header in this block would have the last row read, and warned of, again.
      if (rows_.lacks_line_end() && block_.rows() != 0) {
        rows_.put_back(rows_.text(), rows_.line());
        break;
      }
      if (beside_ && !join_row_beside()) break;
      if (rows_.lacks_line_end()) warn_of_last_line();
      if (!block_.add(rows_.text(), rows_.line()) || rows_.offset() >= end || takes_one) break;
    }
    const bool has_ended = may_wait && block_.rows() == 0 && !context_.stop;
    if (has_ended && beside_ && beside_->next() && !bytes_->cut_short())
      fail(beside_->name() + " has more rows than this file");
    return block_.rows();
  }

  ColumnSource& columns(unsigned /*thread*/) override { return block_; }
  TablePieces* pieces() override { return beside_ ? nullptr : &pieces_; }
  std::string place(std::size_t row) const override {
    return fmt::format("line {}", block_.line(row).number);
  }

  /// Files that were joined have their titles and headers in the middle.
  BadRow judge(std::size_t row) override {
    std::string_view text = block_.line(row).text;
    ascii::take(text, "\ufeff");
    CsvSplitter splitter(rows_.row().separator());
    splitter.split(text, true);
    if (TableLayout layout(splitter.cells(), names_, *header.dialect);
        layout.fault().empty() && !beside_ && !is_wide_) {
      header.layout = std::move(layout);
      if (row + 1 < block_.rows()) rows_.put_back(block_.line(row + 1).text, block_.line(row + 1).number);
      return BadRow::header;
    }
    const auto begins_so = [&](const std::string& start) { return text.starts_with(start); };
    const bool is_comment = text.starts_with('#') && (text.starts_with("# ") || splitter.cells().size() == 1);
    constexpr std::string_view dos_end_of_file = "\x1a";
    const bool is_no_data = is_comment || text.empty() || text == dos_end_of_file ||
                            std::ranges::count(titles_, text) > 0 ||
                            std::ranges::any_of(header.dialect->skip_rows, begins_so);
    return is_no_data ? BadRow::no_data : BadRow::data;
  }

  std::optional<WideTable> wide;

 private:
  /// Only a cut within the last cell leaves a row that can be read.
  [[gnu::cold, gnu::noinline]] void warn_of_last_line() {
    const Cells cells = rows_.row().cells();
    // A zip has vouched for its file.
    if (!inner_name.empty() || cells.empty() || cells.back().empty() || rows_.text().ends_with('"')) return;
    if (!is_wide_ && std::ranges::count(header.used_places(), cells.size() - 1) == 0) return;
    context_.warn(fmt::format("{}: line {}: the last line has no end, so its last cell {} may be cut short",
                              name, rows_.line(), quote_for_message(cells.back())));
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}: line {}: {}", name, rows_.line(), cause));
  }

  void take_beside(std::unique_ptr<ByteSource> bytes) {
    const Dialect& dialect = *header.dialect;
    const std::vector<std::string>& more = dialect.beside.header;
    if (!header.is_implied || more.empty() || names_.are_numbers()) {
      fail(fmt::format(
          "by its name {} belongs to this file, but only a dialect without a header has such a file",
          bytes->name()));
    }
    std::vector<std::string> headings = dialect.header;
    headings.insert(headings.end(), more.begin(), more.end());
    header.layout = layout_of(headings, names_, dialect);
    if (!header.layout.fault().empty()) fail(header.layout.fault());
    beside_ = std::make_unique<RowsBeside>(std::move(bytes), rows_.row().separator(), more.size());
  }

  /// False after a stop.
  bool join_row_beside() {
    if (!beside_->next()) {
      if (context_.stop) return false;
      fail(beside_->name() + " has fewer rows than this file");
    }
    if (rows_.row().cells().size() == header.dialect->header.size()) rows_.row().extend(beside_->cells());
    return true;
  }

  void show_rows_ahead(const Preview& preview) {
    CsvSplitter splitter(rows_.row().separator());
    std::string_view text = rows_.ahead(preview_bytes);
    for (bool has_more = true; has_more;) {
      block_.start(splitter, header.layout, true);
      while ((has_more = splitter.split(text, false))) {
        text.remove_prefix(splitter.length() + 1);
        if (!block_.add({})) break;
      }
      preview(block_, block_.whole_rows());
    }
  }

  std::unique_ptr<ByteSource> bytes_;
  CsvRows rows_;
  CsvPieces pieces_;
  ColumnNames names_;
  const ReadContext& context_;
  std::vector<std::string> titles_;
  std::unique_ptr<RowsBeside> beside_;
  CsvBlock block_;
  bool is_wide_ = false;
  bool is_plain_ = false;  ///< the last block
  bool has_previewed_ = false;
};

}  // namespace

Decoder open_csv(std::unique_ptr<ByteSource> bytes, TableSetting setting, const ReadOptions& options,
                 SymbolTable& symbols, ReadContext& context) {
  // A stream gives each row as it comes.
  if (!setting.will_be_sorted) setting.threads = 1;
  setting.counts_rows = false;
  auto csv = std::make_unique<CsvTable>(std::move(bytes), std::move(setting.beside), options,
                                        setting.piece_bytes, context);
  std::optional<WideTable> wide = std::move(csv->wide);
  std::unique_ptr<Table> table = std::move(csv);
  if (wide) table = lengthen(std::move(table), std::move(*wide), !setting.will_be_sorted);
  return read_table(std::move(table), options, setting, symbols, context);
}

}  // namespace tapewarp
