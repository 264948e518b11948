#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feeds/decoders/csv/csv_rows.hpp"

namespace tapewarp {

struct Dialect;

// clang-format off
enum class Field {
  time, date, symbol, kind, price, size, side, bid, bid_size, ask, ask_size,
  condition, total_volume, milliseconds,
  open, high, low, close, notional, vwap,
};
// clang-format on
inline constexpr std::size_t field_count = 20;

/// As in tick CSV and --columns.
std::string_view field_name(Field field);

/// A name without what varies between writers: case, blanks, punctuation and a byte-order mark.
std::string column_name_key(std::string_view name);

/// The header's names for what is read. With none the usual names apply; an empty one leaves it out.
struct ColumnNames {
  struct Further {
    std::string name;  ///< in formulas
    std::optional<std::string> in_header;
  };

  std::array<std::optional<std::string>, field_count> fields;
  std::vector<Further> further;

  /// `name` is a field's, or else a further column's.
  void set(std::string_view name, std::string_view in_header);
  /// Whether they are all numbers, as for a file without a header.
  bool are_numbers() const;
};

/// Reads the value of --columns, which may also name the `further` columns. Throws UsageError.
ColumnNames parse_columns_option(std::string_view text, std::span<const std::string> further = {});

/// The names in a row that may be a header.
class HeaderNames {
 public:
  static constexpr std::size_t absent = -1;

  HeaderNames() = default;
  explicit HeaderNames(Cells header);

  /// The column of the first of `names`, such as `qty|quantity`, that there is. Else `absent`.
  std::size_t find(std::string_view names) const;
  const std::vector<std::string>& keys() const { return keys_; }

 private:
  std::vector<std::string> keys_;
  std::string first_bytes_;
};

/// Which cell of a row holds which field, by a row that may be the header.
class CsvLayout {
 public:
  struct FurtherColumn {
    std::string name;
    std::size_t column;
  };

  CsvLayout() { columns_.fill(absent); }
  /// `names` win over those of `dialect`, and these over the usual ones.
  CsvLayout(Cells header, const ColumnNames& names, const Dialect* dialect = nullptr);

  /// Why the row is not a header that can be read, with the fix. Empty if it is one.
  const std::string& fault() const { return fault_; }
  /// A warning about a header that can be read, but perhaps not as it was meant. Usually empty.
  std::string_view doubt() const { return doubt_; }
  /// How many of its cells have a known name.
  std::size_t known_names() const { return known_names_; }

  bool has(Field field) const { return column(field) != absent; }
  bool has_quotes() const { return has(Field::bid) || has(Field::ask); }
  /// Then `size` is their volume, and there are no trades or quotes.
  bool has_bars() const { return has(Field::close); }
  /// Whether it has only the columns of trades and quotes in tick CSV, and no dialect.
  bool is_plain() const { return is_plain_; }
  bool allows_extra_cells() const { return allows_extra_cells_; }

  /// Empty if the file or the row lacks it.
  std::string_view cell(Cells row, Field field) const {
    return column(field) < row.size() ? row[column(field)] : std::string_view();
  }
  /// For the time and the date: where the cell is empty, that under the dialect's next name.
  std::string_view cell_or_spare(Cells row, Field field) const;
  const std::vector<FurtherColumn>& further() const { return further_; }
  const HeaderNames& names() const { return names_; }

  /// The cells of the header, up to the last that has a name.
  std::size_t width() const { return width_; }
  /// The cells that a trade needs, where a row may leave off the columns of quotes.
  std::size_t trade_width() const { return trade_width_; }

 private:
  static constexpr std::size_t absent = HeaderNames::absent;

  std::size_t column(Field field) const { return columns_[static_cast<std::size_t>(field)]; }
  std::size_t& column(Field field) { return columns_[static_cast<std::size_t>(field)]; }
  std::size_t find_named(Cells header, std::string_view what, const std::string& name);
  bool find_in_dialect(Field field, std::string_view names);
  void find_usual(Cells header, Field field);
  void find_further(Cells header, const ColumnNames& names, const Dialect* dialect);
  void check_required();

  std::array<std::size_t, field_count> columns_{};
  std::array<std::size_t, 2> spares_{absent, absent};
  std::size_t width_ = 0;
  std::size_t trade_width_ = 0;
  std::size_t known_names_ = 0;
  bool is_plain_ = true;
  bool allows_extra_cells_ = false;
  std::vector<FurtherColumn> further_;
  HeaderNames names_;
  std::string fault_;
  std::string_view doubt_;
};

}  // namespace tapewarp
