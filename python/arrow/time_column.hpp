#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "feeds/decoders/text/time_text.hpp"
#include "python/arrow/column.hpp"

namespace tapewarp::arrow {

/// Reads timestamps as they are, and numbers and texts as tick CSV reads them.
class TimeColumn {
 public:
  explicit TimeColumn(const ReadOptions& options)
      : reader_(options), zone_(options.timezone), has_zone_option_(!options.timezone.empty()) {}

  /// `dates` is text, or absent.
  void start(const Column& times, const Column& dates);

  /// Throws Malformed.
  Nanos read(std::size_t row) {
    if (unit_ != 0 && !times_.is_null(row)) {
      const auto count = times_.at<std::int64_t>(row);
      if (count >= least_ && count < end_) return is_local_ ? to_utc(count * unit_) : count * unit_;
    }
    return read_slowly(row);
  }

  /// False if one of the rows needs `read`.
  bool copy(std::size_t first, std::span<Nanos> out) const;

  /// Whether it knows the unit, and so needs no more rows to learn from.
  bool is_steady() const { return unit_ != 0; }
  /// A warning of how a time was read, once; else empty.
  std::string take_doubt() { return std::exchange(doubt_, {}); }

 private:
  Nanos to_utc(Nanos local);
  Nanos read_slowly(std::size_t row);
  void expect_epochs_like(std::int64_t count);

  TimeReader reader_;
  TimeZone zone_;
  Column times_;
  Column dates_;
  std::string doubt_;
  bool has_zone_option_;
  bool is_local_ = false;
  // Counts from `least_` up to `end_` are of `unit_`.
  Nanos unit_ = 0;
  std::int64_t least_ = 0;
  std::int64_t end_ = 0;
};

}  // namespace tapewarp::arrow
