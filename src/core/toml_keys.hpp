#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "tapewarp/error.hpp"

namespace tapewarp {

/// Call it before toml++, which limits how deep values nest but overflows the stack on a key of many dots.
inline void refuse_deep_keys(std::string_view toml, std::string_view file_name) {
  int dots = 0;
  for (std::size_t at = 0; at < toml.size(); ++at) {
    const char c = toml[at];
    if (c == '#') at = std::min(toml.find('\n', at), toml.size());
    if (c == '#' || c == '\n' || c == '=' || c == ',') dots = 0;
    if (c == '"' || c == '\'') {
      const bool is_long = toml.substr(at, 3) == std::string(3, c);
      const std::string_view quote = toml.substr(at, is_long ? 3 : 1);
      for (at += quote.size(); at < toml.size() && !toml.substr(at).starts_with(quote); ++at) {
        if (c == '"' && toml[at] == '\\') ++at;
      }
      while (is_long && at + 1 < toml.size() && toml[at + 1] == c) ++at;
    }
    if (c == '.' && ++dots == 32) {
      const auto line = std::count(toml.begin(), toml.begin() + at, '\n') + 1;
      throw UsageError(std::string(file_name) + ":" + std::to_string(line) +
                       ": a key has more parts than the limit of 32");
    }
  }
}

}  // namespace tapewarp
