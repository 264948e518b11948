#include "python/arrow/number_column.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "feeds/decoders/record_source.hpp"
#include "feeds/decoders/text/ascii.hpp"

namespace tapewarp::arrow {

NumberColumn::NumberColumn(const Column& column, std::string_view field, NumberReader& reader)
    : column_(column), field_(field), reader_(column.is_text() ? &reader : nullptr) {
  if (column && !is_text() && column.format() != "g")
    throw Error("a column of numbers has an Arrow type that cannot be read");
  for (std::size_t row = 0; is_text() && row < std::min(column.length(), previewed_rows); ++row)
    reader.preview(column.text(row));
}

double NumberColumn::parse(std::size_t row) const {
  const std::string_view text = ascii::trim(column_.text(row));
  try {
    return text.empty() ? std::numeric_limits<double>::quiet_NaN() : reader_->read(text);
  } catch (const Malformed& fault) {
    throw Malformed(fmt::format("the {} {} {}", field_, quote_for_message(text), fault.what()));
  }
}

}  // namespace tapewarp::arrow
