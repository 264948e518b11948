#include "engine/pool/state_pool.hpp"

#include <algorithm>

namespace tapewarp {
namespace {

/// Blocks are whole cache lines, so that two threads share none.
constexpr std::size_t line_words = 8;

std::size_t block_words(BlockShape shape, std::size_t capacity) {
  return (shape.words(capacity) + line_words - 1) / line_words * line_words;
}

/// The line that is left over keeps the ranges of two chunks from being joined.
std::size_t chunk_bytes(std::size_t words) {
  return (words + line_words) * sizeof(std::uint64_t);
}

}  // namespace

std::uint64_t* StatePool::take(const Resize& resize) {
  const std::size_t words = block_words(resize.shape, resize.capacity);
  if (words == 0) return nullptr;
  const std::scoped_lock lock(mutex_);
  // Most blocks are wanted again as they are, so joining waits until it may spare a chunk.
  if (!has_free(words) && (unjoined_words_ > chunk_words_ / 16 || !budget_.pool_may_take(chunk_bytes(words))))
    join_neighbours();
  if (!has_free(words)) add_chunk(words);
  const auto best = free_.lower_bound(words);
  const std::size_t size = best->first;
  Start start = best->second.back();
  best->second.pop_back();
  if (best->second.empty()) free_.erase(best);
  if (size > words) free_[size - words].push_back(start + words);
  return start;
}

void StatePool::give_back(const Resize& resize) {
  const std::size_t words = block_words(resize.shape, resize.old.capacity);
  if (words == 0) return;
  const std::scoped_lock lock(mutex_);
  free_[words].push_back(resize.old.words);
  unjoined_words_ += words;
}

void StatePool::trim() {
  const std::scoped_lock lock(mutex_);
  join_neighbours();
}

void StatePool::join_neighbours() {
  if (unjoined_words_ == 0) return;
  std::vector<std::pair<Start, std::size_t>> ranges;
  for (const auto& [words, starts] : std::exchange(free_, {})) {
    for (Start start : starts) ranges.emplace_back(start, words);
  }
  std::ranges::sort(ranges, {}, &std::pair<Start, std::size_t>::first);
  for (auto next = ranges.begin(); next != ranges.end();) {
    auto [start, words] = *next++;
    for (; next != ranges.end() && next->first == start + words; ++next) words += next->second;
    if (const auto chunk = chunks_.find(start); chunk != chunks_.end() && chunk->second.words == words) {
      chunks_.erase(chunk);
      chunk_words_ -= words;
      budget_.return_from_pool(chunk_bytes(words));
    } else {
      free_[words].push_back(start);
    }
  }
  unjoined_words_ = 0;
}

void StatePool::add_chunk(std::size_t least_words) {
  const std::size_t wanted =
      std::max({least_words, least_chunk_words_, chunk_words_ / 8 / line_words * line_words});
  const std::size_t all =
      budget_.take_for_pool(chunk_bytes(least_words), chunk_bytes(wanted)) / sizeof(std::uint64_t);
  Chunk chunk{.words = all - line_words};
  Start start = chunk.memory.reserve_exactly(memory_, all);
  free_[chunk.words].push_back(start);
  chunk_words_ += chunk.words;
  chunks_.emplace(start, std::move(chunk));
}

void Resizer::resize_now(const Resize& resize) const {
  move_block(resize, pool->take(resize), 0, 1);
  pool->give_back(resize);
}

}  // namespace tapewarp
