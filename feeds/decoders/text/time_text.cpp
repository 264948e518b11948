#include "feeds/decoders/text/time_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "feeds/decoders/record_source.hpp"
#include "feeds/decoders/text/ascii.hpp"
#include "feeds/tables/framing.hpp"

namespace tapewarp {
namespace {

using namespace ascii;

// From 1980 on, the epochs of one unit are far from those of any other.
constexpr Nanos early_epoch_end = 3'652 * day;

[[noreturn]] void not_a_time() {
  throw Malformed("is not a time; write it as 2025-01-31T14:30:00.25Z, or as an epoch in s, ms, us or ns");
}

[[noreturn]] void out_of_range() {
  throw Malformed("is outside the years 1920 to 2199 (a number is an epoch in s, ms, us or ns, by its size)");
}

constexpr Nanos epoch_unit(std::uint64_t whole) {
  if (whole < 100'000'000'000) return second;
  if (whole < 100'000'000'000'000) return millisecond;
  return whole < 100'000'000'000'000'000 ? microsecond : 1;
}

/// For the usual end of a time: a point, one to nine digits and `Z`. Eight bytes before it are readable.
inline std::optional<Nanos> read_utc_fraction(std::string_view text) {
  if (text.size() < 3 || text.size() > 11 || text.front() != '.' || text.back() != 'Z' || !is_digit(text[1]))
    return {};
  // The digits after the first, with zeros behind them.
  const std::size_t bits = 8 * (text.size() - 3);
  const std::uint64_t zeros = words::repeat('0');
  const std::uint64_t rest =
      bits == 0 ? zeros : ((words::load(&text.back() - 8) ^ zeros) >> (64 - bits)) ^ zeros;
  if (!words::all_digits(rest)) return {};
  return (text[1] - '0') * (second / 10) + static_cast<Nanos>(words::to_int(rest));
}

/// Nothing if `text` is no number.
std::optional<Nanos> read_count(std::string_view text, Nanos unit) {
  const std::size_t length = text.size();
  const std::uint64_t whole = take_integer(text);
  const std::size_t digits = length - text.size();
  const Nanos fraction = take_fraction(text);
  if (digits == 0 || !text.empty()) return {};
  if (digits > 18 || whole >= static_cast<std::uint64_t>(2 * day / unit)) {
    throw Malformed("is too large for a time since midnight");
  }
  return static_cast<Nanos>(whole) * unit + fraction * unit / second;
}

/// Nothing unless `text` is up to `width` digits, and no epoch.
std::optional<Nanos> read_clock(std::string_view text, std::size_t width) {
  const std::size_t length = text.size();
  const std::uint64_t number = take_integer(text);
  if (length == 0 || !text.empty() || length > width || (length >= 10 && length + 1 < width)) return {};
  std::uint64_t per_second = 1;
  for (std::size_t digit = 6; digit < width; ++digit) per_second *= 10;
  const auto clock = static_cast<Nanos>(number / per_second);
  if (clock / 10000 > 23 || clock / 100 % 100 > 59 || clock % 100 > 59) {
    throw Malformed("is not a time of day as HHMMSS" + std::string(width - 6, 'f'));
  }
  return clock / 10000 * hour + clock / 100 % 100 * minute + clock % 100 * second +
         static_cast<Nanos>(number % per_second * (second / per_second));
}

/// The width at which `text` is a clock from 03:00 on, of which there is one at most; else `usual`.
std::size_t daytime_width(std::string_view text, std::size_t usual) {
  if (text.size() == usual) return usual;
  const std::string_view digits = text.substr(std::min(text.find_first_not_of('0'), text.size()));
  if (digits.empty()) return usual;
  const std::size_t width = digits.size() + (digits[0] >= '3' ? 1 : 0);
  const bool is_clock = width == 6 || width == 8 || width == 9 || width == 12 || width == 15;
  return is_clock && text.size() <= width && width <= usual ? width : usual;
}

/// The midnight before a time of a trading day. A Monday's night begins on Friday.
Nanos calendar_day(Nanos trading_day, Nanos time_of_day) {
  if (time_of_day >= 6 * hour && time_of_day < 18 * hour) return trading_day;
  const std::chrono::weekday weekday{std::chrono::sys_days{std::chrono::days{trading_day / day}}};
  const Nanos evening = trading_day - (weekday == std::chrono::Monday ? 3 : 1) * day;
  return time_of_day < 6 * hour ? evening + day : evening;
}

/// A spreadsheet's count of days, with the time of day as decimals. Nothing if `text` is no such number.
std::optional<Nanos> read_spreadsheet_days(std::string_view text) {
  const std::string_view digits = take_digits(text);
  const std::size_t decimals = text.size();
  const Nanos billionths = take_fraction(text);
  if (digits.empty() || digits.size() > 5 || !text.empty()) return {};
  // The decimals are rounded, and fewer than eight do not tell the milliseconds.
  const Nanos unit = decimals > 8 ? millisecond : second;
  return to_int(digits) * day + floor_to(billionths * (day / second) + unit / 2, unit);
}

constexpr Nanos spreadsheet_origin = -25'569 * day;  // 1899-12-30

std::optional<Nanos> read_spreadsheet_date(std::string_view text) {
  const std::optional<Nanos> days = read_spreadsheet_days(text);
  return days && *days >= 10'000 * day ? std::optional(spreadsheet_origin + *days) : std::nullopt;
}

}  // namespace

std::optional<Nanos> parse_date_option(const ReadOptions& options) {
  if (options.date.empty()) return {};
  std::string digits = options.date;
  if (digits.size() == 10 && digits[4] == '-' && digits[7] == '-') std::erase(digits, '-');
  if (digits.size() == 8 && std::ranges::all_of(digits, is_digit)) {
    if (const auto midnight = midnight_of(digits)) return midnight;
  }
  throw UsageError(fmt::format("--date: {} is not a date from 1920 to 2199 in the form YYYY-MM-DD",
                               quote_for_message(options.date)));
}

Nanos parse_time_option(std::string_view text, const ReadOptions& options, DateMeans date) {
  try {
    ReadOptions settled = options;
    if (settled.timezone.empty() && options.framing) settled.timezone = options.framing->session.zone;
    TimeReader reader(settled);
    const Nanos time = reader.read(text);
    if (date == DateMeans::start || !reader.take_written().is_date) return time;
    // Where the clocks change, a day is not 24 hours long.
    return reader.read("23:59:59", text) + second;
  } catch (const Malformed& fault) {
    throw UsageError(fmt::format("{} {}", quote_for_message(text), fault.what()));
  }
}

TimeReader::TimeReader(const ReadOptions& options, TimeForm form)
    : zone_(options.timezone),
      date_(parse_date_option(options)),
      order_(parse_date_order(options.date_order)),
      form_(form) {}

Nanos TimeReader::read_in_form(std::string_view text, std::string_view date) {
  const std::size_t width = form_.daytime ? daytime_width(text, form_.clock_digits) : form_.clock_digits;
  const std::optional<Nanos> time_of_day = form_.unit != 0 ? read_count(text, form_.unit)
                                           : width != 0    ? read_clock(text, width)
                                                           : std::nullopt;
  // A date and a clock with hundredths. As an epoch it would be microseconds of the 2030s.
  if (form_.daytime && text.size() == 16 && text.starts_with("20") && std::ranges::all_of(text, is_digit)) {
    return read(std::string(text) + '0');
  }
  return time_of_day ? to_utc(on_its_date(*time_of_day, trim(date)), {}) : read(text, date);
}

Nanos TimeReader::read(std::string_view text, std::string_view date) {
  if (const auto time = read_in_last_minute(text)) return *time;
  text = trim(text);
  if (text.empty()) throw Malformed("is empty");
  if (const auto time = read_number(text, date)) return *time;
  const Nanos time = read_calendar(text, trim(date));
  note_form(0, false);
  return time;
}

void TimeReader::preview(std::string_view text) {
  if (knows_date_order()) return;
  try {
    take_date(text, order_);
  } catch (const Malformed&) {
    return;  // reported when its row is read
  }
}

/// Nearly every row of a file is in the same minute as the row before it.
inline std::optional<Nanos> TimeReader::read_in_last_minute(std::string_view text) {
  if (!last_minute_ || text.size() < minute_bytes + 2 ||
      std::memcmp(text.data(), last_minute_text_.data(), minute_bytes) != 0) {
    return {};
  }
  text.remove_prefix(minute_bytes);
  if (text[0] < '0' || text[0] > '5' || !is_digit(text[1])) return {};
  Nanos time = *last_minute_ + ((text[0] - '0') * 10 + (text[1] - '0')) * second;
  text.remove_prefix(2);
  time += take_fraction(text);
  if (text.size() == 1 && text[0] == 'Z') return time;
  if (text.empty() || text[0] == '+' || text[0] == '-') return to_utc(time, text);
  return {};
}

[[gnu::flatten]] bool TimeReader::read_all_in_last_minute(const std::string_view* texts, std::size_t stride,
                                                          std::span<Nanos> out) const {
  if (!last_minute_) return false;
  const Nanos start = *last_minute_;
  const std::array<char, minute_bytes> start_text = last_minute_text_;
  for (std::size_t row = 0; row < out.size(); ++row) {
    std::string_view text = texts[row * stride];
    if (text.size() < minute_bytes + 2 || std::memcmp(text.data(), start_text.data(), minute_bytes) != 0)
      return false;
    const char tens = text[minute_bytes];
    const char ones = text[minute_bytes + 1];
    text.remove_prefix(minute_bytes + 2);
    const std::optional<Nanos> fraction = read_utc_fraction(text);
    if (tens < '0' || tens > '5' || !is_digit(ones) || !fraction) return false;
    out[row] = start + ((tens - '0') * 10 + (ones - '0')) * second + *fraction;
  }
  return true;
}

inline std::optional<Nanos> TimeReader::read_number(std::string_view text, std::string_view date) {
  const std::string_view written = text;
  const bool negative = take(text, "-");
  std::string_view digits = text;
  const std::uint64_t whole = take_integer(text);
  digits.remove_suffix(text.size());
  const Nanos fraction = take_fraction(text);
  if (digits.empty()) return {};
  if (text.size() > 1 && lower(text[0]) == 'e') {
    throw Malformed("has an exponent, so it may have lost digits; write the epoch in full");
  }
  if (!text.empty() && text != ".") return {};
  if (digits.size() > 19) out_of_range();
  if (!began_with_epoch() && !negative) {
    if (const auto time = read_digits_as_date(digits, fraction)) return time;
  }

  const Nanos unit = epoch_unit(whole);
  __int128_t time = static_cast<__int128_t>(whole) * unit + fraction * unit / second;
  if (negative) time = -time;
  if (time < min_time || time >= max_time) out_of_range();
  if (time < early_epoch_end) {
    if (const auto other = read_small_number(written, date)) return other;
  }
  note_form(unit, time < early_epoch_end);
  return static_cast<Nanos>(time);
}

/// Nothing if it is an epoch after all.
[[gnu::noinline]] std::optional<Nanos> TimeReader::read_small_number(std::string_view text,
                                                                     std::string_view date) {
  if (!date.empty()) {
    const std::optional<Nanos> part_of_day = read_spreadsheet_days(text);
    if (part_of_day && *part_of_day < day && read_spreadsheet_date(trim(date)))
      return to_utc(on_its_date(*part_of_day, trim(date)), {});
    throw Malformed(
        "is a bare number beside a date; write it as HH:MM:SS, or give its time_form, such as HHMMSS, in a "
        "file for --dialects");
  }
  if (small_numbers_ == SmallNumbers::row_numbers)
    throw Malformed(
        "is more likely the number of its row; name the column of times with --columns time=NAME");
  if (small_numbers_ != SmallNumbers::spreadsheet_days || first_form_.value_or(0) != 0) return {};
  std::optional<Nanos> local = read_spreadsheet_date(text);
  if (text.size() == 6 && std::ranges::all_of(text, is_digit)) {
    local = take_date(text, order_);
    if (!local)
      throw Malformed("has no year of four digits; say where it stands with --date-order dmy, mdy or ymd");
  }
  if (!local) return {};
  note_form(0, false);
  return *local % day == 0 ? start_of_day(*local) : to_utc(*local, {});
}

/// YYYYMMDD, then maybe HHMM, SS and milliseconds. As epochs they would be before 1977 or after 2500.
std::optional<Nanos> TimeReader::read_digits_as_date(std::string_view digits, Nanos fraction) {
  const std::size_t size = digits.size();
  const bool may_be_date = size == 14 || (fraction == 0 && (size == 8 || size == 12 || size == 17));
  if (!may_be_date) return {};
  const std::string clock = std::string(digits.substr(8)).append(size < 14 ? 14 - size : 0, '0');
  std::string_view clock_text = clock;
  const auto midnight = midnight_of(digits.substr(0, 8));
  const auto time_of_day = take_time_of_day(clock_text);
  if (!midnight || !time_of_day) return {};
  const Nanos time = size == 8 ? start_of_day(*midnight) : to_utc(*midnight + *time_of_day + fraction, {});
  note_form(0, false);
  return time;
}

Nanos TimeReader::read_calendar(std::string_view text, std::string_view date) {
  std::string_view rest = text;
  std::optional<Nanos> midnight = take_date(rest, order_);
  if (midnight) {
    if (rest.empty()) return start_of_day(*midnight);
    if (!take_one_of(rest, "Tt ,_-")) not_a_time();
    rest = trim(rest);
  } else if (text.substr(0, 3).find(':') == std::string_view::npos) {
    not_a_time();
  }
  const bool has_cacheable_minute = midnight && text.size() - rest.size() == minute_bytes - 6 &&
                                    rest.size() >= 8 && rest[2] == ':' && rest[5] == ':';
  const auto time_of_day = take_time_of_day(rest);
  if (!time_of_day) not_a_time();

  if (!midnight) return to_utc(on_its_date(*time_of_day, date), rest);
  const Nanos time = to_utc(*midnight + *time_of_day, rest);
  if (has_cacheable_minute && !has_early_epoch_ &&
      text.find_first_of("mM", minute_bytes) == std::string_view::npos) {
    text.copy(last_minute_text_.data(), minute_bytes);
    last_minute_ = floor_to(*midnight + *time_of_day, minute);
  }
  return time;
}

/// The local time, on the row's date or else the file's.
Nanos TimeReader::on_its_date(Nanos time_of_day, std::string_view date) {
  if (date.empty() && !date_) throw Malformed("has no date; give it with --date YYYY-MM-DD");
  if (!date.empty() && date != last_date_text_) {
    std::string_view rest = date;
    std::optional<Nanos> midnight;
    try {
      midnight = take_date(rest, order_);
    } catch (const Malformed& fault) {
      throw Malformed(fmt::format("is beside a date that {}", fault.what()));
    }
    if (const auto counted = read_spreadsheet_date(date); counted && *counted % day == 0) {
      midnight = counted;
      rest = {};
    }
    if (!midnight && date.size() == 6 && std::ranges::all_of(date, is_digit)) {
      throw Malformed(
          "is beside a date that has no year of four digits; say where it stands with --date-order dmy, mdy "
          "or "
          "ymd");
    }
    // A spreadsheet writes midnight after a date.
    if (!midnight || rest.find_first_not_of("T 0:.") != std::string_view::npos) {
      throw Malformed("is beside a date that cannot be read; write dates as YYYY-MM-DD");
    }
    last_date_ = *midnight;
    last_date_text_ = date;
  }
  const Nanos midnight = date.empty() ? date_.value_or(0) : last_date_;
  return (form_.night_session ? calendar_day(midnight, time_of_day) : midnight) + time_of_day;
}

Nanos TimeReader::to_utc(Nanos local, std::string_view zone_text) {
  const std::optional<Nanos> offset = zone_text.empty() ? std::nullopt : take_utc_offset(zone_text);
  if (!zone_text.empty() && (offset || trim(zone_text) != last_zone_name_)) {
    const std::string_view name = trim(zone_text);
    if (offset || name.empty() || !is_letter(name[0])) not_a_time();
    if (name.size() <= 4) {
      throw Malformed(
          "names its zone by letters, which are ambiguous; write an offset, or none and use --timezone");
    }
    try {
      last_zone_ = TimeZone(std::string(name));
    } catch (const UsageError&) {
      not_a_time();
    }
    last_zone_name_ = name;
  }
  const Nanos time = offset ? local - *offset : (zone_text.empty() ? zone_ : last_zone_).to_utc(local);
  if (time < min_time || time >= max_time) out_of_range();
  written_.wall = offset == 0 ? never : local;
  return time;
}

Nanos TimeReader::start_of_day(Nanos midnight) {
  const Nanos time = zone_.start_of_day(midnight);
  if (time < min_time || time >= max_time) out_of_range();
  written_ = {midnight, true};
  return time;
}

/// Forms may change within a file, as when a vendor moves from ms to us. Beside an early epoch, though, a
/// change is more likely one count that crosses the border between two units, or a stray number.
inline void TimeReader::note_form(Nanos epoch_unit, bool early) {
  if (!first_form_) first_form_ = epoch_unit;
  const bool mixed = has_mixed_forms_ || epoch_unit != *first_form_;
  if (mixed && (early || has_early_epoch_)) {
    throw Malformed(
        "differs in unit or form from the times before it, and an epoch before 1980 does not show its unit; "
        "write all times as RFC 3339, or all as seconds");
  }
  has_mixed_forms_ = mixed;
  has_early_epoch_ |= early;
}

}  // namespace tapewarp
