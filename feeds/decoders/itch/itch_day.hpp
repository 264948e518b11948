#pragma once

#include <string>

#include "core/time.hpp"

// ITCH stamps times of day. A date is given as its midnight in UTC.
namespace tapewarp {

/// The time from which the messages of `date` count. An empty `timezone` is New York.
Nanos itch_midnight(Nanos date, const std::string& timezone = {});
/// The date in New York at `time`.
Nanos itch_date_at(Nanos time);

}  // namespace tapewarp
