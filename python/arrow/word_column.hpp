#pragma once

#include <array>
#include <optional>
#include <vector>

#include "python/arrow/vocabulary.hpp"

namespace tapewarp::arrow {

inline constexpr std::size_t block_rows = 2048;

/// A column of few distinct texts, such as symbols or sides, and what each of them means.
template <class Meaning>
class WordColumn {
 public:
  void start(const Column& column) { vocabulary_.start(column); }

  /// Makes up to `block_rows` rows ready to be read.
  void load(std::size_t first, std::size_t count) {
    first_ = first;
    vocabulary_.number(first, std::span(words_).first(count));
    meanings_.resize(vocabulary_.size());
  }

  /// `interpret` is asked once for each text, unless it throws.
  template <class Interpret>
  Meaning read(std::size_t row, const Interpret& interpret) {
    const std::uint32_t word = words_[row - first_];
    if (!meanings_[word]) [[unlikely]]
      meanings_[word] = interpret(vocabulary_.text(word));
    return *meanings_[word];
  }

 private:
  Vocabulary vocabulary_;
  std::size_t first_ = 0;
  std::array<std::uint32_t, block_rows> words_{};
  std::vector<std::optional<Meaning>> meanings_;
};

}  // namespace tapewarp::arrow
