#pragma once

#include <string_view>

#include "formula/plan.hpp"

namespace tapewarp::formula {

/// Reads a CSV file with a row for each symbol. A UsageError gives `name` and the line.
Attributes parse_attributes(std::string_view text, std::string_view name);

}  // namespace tapewarp::formula
