#include "engine/pool/state_pool.hpp"

#include <algorithm>

namespace tapewarp {
namespace {

constexpr std::size_t least_chunk_words = std::size_t{1} << 15;
/// Blocks are whole cache lines, so that two threads share none.
constexpr std::size_t line_words = 8;

std::size_t block_words(BlockShape shape, std::size_t capacity) {
  return (shape.words(capacity) + line_words - 1) / line_words * line_words;
}

}  // namespace

std::uint64_t* StatePool::take(const Resize& resize) {
  const std::size_t words = block_words(resize.shape, resize.capacity);
  if (words == 0) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (free_by_size_.empty() || free_by_size_.rbegin()->first < words) add_chunk(words);
  const auto [size, start] = *free_by_size_.lower_bound({words, nullptr});
  remove_free(free_by_start_.find(start));
  if (size > words) add_free(start + words, size - words);
  return start;
}

void StatePool::give_back(const Resize& resize) {
  Start start = resize.old.words;
  std::size_t words = block_words(resize.shape, resize.old.capacity);
  if (words == 0) return;
  const std::scoped_lock lock(mutex_);
  if (const auto after = free_by_start_.find(start + words); after != free_by_start_.end()) {
    words += after->second;
    remove_free(after);
  }
  if (auto before = free_by_start_.lower_bound(start); before != free_by_start_.begin()) {
    --before;
    if (before->first + before->second == start) {
      start = before->first;
      words += before->second;
      remove_free(before);
    }
  }
  add_free(start, words);
}

void StatePool::add_chunk(std::size_t least_words) {
  // The line that is left over keeps the ranges of two chunks from being joined.
  const auto bytes = [](std::size_t words) { return (words + line_words) * sizeof(std::uint64_t); };
  const std::size_t wanted = std::max({least_words, least_chunk_words, chunk_words_ / 8});
  const std::size_t words = budget_.take_for_pool(bytes(least_words), bytes(wanted)) / sizeof(std::uint64_t);
  add_free(chunks_.emplace_back().reserve_exactly(memory_, words), words - line_words);
  chunk_words_ += words;
}

void StatePool::add_free(Start start, std::size_t words) {
  free_by_start_.emplace(start, words);
  free_by_size_.emplace(words, start);
}

void StatePool::remove_free(std::map<Start, std::size_t>::iterator range) {
  free_by_size_.erase({range->second, range->first});
  free_by_start_.erase(range);
}

void Resizer::resize_now(const Resize& resize) const {
  move_block(resize, pool->take(resize), 0, 1);
  pool->give_back(resize);
}

}  // namespace tapewarp
