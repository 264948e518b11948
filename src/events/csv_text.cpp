#include "events/csv_text.hpp"

#include <fmt/compile.h>

#include <cmath>

namespace tapewarp {

char* format_number(char* out, double value) {
  if (!std::isfinite(value)) return out;
  if (std::abs(value) < 1e15) {
    const auto whole = static_cast<std::int64_t>(value);
    if (static_cast<double>(whole) == value) return fmt::format_to(out, FMT_COMPILE("{}"), whole);
  }
  return fmt::format_to(out, FMT_COMPILE("{}"), value);
}

char* format_csv_symbol(char* out, std::string_view symbol) {
  if (symbol.empty()) return out;
  const bool quoted = symbol.find_first_of(",\"\r\n;\t") != std::string_view::npos || symbol.front() == ' ' ||
                      symbol.back() == ' ';
  if (quoted) *out++ = '"';
  if (std::string_view("=+-@'\t\r").find(symbol.front()) != std::string_view::npos) *out++ = '\'';
  for (const char byte : symbol) {
    if (byte == '"') *out++ = '"';
    *out++ = byte;
  }
  if (quoted) *out++ = '"';
  return out;
}

std::string csv_symbol(std::string_view symbol) {
  std::string cell(2 * symbol.size() + 3, '\0');
  cell.resize(format_csv_symbol(cell.data(), symbol) - cell.data());
  return cell;
}

void SymbolTexts::encode_all() {
  drop_outdated();
  unencoded_.visit(symbols_->size(), [this](SymbolId id, std::string_view name) {
    if (!name.empty()) (*this)[id];
  });
}

void SymbolTexts::encode(SymbolId id) {
  drop_outdated();
  if (id >= places_.size()) places_.resize(id + std::size_t{1});
  const std::string text = encoder_(symbols_->name(id));
  places_[id] = {static_cast<std::uint32_t>(text_.size()), static_cast<std::uint32_t>(text.size())};
  text_ += text;
}

void SymbolTexts::drop_outdated() {
  if (releases_ == symbols_->releases()) return;
  releases_ = symbols_->releases();
  text_.clear();
  places_.clear();
  unencoded_ = NewNames(*symbols_);
}

}  // namespace tapewarp
