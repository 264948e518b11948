#include "replay/table_sort.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <future>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "core/affordable_threads.hpp"
#include "replay/spilled_runs.hpp"

namespace tapewarp {
namespace {

/// A buffer fills each column that it gains, which would take longer than a short table does.
constexpr std::size_t first_chunk_rows = std::size_t{1} << 15;

/// As much of a table as is held in memory, read back in order of time.
class Chunk final : public EventSource {
 public:
  explicit Chunk(std::size_t capacity) : capacity_(capacity), buffer_(std::min(capacity, first_chunk_rows)) {}

  /// Takes in the next rows, and returns whether the table may have more.
  bool load(EventSource& table) {
    count_ = next_ = 0;
    while (count_ < capacity_) {
      if (count_ == buffer_.span().count) {
        EventBuffer whole(capacity_);
        whole.span().copy(buffer_.span());
        buffer_ = std::move(whole);
      }
      const std::size_t count = table.read(buffer_.span().from(count_));
      if (count == 0) break;
      count_ += count;
    }
    return count_ == capacity_;
  }

  /// Between `load` and `read` or `spill`.
  void put_in_order() {
    sorted_ = std::is_sorted(buffer_.span().time(), buffer_.span().time() + count_);
    if (!sorted_) sort();
  }

  std::size_t read(EventSpan out) override {
    const std::size_t count = std::min(out.count, count_ - next_);
    const EventSpan& all = buffer_.span();
    if (sorted_) {
      out.copy(all.subspan(next_, count));
    } else {
      out.gather(all, std::span(order_).subspan(next_, count));
    }
    next_ += count;
    return count;
  }

  ClockRules clock_rules() const override { return ClockRules::table(); }
  std::size_t count() const { return count_; }
  void spill(SpilledRuns& runs) const {
    runs.add(buffer_.span().first(count_), std::span(order_).first(sorted_ ? 0 : count_));
  }

 private:
  struct Key {
    std::uint64_t time;
    std::uint32_t row;
  };

  /// A radix sort: stable, and as fast for one disorder as for another. It passes only over the bits that
  /// differ, which for a day's rows are about 45.
  void sort() {
    constexpr int digit_bits = 11;
    const Nanos* times = buffer_.span().time();
    const Nanos earliest = *std::min_element(times, times + count_);
    keys_.resize(count_);
    spare_.resize(count_);
    std::uint64_t used = 0;
    for (std::uint32_t row = 0; row < count_; ++row) {
      keys_[row] = {static_cast<std::uint64_t>(times[row] - earliest), row};
      used |= keys_[row].time;
    }
    for (int shift = std::countr_zero(used); shift < 64 - std::countl_zero(used); shift += digit_bits) {
      std::array<std::uint32_t, 1 << digit_bits> places{};
      const auto digit = [&](const Key& key) { return (key.time >> shift) % places.size(); };
      for (const Key& key : keys_) ++places[digit(key)];
      std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
      for (const Key& key : keys_) spare_[places[digit(key)]++] = key;
      keys_.swap(spare_);
    }
    order_.resize(count_);
    std::ranges::transform(keys_, order_.begin(), &Key::row);
  }

  std::size_t capacity_;
  EventBuffer buffer_;
  std::size_t count_ = 0;
  std::size_t next_ = 0;
  bool sorted_ = true;
  std::vector<Key> keys_;
  std::vector<Key> spare_;
  std::vector<std::uint32_t> order_;
};

class SortedTable final : public EventSource {
 public:
  SortedTable(std::unique_ptr<EventSource> table, std::uint64_t work, ReadContext& context, SortLimits limits)
      : table_(std::move(table)), work_(work), context_(context), limits_(limits) {
    context.counts.work_total += work;
  }

  std::size_t read(EventSpan out) override {
    if (table_) take_in();
    // The sorted start of a table is not the start of the sorted table, so a stop gives nothing further.
    if (context_.stop) return 0;
    const std::size_t count = sorted_->read(out);
    given_ += count;
    const double share = static_cast<double>(given_) / static_cast<double>(std::max<std::uint64_t>(rows_, 1));
    const auto done =
        given_ == rows_ ? work_ : static_cast<std::uint64_t>(share * static_cast<double>(work_));
    context_.counts.work_done += done - std::exchange(work_done_, done);
    return count;
  }

  ClockRules clock_rules() const override { return ClockRules::table(); }

 private:
  /// Where there are threads to spare, one chunk is sorted and spilled while the next is loaded.
  void spill_all(std::unique_ptr<Chunk> chunk) {
    constexpr unsigned least_threads = 4;
    const bool overlaps = affordable_threads(limits_.threads, least_threads) == least_threads;
    runs_ = std::make_unique<SpilledRuns>(limits_.threads);
    std::unique_ptr<Chunk> spilling;
    const auto spill = [this](Chunk* loaded) {
      loaded->put_in_order();
      loaded->spill(*runs_);
    };
    for (bool more = true; more && !context_.stop;) {
      std::future<void> spilled;
      if (overlaps) {
        chunk.swap(spilling);
        if (!chunk) chunk = std::make_unique<Chunk>(limits_.chunk_ticks);
        spilled = std::async(std::launch::async, spill, spilling.get());
      } else {
        spill(chunk.get());
      }
      more = chunk->load(*table_);
      rows_ += chunk->count();
      if (overlaps) spilled.get();
    }
    spill(chunk.get());
  }

  void take_in() {
    auto chunk = std::make_unique<Chunk>(limits_.chunk_ticks);
    const bool is_long = !context_.stop && chunk->load(*table_);
    rows_ = chunk->count();
    if (!is_long) {
      table_.reset();
      chunk->put_in_order();
      sorted_ = std::move(chunk);
      return;
    }
    spill_all(std::move(chunk));
    table_.reset();
    while (runs_->count() > limits_.fan_in && !context_.stop) {
      auto fewer = std::make_unique<SpilledRuns>(limits_.threads);
      for (std::size_t first = 0; first < runs_->count() && !context_.stop; first += limits_.fan_in) {
        fewer->add(*runs_->merged(first, limits_.fan_in, context_));
      }
      runs_ = std::move(fewer);
    }
    if (!context_.stop) sorted_ = runs_->merged(0, limits_.fan_in, context_);
  }

  std::unique_ptr<EventSource> table_;
  std::uint64_t work_;
  ReadContext& context_;
  SortLimits limits_;
  std::unique_ptr<SpilledRuns> runs_;
  std::unique_ptr<EventSource> sorted_;
  std::uint64_t rows_ = 0;
  std::uint64_t given_ = 0;
  std::uint64_t work_done_ = 0;
};

}  // namespace

std::unique_ptr<EventSource> sort_table(std::unique_ptr<EventSource> table, std::uint64_t work,
                                        ReadContext& context, SortLimits limits) {
  return std::make_unique<SortedTable>(std::move(table), work, context, limits);
}

}  // namespace tapewarp
