#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tapewarp::formula {

/// A byte offset into a `Source`.
using Place = std::uint32_t;

/// Text with its quotes and escapes undone, that still knows where it was written.
struct Excerpt {
  std::string text;
  std::vector<Place> places;  ///< of each byte, and of the end
};

/// A file that errors point into. It borrows its name and text.
class Source {
 public:
  Source(std::string_view name, std::string_view text) : name_(name), text_(text) {}

  std::string_view name() const { return name_; }
  std::string_view text() const { return text_; }

  /// `file:line:column`, with columns counted in characters from 1.
  std::string locate(Place place) const;

  /// Throws a UsageError: the location and `message`, the line with a caret under `place`, then `notes`.
  [[noreturn]] void fail(Place place, std::string_view message, std::string_view notes = {}) const;

 private:
  std::size_t line_start(Place place) const;

  std::string_view name_;
  std::string_view text_;
};

/// False for the second and later bytes of a UTF-8 character.
constexpr bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0) != 0x80;
}

/// The user's `text` for a message: in quotes, cut if it is long, and without control characters.
std::string quote(std::string_view text);

}  // namespace tapewarp::formula
