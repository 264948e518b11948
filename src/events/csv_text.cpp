#include "events/csv_text.hpp"

#include <fmt/compile.h>

#include <array>
#include <boost/endian/conversion.hpp>
#include <cmath>

namespace tapewarp {
namespace {

constexpr int most_digits = 17;

constexpr auto powers_of_ten = [] {
  std::array<std::uint64_t, most_digits> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

/// With zeros in front, and the first in the lowest byte. Each step halves all the groups of digits at once.
std::uint64_t eight_digits(std::uint32_t number) {
  const std::uint64_t fours = number / 10'000 | std::uint64_t{number % 10'000} << 32;
  const std::uint64_t hundreds = (fours * 10'486 >> 20) & 0x7f0000007f;
  const std::uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
  const std::uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000f;
  return (tens | (pairs - 10 * tens) << 8) + 0x3030303030303030;
}

void put_sixteen(char* out, __uint128_t digits) {
  auto* bytes = reinterpret_cast<unsigned char*>(out);
  boost::endian::store_little_u64(bytes, static_cast<std::uint64_t>(digits));
  boost::endian::store_little_u64(bytes + 8, static_cast<std::uint64_t>(digits >> 64));
}

/// For a number from 1e-4 to 1e15 that is not whole. fmt finds the digits, but takes longer than that to lay
/// them out. Here they are filled up to the most with zeros, and stay in registers until they are in place.
char* format_fraction(char* out, double value) {
  const auto [significand, exponent] = fmt::detail::dragonbox::to_decimal(value);
  const int count = fmt::detail::count_digits(significand);
  const std::uint64_t filled = significand * powers_of_ten[most_digits - count];
  const auto nine = static_cast<std::uint32_t>(filled / 100'000'000);
  const __uint128_t rest = eight_digits(nine % 100'000'000) | __uint128_t{eight_digits(filled % 100'000'000)}
                                                                  << 64;
  const auto first = static_cast<char>('0' + nine / 100'000'000);

  *out = '-';
  out += value < 0 ? 1 : 0;
  const int whole = count + exponent;
  if (whole <= 0) {
    std::string_view("0.000").copy(out, 5);
    out[2 - whole] = first;
    put_sixteen(out + 3 - whole, rest);
    return out + 2 - exponent;
  }
  *out = first;
  put_sixteen(out + 1, rest);
  out[whole] = '.';
  put_sixteen(out + whole + 1, rest >> 8 * (whole - 1));
  return out + count + 1;
}

}  // namespace

char* format_number(char* out, double value) {
  if (!std::isfinite(value)) return out;
  if (std::abs(value) < 1e15) {
    const auto whole = static_cast<std::int64_t>(value);
    if (static_cast<double>(whole) == value) return fmt::format_to(out, FMT_COMPILE("{}"), whole);
    if (std::abs(value) >= 1e-4) return format_fraction(out, value);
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
