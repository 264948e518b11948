#include "python/arrow/vocabulary.hpp"

#include <algorithm>
#include <array>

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
  if (column.is_encoded()) by_index_.assign(column.dictionary().length(), not_looked_up);
  first_unpadded_row_ = (column.is_encoded() ? column.dictionary() : column).first_unpadded_row();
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

SymbolCache::Key Vocabulary::key_of(const Column& texts, std::size_t row) const {
  return row < first_unpadded_row_ ? short_texts_.key_of(texts.text(row)) : SymbolCache::Key{};
}

[[gnu::flatten]] void Vocabulary::number_texts(std::size_t first, std::span<std::uint32_t> words) {
  const Column column = column_;
  // Making a key starts to load its slot.
  std::array<SymbolCache::Key, 128> keys;
  for (std::size_t done = 0; done < words.size(); done += keys.size()) {
    const std::size_t count = std::min(keys.size(), words.size() - done);
    for (std::size_t i = 0; i < count; ++i) keys[i] = key_of(column, first + done + i);
    for (std::size_t i = 0; i < count; ++i)
      words[done + i] = short_texts_.find(keys[i], [&] { return find(column.text(first + done + i)); });
  }
}

void Vocabulary::number_indices(std::size_t first, std::span<std::uint32_t> words) {
  const Column column = column_;
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = 0;
    if (column.is_null(first + i)) continue;
    const auto index = column.at<std::uint32_t>(first + i);
    if (index >= by_index_.size()) throw Error("a column's index lies outside its dictionary");
    if (by_index_[index] == not_looked_up) {
      const Column texts = column.dictionary();
      by_index_[index] = short_texts_.find(key_of(texts, index), [&] { return find(texts.text(index)); });
    }
    words[i] = by_index_[index];
  }
}

}  // namespace tapewarp::arrow
