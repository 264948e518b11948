#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "core/time.hpp"
#include "feeds/decoders/text/ascii.hpp"

// The parts of a written time. The `take` functions remove what they read from the front of `text`.
// Malformed's text continues a sentence whose subject is the value.
namespace tapewarp {

/// Midnight of a date, if it exists and is within `min_time` and `max_time`.
std::optional<Nanos> midnight_of(int year, int month, int day_of_month);
/// The same for eight digits, YYYYMMDD.
std::optional<Nanos> midnight_of(std::string_view digits);

/// How a file writes dates such as 03/04/2025.
struct DateOrder {
  enum class First { unknown, the_day, the_month, the_year };
  First first = First::unknown;
  bool is_stated = false;  ///< by the user or a dialect, which also settles dots and years of two digits
};

/// Reads the value of --date-order. Throws UsageError.
DateOrder parse_date_order(std::string_view text);

/// Midnight of the date, or nothing, with `text` unchanged, if it does not begin like one. A date that shows
/// the order sets `order`. Throws Malformed for a date that is impossible or ambiguous.
std::optional<Nanos> take_date(std::string_view& text, DateOrder& order);

/// `9:30`, `09:30:00.25`, `9:30:00 AM`, `093000.25` or `093000250`, as the time since midnight.
std::optional<Nanos> take_time_of_day(std::string_view& text);

/// A decimal mark and digits, as billionths; 0 if there are none. Further digits are dropped.
inline Nanos take_fraction(std::string_view& text) {
  static constexpr std::array<Nanos, 10> scale{0,      100'000'000, 10'000'000, 1'000'000, 100'000,
                                               10'000, 1'000,       100,        10,        1};
  if (text.size() < 2 || (text[0] != '.' && text[0] != ',') || !ascii::is_digit(text[1])) return 0;
  text.remove_prefix(1);
  const std::string_view digits = text;
  const auto value = static_cast<Nanos>(ascii::take_integer(text));
  const std::size_t count = digits.size() - text.size();
  return count <= 9 ? value * scale[count] : ascii::to_int(digits.substr(0, 9));
}

/// `Z`, `UTC`, `+02:00`, `-0500` or `GMT+8`, as local time less UTC.
std::optional<Nanos> take_utc_offset(std::string_view& text);

}  // namespace tapewarp
