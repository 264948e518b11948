#include "python/arrow/time_column.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "feeds/decoders/record_source.hpp"

namespace tapewarp::arrow {
namespace {

constexpr std::array<Nanos, 4> units{second, millisecond, microsecond, 1};

std::string in_full(double number) {
  std::array<char, 400> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed).ptr};
}

}  // namespace

void TimeColumn::start(const Column& times, const Column& dates) {
  times_ = times;
  dates_ = dates;
  const std::string_view format = times.format();
  const bool is_stamp = format.starts_with("ts");
  if (times.is_encoded() || !(is_stamp || times.is_text() || format == "l" || format == "g") ||
      (dates && !dates.is_text())) {
    throw Error("a column of times has an Arrow type that cannot be read");
  }
  unit_ = is_stamp ? units.at(std::string_view("smun").find(format[2])) : 0;
  is_local_ = is_stamp && format.ends_with(':') && has_zone_option_;
  if (is_stamp) {
    least_ = min_time / unit_;
    end_ = max_time / unit_;
  } else if (times.is_text()) {
    for (std::size_t row = 0; row < std::min(times.length(), previewed_rows); ++row) {
      reader_.preview(times.text(row));
      reader_.preview(dates.text(row));
    }
  }
}

bool TimeColumn::copy(std::size_t first, std::span<Nanos> out) const {
  if (unit_ == 0 || is_local_ || !times_.copy(first, out)) return false;
  const auto is_outside = [least = least_, end = end_](Nanos count) { return count < least || count >= end; };
  if (std::ranges::any_of(out, is_outside)) return false;
  if (const Nanos unit = unit_; unit != 1) {
    for (Nanos& time : out) time *= unit;
  }
  return true;
}

Nanos TimeColumn::to_utc(Nanos local) {
  try {
    return zone_.to_utc(local);
  } catch (const Malformed& fault) {
    throw Malformed(
        fmt::format("the time {} {}", format_time(local).substr(0, time_text_bytes - 1), fault.what()));
  }
}

Nanos TimeColumn::read_slowly(std::size_t row) {
  const std::string_view format = times_.format();
  if (times_.is_null(row) || (format == "g" && std::isnan(times_.at<double>(row))))
    throw Malformed("the time is null");
  if (format.starts_with("ts")) throw Malformed("the time is outside the years 1920 to 2199");

  std::string number;
  if (format == "l") number = std::to_string(times_.at<std::int64_t>(row));
  if (format == "g") number = in_full(times_.at<double>(row));
  const std::string_view text = times_.is_text() ? times_.text(row) : number;
  try {
    const bool had_early_epoch = reader_.has_early_epoch();
    const Nanos time = reader_.read(text, dates_.text(row));
    // Small numbers are a made-up market's. Larger ones may be a spreadsheet's days, or count from midnight.
    if (reader_.has_early_epoch() != had_early_epoch && time >= 10'000 * second) {
      doubt_ =
          fmt::format("the time {} is read as an epoch, {}; if it is not one, make the column timestamps",
                      quote_for_message(text), format_time(time));
    }
    if (format == "l" && !reader_.has_early_epoch()) expect_epochs_like(times_.at<std::int64_t>(row));
    return time;
  } catch (const Malformed& fault) {
    throw Malformed(fmt::format("the time {} {}", quote_for_message(text), fault.what()));
  }
}

/// Epochs from 2001 on have 10, 13, 16 or 19 digits, which no date has.
void TimeColumn::expect_epochs_like(std::int64_t count) {
  for (const Nanos unit : units) {
    const std::int64_t least = 1'000'000'000 * second / unit;
    if (count < least || count >= max_time / unit) continue;
    unit_ = unit;
    least_ = least;
    end_ = max_time / unit;
  }
}

}  // namespace tapewarp::arrow
