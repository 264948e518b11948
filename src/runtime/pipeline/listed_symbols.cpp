#include "runtime/pipeline/listed_symbols.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/spelling.hpp"
#include "feeds/decoders/text/ascii.hpp"

namespace tapewarp {
namespace {

bool is_number_code(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, ascii::is_digit);
}

/// The same for `BRK.B` and `brk-b`.
std::string letters_of(std::string_view symbol) {
  std::string letters;
  for (std::size_t i = 0; i < symbol.size(); ++i) {
    char letter = symbol[i];
    // An East Asian keyboard may type U+FF01 to U+FF5F for ASCII.
    const std::string_view rest = symbol.substr(i);
    if (rest.size() >= 3 && (rest.starts_with("\xef\xbc") || rest.starts_with("\xef\xbd"))) {
      letter = static_cast<char>((rest[1] == '\xbc' ? 0x20 : 0x60) + (rest[2] & 0x3f));
      i += 2;
    }
    if (std::string_view(" .-_/").find(letter) == std::string_view::npos) letters += letter;
  }
  return lower_case(letters);
}

/// Without its market, as in `IBM.US`, `NYSE:IBM`, `IBM US Equity` and `sh.600000`, and without the zeros
/// that a spreadsheet drops.
std::string code_of(std::string_view symbol) {
  std::string whole = letters_of(symbol);
  const bool has_chinese_market =
      whole.starts_with("sh") || whole.starts_with("sz") || whole.starts_with("bj");
  symbol = symbol.substr(symbol.rfind(':') + 1);
  std::string code = has_chinese_market && whole.size() == 8 && is_number_code(whole.substr(2))
                         ? whole.substr(2)
                         : letters_of(symbol.substr(0, std::min(symbol.rfind('.'), symbol.find(' '))));
  if (is_number_code(code)) code.erase(0, std::min(code.find_first_not_of('0'), code.size() - 1));
  return code;
}

}  // namespace

std::vector<Listing> listings_of(const Plan& plan) {
  std::vector<Listing> listings;
  if (!plan.actions.symbols.empty() && plan.adjust != Adjust::none)
    listings.push_back({plan.actions.file, plan.actions.symbols});
  const Attributes& attributes = plan.attributes;
  const auto column = std::ranges::find(attributes.columns, "in_universe", &Attributes::Column::name);
  if (column == attributes.columns.end() || attributes.first_rows.empty()) return listings;
  Listing& members = listings.emplace_back(Listing{"the universe"});
  for (std::size_t i = 0; i < attributes.symbols.size(); ++i) {
    const auto rows = column->values.begin();
    if (std::count(rows + attributes.first_rows[i], rows + attributes.first_rows[i + 1], 1.0) > 0)
      members.symbols.push_back(attributes.symbols[i]);
  }
  return listings;
}

SpellingWarnings::Index::Index(const std::vector<std::string>& symbols) {
  for (const std::string& symbol : symbols) {
    by_letters_.emplace(letters_of(symbol), symbol);
    by_code_.emplace(code_of(symbol), symbol);
  }
}

std::string_view SpellingWarnings::Index::other_spelling(std::string_view symbol) const {
  if (by_letters_.empty()) return {};
  const std::string letters = letters_of(symbol);
  const auto [first, end] = by_letters_.equal_range(letters);
  const auto other = std::find_if(first, end, [&](const auto& entry) { return entry.second != symbol; });
  if (first != end) return other != end ? other->second : std::string_view();

  // One of the two must be bare, or `BRK.A` would pass for `BRK.B`. A number is the same in any notation.
  const std::string code = code_of(symbol);
  if (const auto bare = by_letters_.find(code); bare != by_letters_.end()) return bare->second;
  const auto longer = by_code_.find(is_number_code(code) ? code : letters);
  return longer != by_code_.end() ? longer->second : std::string_view();
}

void SpellingWarnings::check_twins(std::uint32_t count, const Warn& warn) {
  // Once numbers are reused, symbols come and go by the thousand, and no two are a slip of spelling.
  for (; !has_twins_ && compared_ < count && symbols_.releases() == 0; ++compared_) {
    const SymbolId symbol = compared_;
    const auto [first, is_new] = by_letters_.emplace(letters_of(symbols_.name(symbol)), symbol);
    if (is_new) continue;
    has_twins_ = true;
    warn(fmt::format(
        "the input has both '{}' and '{}', which count as two symbols; if they are one, spell them alike",
        symbols_.name(first->second), symbols_.name(symbol)));
  }
}

void SpellingWarnings::check(std::uint32_t count, const Warn& warn) {
  if (warnings_left_ <= 0) return;
  unchecked_.visit(count, [&](SymbolId /*id*/, std::string_view symbol) {
    if (symbol.empty() || warnings_left_ <= 0) return;
    if (const std::string_view other = actions_.other_spelling(symbol); !other.empty()) {
      warn(fmt::format("{}: the actions of '{}' do not apply to '{}', as symbols must be spelled alike",
                       plan_.actions.file, other, symbol));
      --warnings_left_;
    }
    if (const std::string_view other = attributes_.other_spelling(symbol); !other.empty()) {
      warn(fmt::format(
          "the attributes or the universe have '{}', which is not the input's '{}'; spell them alike", other,
          symbol));
      --warnings_left_;
    }
  });
}

}  // namespace tapewarp
