#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tapewarp::formula {

/// Reads a CSV file with the columns `symbol` and `weight`, and leaves out the weights of 0. A UsageError
/// gives `name` and the line.
std::map<std::string, double> parse_weights(std::string_view text, std::string_view name);

}  // namespace tapewarp::formula
