#include "formula/syntax/source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tapewarp/error.hpp"

namespace tapewarp::formula {
namespace {

constexpr std::size_t shown_bytes = 100;

std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(
      result, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; }, '?');
  return result;
}

std::string head(std::string_view text) {
  if (text.size() <= shown_bytes) return printable(text);
  std::size_t end = shown_bytes;
  while (end > 0 && !starts_character(text[end])) --end;
  return printable(text.substr(0, end)) + "...";
}

std::string tail(std::string_view text) {
  if (text.size() <= shown_bytes) return printable(text);
  std::size_t start = text.size() - shown_bytes;
  while (start < text.size() && !starts_character(text[start])) ++start;
  return "..." + printable(text.substr(start));
}

}  // namespace

std::size_t Source::line_start(Place place) const {
  const std::size_t line_break = text_.substr(0, place).rfind('\n');
  return line_break == std::string_view::npos ? 0 : line_break + 1;
}

std::string Source::locate(Place place) const {
  const std::string_view before = text_.substr(0, place);
  return fmt::format("{}:{}:{}", name_, std::ranges::count(before, '\n') + 1,
                     std::ranges::count_if(before.substr(line_start(place)), starts_character) + 1);
}

void Source::fail(Place place, std::string_view message, std::string_view notes) const {
  const std::string before = tail(text_.substr(0, place).substr(line_start(place)));
  const std::string after = head(text_.substr(place, text_.find_first_of("\r\n", place) - place));
  // A URL may hold a secret.
  const std::size_t start = line_start(place);
  if (text_.substr(start, text_.find('\n', place) - start).find("://") != std::string_view::npos)
    throw UsageError(fmt::format("{}: {}{}", locate(place), message, notes));
  std::string indent;
  for (const char byte : before) {
    if (starts_character(byte)) indent += byte == '\t' ? '\t' : ' ';
  }
  throw UsageError(
      fmt::format("{}: {}\n  {}{}\n  {}^{}", locate(place), message, before, after, indent, notes));
}

std::string quote(std::string_view text) {
  return fmt::format("'{}'", head(text));
}

}  // namespace tapewarp::formula
