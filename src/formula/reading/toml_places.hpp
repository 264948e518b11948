#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "formula/syntax/source.hpp"

namespace tapewarp::formula {

/// Finds in the text of a TOML file what its parser reports by line and column. It borrows the text.
class TomlPlaces {
 public:
  explicit TomlPlaces(std::string_view text);

  /// Both count from 1, and columns count characters.
  Place find(std::size_t line, std::size_t column) const;

  /// Traces `content` back to the key or string at `start`, bare or in any of TOML's four kinds of quotes.
  Excerpt trace(Place start, std::string_view content) const;

 private:
  std::string_view text_;
  std::vector<Place> characters_;
  std::vector<std::uint32_t> lines_;  ///< the index of each one's first character
};

}  // namespace tapewarp::formula
