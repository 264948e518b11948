#include "feeds/decoders/itch/itch_day.hpp"

#include "feeds/decoders/text/time_zone.hpp"

namespace tapewarp {

Nanos itch_midnight(Nanos date, const std::string& timezone) {
  // Clocks change at night, so the offset at noon is that of the trading day.
  TimeZone zone(timezone.empty() ? "America/New_York" : timezone);
  return zone.to_utc(date + 12 * hour) - 12 * hour;
}

Nanos itch_date_at(Nanos time) {
  const Nanos date = floor_to(time, day);
  return itch_midnight(date) <= time ? date : date - day;
}

}  // namespace tapewarp
