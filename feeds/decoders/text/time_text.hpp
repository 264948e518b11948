#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "core/time.hpp"
#include "feeds/decoders/text/date_text.hpp"
#include "feeds/decoders/text/time_zone.hpp"
#include "feeds/read_options.hpp"

namespace tapewarp {

/// What a date without a time stands for.
enum class DateMeans : std::uint8_t { start, end };

/// Reads the value of an option such as --from: RFC 3339, a date, an epoch, or a time of day on
/// `options.date`. A time without a zone is in `options.timezone`, else the session's, else UTC. Throws
/// UsageError.
Nanos parse_time_option(std::string_view text, const ReadOptions& options, DateMeans date = DateMeans::start);

/// Midnight of --date, as if in UTC, if it is given. Throws UsageError.
std::optional<Nanos> parse_date_option(const ReadOptions& options);

/// How a dialect writes a time of day. Times that are written otherwise are read as usual.
struct TimeForm {
  Nanos unit = 0;              ///< of a count since midnight
  int clock_digits = 0;        ///< of HHMMSS and its decimals, where zeros at the front may be missing
  bool daytime = false;        ///< no time is before 03:00, which shows how many decimals a clock has
  bool night_session = false;  ///< the date is a trading day, which began on the weekday evening before it
};

/// What a small number means in a column of times, by the column's heading.
enum class SmallNumbers : std::uint8_t { epochs, spreadsheet_days, row_numbers };

/// How a time was written.
struct WrittenAs {
  Nanos wall = never;  ///< on its own clock; `never` for an epoch or a time in UTC
  bool is_date = false;
};

/// Reads the times of one file, and refuses those that its other times put in doubt.
class TimeReader {
 public:
  /// Throws UsageError for a bad --date, --date-order or --timezone.
  explicit TimeReader(const ReadOptions& options, TimeForm form = {});

  /// `date` is the row's date, where the file has a column for it. Throws Malformed, whose text continues a
  /// sentence that has the value as its subject.
  Nanos read(std::string_view text, std::string_view date = {});
  /// The same, but a number may be a time of day in the reader's form.
  Nanos read_in_form(std::string_view text, std::string_view date);
  /// As `read` for every `stride`th of `texts`, if all are RFC 3339 with decimals and `Z`, and in the minute
  /// of the last one. Else false, with `out` spoilt.
  bool read_all_in_last_minute(const std::string_view* texts, std::size_t stride, std::span<Nanos> out) const;
  /// Learns the order of day and month from a later row.
  void preview(std::string_view text);
  bool knows_date_order() const { return order_.first != DateOrder::First::unknown; }
  /// Whether a time has taken its day from a `date`.
  bool has_used_a_date() const { return !last_date_text_.empty(); }
  bool began_with_epoch() const { return first_form_.value_or(0) != 0; }
  /// Whether it has read an epoch so early that the number may well have meant something else.
  bool has_early_epoch() const { return has_early_epoch_; }
  /// All by which the times so far change how it reads a later one.
  using Learnt = std::tuple<DateOrder::First, std::optional<Nanos>, bool, bool>;
  Learnt learnt() const { return {order_.first, first_form_, has_mixed_forms_, has_early_epoch_}; }
  void expect(SmallNumbers meaning) { small_numbers_ = meaning; }
  /// Of the time that was read last, if none was read since the call before.
  WrittenAs take_written() { return std::exchange(written_, {}); }

 private:
  static constexpr std::size_t minute_bytes = 17;  // 2025-01-31T09:30:

  std::optional<Nanos> read_in_last_minute(std::string_view text);
  std::optional<Nanos> read_number(std::string_view text, std::string_view date);
  std::optional<Nanos> read_small_number(std::string_view text, std::string_view date);
  std::optional<Nanos> read_digits_as_date(std::string_view digits, Nanos fraction);
  Nanos read_calendar(std::string_view text, std::string_view date);
  Nanos on_its_date(Nanos time_of_day, std::string_view date);
  Nanos to_utc(Nanos local, std::string_view zone_text);
  Nanos start_of_day(Nanos midnight);
  void note_form(Nanos epoch_unit, bool early);

  TimeZone zone_;
  std::optional<Nanos> date_;
  DateOrder order_;
  TimeForm form_;
  SmallNumbers small_numbers_ = SmallNumbers::epochs;
  WrittenAs written_;
  std::string last_zone_name_;  ///< that a time has carried
  TimeZone last_zone_{""};
  std::string last_date_text_;
  Nanos last_date_ = 0;
  std::optional<Nanos> first_form_;  ///< the unit of an epoch, or 0 for a date
  bool has_mixed_forms_ = false;
  bool has_early_epoch_ = false;
  std::array<char, minute_bytes> last_minute_text_{};
  std::optional<Nanos> last_minute_;
};

}  // namespace tapewarp
