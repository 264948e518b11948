#pragma once

#include <span>
#include <string>
#include <string_view>

#include "feeds/decoders/text/number_text.hpp"
#include "python/arrow/column.hpp"

namespace tapewarp::arrow {

/// Reads doubles as they are, and texts as tick CSV reads them.
class NumberColumn {
 public:
  NumberColumn() = default;
  /// `column` may be absent. `reader` outlives this, and is shared by the columns of a table.
  NumberColumn(const Column& column, std::string_view field, NumberReader& reader);

  explicit operator bool() const { return static_cast<bool>(column_); }
  bool is_text() const { return reader_ != nullptr; }

  /// Null is NaN. Throws Malformed.
  double number(std::size_t row) const { return is_text() ? parse(row) : column_.number(row); }
  /// False if one of the rows needs `number`.
  bool copy(std::size_t first, std::span<double> out) const { return !is_text() && column_.copy(first, out); }

 private:
  double parse(std::size_t row) const;

  Column column_;
  std::string field_;
  NumberReader* reader_ = nullptr;
};

}  // namespace tapewarp::arrow
