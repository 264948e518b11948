#include "feeds/tables/time_cells.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "events/calendar.hpp"
#include "feeds/decoders/record_source.hpp"
#include "feeds/decoders/text/digit_columns.hpp"

namespace tapewarp {
namespace {

[[noreturn, gnu::cold]] void refuse_time(std::string_view text, std::string_view predicate) {
  if (text.data() == nullptr) throw Malformed("the time is null");
  throw Malformed(fmt::format("the time {} {}", quote_for_message(text), predicate));
}

[[noreturn, gnu::cold]] void refuse_zone_of_dates(std::string_view zone) {
  throw Error(fmt::format(
      "the column 'date': its dates have the zone {}; take it off, and give it as the timezone", zone));
}

/// False, with `out` spoilt, unless all are numbers of so many digits.
bool copy_integers(const ColumnCells& cells, std::size_t digits, std::span<std::int64_t> out) {
  for (auto row = digit_columns::read_integers(cells.texts, cells.stride, digits, out); row < out.size();
       ++row) {
    std::string_view text = cells.text(row);
    if (text.size() != digits) return false;
    out[row] = static_cast<std::int64_t>(ascii::take_integer(text));
    if (!text.empty()) return false;
  }
  return true;
}

}  // namespace

TimeCells::Scale TimeCells::scale_of(const ColumnCells& times) const {
  return times.unit != 0 ? Scale{times.unit, min_time / times.unit, max_time / times.unit} : epochs_;
}

bool TimeCells::copy(const ColumnCells& times, std::span<Nanos> out) const {
  if (times.counts != nullptr) {
    if (times.nulls != nullptr || is_local(times)) return false;
    std::copy_n(times.counts, out.size(), out.begin());
  } else if (epoch_digits_ == 0 || !copy_integers(times, epoch_digits_, out)) {
    return !has_form_ && reader_.read_all_in_last_minute(times.texts, times.stride, out);
  }
  const Scale scale = times.counts != nullptr ? scale_of(times) : epochs_;
  const auto span = static_cast<std::uint64_t>(scale.end - scale.least);
  const auto is_outside = [&](Nanos count) {
    return static_cast<std::uint64_t>(count) - static_cast<std::uint64_t>(scale.least) >= span;
  };
  if (std::ranges::any_of(out, is_outside)) return false;
  if (scale.unit != 1) {
    for (Nanos& time : out) time *= scale.unit;
  }
  return true;
}

void TimeCells::preview(const ColumnCells& cells, std::size_t rows) {
  for (std::size_t row = 0; row < rows && cells.stride != 0 && wants_preview(); ++row)
    reader_.preview(cells.text(row));
}

BarStamp TimeCells::read_stamp(const ColumnCells& times, const ColumnCells& dates, std::size_t row) {
  reader_.take_written();
  const Nanos time = read(times, dates, row);
  if (times.counts == nullptr || times.unit == 0) {
    const WrittenAs written = reader_.take_written();
    return {time, written.wall, written.is_date};
  }
  if (times.zone.empty()) return {time, times.counts[row] * times.unit, times.unit == day};
  if (times.zone != column_zone_name_) adopt_column_zone(times.zone);
  if (time != last_stamp_.time) {
    const Nanos wall = column_zone_ ? column_zone_->to_local(time) : time + column_offset_;
    last_stamp_ = {time, wall != time ? wall : never};
  }
  return last_stamp_;
}

void TimeCells::adopt_column_zone(std::string_view name) {
  column_zone_name_ = name;
  column_zone_.reset();
  last_stamp_ = {never};
  const std::optional<Nanos> offset = take_utc_offset(name);
  column_offset_ = offset.value_or(0);
  if (!offset && is_time_zone(column_zone_name_)) column_zone_.emplace(column_zone_name_);
}

Nanos TimeCells::read_count(const ColumnCells& times, const ColumnCells& dates, std::size_t row) {
  if (!times.has_count(row)) refuse_time({}, {});
  const std::int64_t count = times.counts[row];
  if (times.unit == 0) {
    if (epochs_.holds(count)) return count * epochs_.unit;
    const fmt::format_int digits(count);
    return read_text({digits.data(), digits.size()}, dates, row);
  }
  Nanos time = 0;
  if (__builtin_mul_overflow(count, times.unit, &time) || time < min_time || time >= max_time)
    throw Malformed("the time is outside the years 1920 to 2199");
  if (!is_local(times)) return time;
  try {
    return times.unit == day ? zone_.start_of_day(time) : zone_.to_utc(time);
  } catch (const Malformed& fault) {
    throw Malformed(
        fmt::format("the time {} {}", format_time(time).substr(0, time_text_bytes - 1), fault.what()));
  }
}

Nanos TimeCells::read_text(std::string_view text, const ColumnCells& dates, std::size_t row) {
  Nanos time = 0;
  try {
    time = has_form_ ? reader_.read_in_form(text, dates.text(row)) : reader_.read(text, dates.text(row));
  } catch (const Malformed& fault) {
    refuse_time(text, fault.what());
  }
  if (reader_.has_early_epoch() != has_early_epoch_) note_early_epoch(text, time);
  if (!dates.zone.empty() && dates.zone != "UTC" && reader_.has_used_a_date())
    refuse_zone_of_dates(dates.zone);
  if (reader_.began_with_epoch() && !has_early_epoch_ && !has_form_) expect_epochs_like(text);
  return time;
}

/// Small numbers are a made-up market's. Larger ones may be a spreadsheet's days, or count from midnight.
[[gnu::cold]] void TimeCells::note_early_epoch(std::string_view text, Nanos time) {
  has_early_epoch_ = true;
  if (time < 10'000 * second) return;
  doubt_ = fmt::format("the time {} is read as an epoch, {}; if it is not one, write times as RFC 3339",
                       quote_for_message(text), format_time(time));
}

/// Epochs from 2001 on have 10, 13, 16 or 19 digits, which no date has.
void TimeCells::expect_epochs_like(std::string_view text) {
  std::string_view rest = text;
  const auto count = static_cast<std::int64_t>(ascii::take_integer(rest));
  if (!rest.empty() || text.starts_with('0')) return;
  for (const Nanos unit : {second, millisecond, microsecond, Nanos{1}}) {
    const Scale scale{unit, 1'000'000'000 * second / unit, max_time / unit};
    if (!scale.holds(count)) continue;
    epochs_ = scale;
    epoch_digits_ = text.size();
  }
}

}  // namespace tapewarp
