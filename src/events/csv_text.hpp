#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/limits.hpp"
#include "events/symbol_table.hpp"

namespace tapewarp {

/// The room that `format_number` needs. It may scribble on all of it.
inline constexpr std::size_t max_number_bytes = 48;

/// Writes the fewest digits that read back as `value`, and returns the end. Whole numbers have no `.0`, -0 is
/// `0`, and what is not finite is nothing. There is an exponent below 1e-4 and from 1e16.
char* format_number(char* out, double value);

/// The room that `format_csv_symbol` needs for a symbol. Any other text needs twice its size and 3.
inline constexpr std::size_t max_csv_symbol_bytes = 2 * max_symbol_bytes + 3;

/// Writes a cell that no spreadsheet runs or splits, whatever its separator, and returns the end.
char* format_csv_symbol(char* out, std::string_view symbol);
std::string csv_symbol(std::string_view symbol);

/// Each symbol's text in one encoding, such as `csv_symbol`, worked out once.
class SymbolTexts {
 public:
  using Encoder = std::string (*)(std::string_view symbol);

  /// `symbols` outlives this.
  SymbolTexts(const SymbolTable& symbols, Encoder encoder) : symbols_(&symbols), encoder_(encoder) {}

  /// Valid until the next call.
  std::string_view operator[](SymbolId id) {
    if (releases_ != symbols_->releases() || id >= places_.size() || places_[id].length == 0) encode(id);
    return {text_.data() + places_[id].offset, places_[id].length};
  }
  /// Works out those of all symbols so far. Until more come, threads may then look them up at once.
  void encode_all();

 private:
  struct Extent {
    std::uint32_t offset = 0;
    std::uint32_t length = 0;
  };

  void encode(SymbolId id);
  /// After a release, a number may stand for another symbol.
  void drop_outdated();

  const SymbolTable* symbols_;
  Encoder encoder_;
  std::string text_;
  std::vector<Extent> places_;  // by symbol
  std::uint32_t releases_ = 0;
  NewNames unencoded_{*symbols_};
};

/// Copies `text` to `out`, and returns the end.
inline char* put_text(char* out, std::string_view text) {
  std::char_traits<char>::copy(out, text.data(), text.size());
  return out + text.size();
}

}  // namespace tapewarp
