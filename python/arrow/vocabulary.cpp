#include "python/arrow/vocabulary.hpp"

#include <algorithm>

#include "tapewarp/error.hpp"

namespace tapewarp::arrow {
namespace {

constexpr std::uint32_t not_looked_up = ~0U;

}  // namespace

void Vocabulary::start(const Column& column) {
  column_ = column;
  if (!column) return;
  if (column.is_encoded() ? column.format() != "i" || !column.dictionary().is_text() : !column.is_text())
    throw Error("a column of text has an Arrow type that cannot be read");
  if (column.is_encoded()) {
    by_index_.assign(column.dictionary().length(), not_looked_up);
  } else {
    first_unpadded_row_ = column.first_unpadded_row();
  }
}

void Vocabulary::number(std::size_t first, std::span<std::uint32_t> words) {
  if (!column_) {
    std::ranges::fill(words, 0);
  } else if (column_.is_encoded()) {
    number_indices(first, words);
  } else {
    number_texts(first, words);
  }
}

[[gnu::noinline]] std::uint32_t Vocabulary::find(std::string_view text) {
  if (text.empty()) return 0;
  const auto [entry, is_new] = words_.try_emplace(key_.assign(text), texts_.size());
  if (is_new) texts_.emplace_back(entry->first);
  return entry->second;
}

void Vocabulary::number_texts(std::size_t first, std::span<std::uint32_t> words) {
  const Column column = column_;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view text = column.text(first + i);
    const SymbolCache::Key key =
        first + i < first_unpadded_row_ ? short_texts_.key_of(text) : SymbolCache::Key{};
    words[i] = short_texts_.find(key, [&] { return find(text); });
  }
}

void Vocabulary::number_indices(std::size_t first, std::span<std::uint32_t> words) {
  const Column column = column_;
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = 0;
    if (column.is_null(first + i)) continue;
    const auto index = column.at<std::uint32_t>(first + i);
    if (index >= by_index_.size()) throw Error("a column's index lies outside its dictionary");
    if (by_index_[index] == not_looked_up) by_index_[index] = find(column.dictionary().text(index));
    words[i] = by_index_[index];
  }
}

}  // namespace tapewarp::arrow
