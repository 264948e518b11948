#include "formula/reading/toml_places.hpp"

#include <algorithm>

namespace tapewarp::formula {
namespace {

constexpr std::string_view blanks = " \t\r\n";

void skip(std::string_view& text, std::size_t bytes) {
  text.remove_prefix(std::min(bytes, text.size()));
}

/// A backslash at the end of a line hides the blanks after it.
void skip_joined_lines(std::string_view& text) {
  while (text.size() > 1 && text[0] == '\\' && blanks.find(text[1]) != std::string_view::npos) {
    skip(text, text.find_first_not_of(blanks, 1));
  }
}

/// How many bytes spell the character that `text` starts with.
std::size_t spelled_length(std::string_view text, bool has_escapes) {
  if (has_escapes && text.starts_with("\\u")) return 6;
  if (has_escapes && text.starts_with("\\U")) return 10;
  if ((has_escapes && text.starts_with('\\')) || text.starts_with("\r\n")) return 2;
  std::size_t length = 1;
  while (length < text.size() && !starts_character(text[length])) ++length;
  return length;
}

}  // namespace

TomlPlaces::TomlPlaces(std::string_view text) : text_(text), lines_{0} {
  for (Place place = 0; place < text.size(); ++place) {
    if (starts_character(text[place])) characters_.push_back(place);
    if (text[place] == '\n') lines_.push_back(characters_.size());
  }
  characters_.push_back(text.size());
}

Place TomlPlaces::find(std::size_t line, std::size_t column) const {
  const std::size_t first = lines_[std::clamp<std::size_t>(line, 1, lines_.size()) - 1];
  return characters_[std::min(first + std::max<std::size_t>(column, 1), characters_.size()) - 1];
}

Excerpt TomlPlaces::trace(Place start, std::string_view content) const {
  std::string_view rest = text_.substr(start);
  const bool has_escapes = rest.starts_with('"');
  if (rest.starts_with(R"(""")") || rest.starts_with("'''")) {
    skip(rest, 3);
    if (rest.starts_with('\n') || rest.starts_with("\r\n")) skip(rest, spelled_length(rest, false));
  } else if (rest.starts_with('"') || rest.starts_with('\'')) {
    skip(rest, 1);
  }

  Excerpt excerpt{std::string(content)};
  excerpt.places.reserve(content.size() + 1);
  Place place = start;
  for (const char byte : content) {
    if (starts_character(byte)) {
      if (has_escapes) skip_joined_lines(rest);
      place = text_.size() - rest.size();
      skip(rest, spelled_length(rest, has_escapes));
    }
    excerpt.places.push_back(place);
  }
  excerpt.places.push_back(text_.size() - rest.size());
  return excerpt;
}

}  // namespace tapewarp::formula
