#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "feeds/decoders/csv/csv_rows.hpp"

namespace tapewarp {

/// A file without a header whose rows go on where those of another end, as LOBSTER's book does.
class RowsBeside {
 public:
  /// `width` of its cells are used.
  RowsBeside(std::unique_ptr<ByteSource> bytes, char separator, std::size_t width)
      : bytes_(std::move(bytes)), rows_(*bytes_), width_(width) {
    if (bytes_->peek(3).starts_with("\ufeff")) bytes_->consume(3);
    rows_.set_separator(separator);
  }

  const std::string& name() const { return bytes_->name(); }
  /// False at its end.
  bool next() { return rows_.next(true); }

  /// Puts its row after `own`. That is too short for the layout if this one's is.
  Cells after(Cells own) {
    const Cells more = rows_.row().cells();
    joined_.assign(own.begin(), own.end());
    joined_.insert(joined_.end(), more.begin(), more.begin() + std::min(width_, more.size()));
    return joined_;
  }

 private:
  std::unique_ptr<ByteSource> bytes_;
  CsvRows rows_;
  std::size_t width_;
  std::vector<std::string_view> joined_;
};

}  // namespace tapewarp
