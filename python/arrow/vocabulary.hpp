#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "feeds/decoders/symbol_cache.hpp"
#include "python/arrow/column.hpp"

namespace tapewarp::arrow {

/// Numbers the distinct texts of a column across batches, so that each is interpreted once. Null and the
/// empty text are 0.
class Vocabulary {
 public:
  /// `column` is absent, text, or a dictionary of texts with 32-bit indices.
  void start(const Column& column);
  /// The numbers of the rows from `first` on.
  void number(std::size_t first, std::span<std::uint32_t> words);

  std::size_t size() const { return texts_.size(); }
  std::string_view text(std::uint32_t word) const { return texts_[word]; }

 private:
  std::uint32_t find(std::string_view text);
  SymbolCache::Key key_of(const Column& texts, std::size_t row) const;
  void number_texts(std::size_t first, std::span<std::uint32_t> words);
  void number_indices(std::size_t first, std::span<std::uint32_t> words);

  Column column_;
  std::size_t first_unpadded_row_ = 0;
  std::vector<std::uint32_t> by_index_;  // of this batch's dictionary
  SymbolCache short_texts_;
  std::unordered_map<std::string, std::uint32_t> words_;
  std::vector<std::string_view> texts_{""};
  std::string key_;
};

}  // namespace tapewarp::arrow
