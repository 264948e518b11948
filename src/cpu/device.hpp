#pragma once

#include <cassert>
#include <numeric>
#include <optional>

#include "core/abandon.hpp"
#include "core/thread_pool.hpp"
#include "cpu/instruction_set.hpp"
#include "cpu/program.hpp"
#include "cpu/radix_sort.hpp"
#include "cpu/risk.hpp"
#include "engine/memory.hpp"
#include "engine/pool/state_pool.hpp"
#include "engine/rows/grouping.hpp"
#include "engine/state_budget.hpp"

namespace tapewarp::cpu {

/// Large pages spare faults and TLB misses, in a block that is used throughout.
void prefer_huge_pages(void* block, std::size_t bytes);

/// The host's cores and memory, in the form that engine/device.hpp describes.
class Device final : public Memory {
 public:
  using Program = cpu::Program;
  static constexpr bool is_host = true;
  static constexpr std::size_t least_staged_bytes = ~std::size_t{0};

  /// Events are computed where the ingest thread wrote them.
  class Inbox {
   public:
    explicit Inbox(Device& device) : device_(device) {}
    Memory& memory() { return device_; }
    static void expect(std::size_t /*capacity*/) {}
    static void send(const EventSpan&) {}
    static EventView receive(const Batch& batch) {
      EventView view{.count = static_cast<std::uint32_t>(batch.events.count)};
      for_each_engine_column(batch.events, batch.kinds,
                             [&](std::size_t number, const auto* cells) { view.cells[number] = cells; });
      return view;
    }
    static void await_cells() {}
    static const double* further(const Batch& batch, std::size_t place) {
      return batch.events.further(place);
    }
    static void send_back(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }
    static void await_results() {}

   private:
    Device& device_;
  };

  Device(unsigned threads, std::size_t column_bytes, Abandon abandon)
      : pool_(threads), scratch_(pool_.size()), column_bytes_(column_bytes), abandon_(abandon) {}

  std::string name() const;
  static StateBudget state_budget();
  std::size_t column_budget() const { return column_bytes_; }
  static std::size_t whole_columns(const Schedule& schedule) { return schedule.kept_columns; }
  static std::size_t scratch_columns(const Schedule& /*schedule*/) { return 0; }
  ThreadPool& pool() { return pool_; }
  /// Room that all frames share, for one thread of the pool.
  std::vector<double>& scratch(unsigned thread) { return scratch_[thread]; }
  Abandon abandon() const { return abandon_; }

  void use(StatePool& pool) { resizer_.pool = &pool; }
  const Resizer& resizer() const { return resizer_; }
  static bool finish_resizes() { return false; }

  void* grow(void* block, std::size_t old_bytes, std::size_t bytes, Place place) override;
  void release(void* block, std::size_t bytes, Place place) noexcept override;
  void upload(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }

  template <class Body>
  void for_each(std::uint32_t count, const Body& body, std::uint32_t least_share = 1024) {
    abandon_.check();
    const std::uint32_t share = std::max(least_share, std::min(count / pool_.size() + 1, least_share * 16));
    const auto run_share = [&](std::size_t index, unsigned) {
      run_tuned([&] {
        const Body local = body;  // so that stores cannot alias its captures
        const auto begin = static_cast<std::uint32_t>(index * share);
        for (std::uint32_t i = begin, end = std::min(count, begin + share); i < end; ++i) local(i);
      });
    };
    if (count <= share) return run_share(0, 0);
    pool_.run((count + share - 1) / share, std::cref(run_share));
  }

  template <class Body>
  void for_each_heavy(std::uint32_t count, const Body& body) {
    for_each(count, body, 128);
  }

  template <class Body>
  void for_each_cell(std::uint32_t rows, std::uint32_t columns, const Body& body) {
    for_each(rows, [=](std::uint32_t row) {
      for (std::uint32_t column = 0; column < columns; ++column) body(row, column);
    });
  }

  template <class Loops>
  static void side_by_side(const Loops& loops) {
    loops();
  }

  template <class RowsOf, class Take>
  void prefix_sum_rows(RowOffset* room, std::uint32_t count, const RowsOf& rows_of, const Take& take) {
    for_each_heavy(count, [=](std::uint32_t i) { room[i + 1].row = rows_of(i); });
    room[0] = {};
    for (std::uint32_t i = 0; i < count; ++i)
      room[i + 1] = {room[i].row + room[i + 1].row, room[i].segment + (room[i + 1].row > 0 ? 1 : 0)};
    for_each(count + 1,
             [=](std::uint32_t i) { take(i, room[i], i < count ? room[i + 1].row - room[i].row : 0); });
  }

  static void exclusive_sum(std::uint32_t* numbers, std::uint32_t count) {
    std::exclusive_scan(numbers, numbers + count, numbers, std::uint32_t{0});
  }

  void sort(std::uint32_t* keys, std::uint32_t* values, std::uint32_t* sorted_keys,
            std::uint32_t* sorted_values, std::uint32_t count, int bits) {
    radix_sort_.sort(pool_, {keys, values}, {sorted_keys, sorted_values}, count, bits);
  }

  static std::optional<GroupedEvents> group_quickly(const Batch&, const EventView&, EventGroup) { return {}; }

  template <class T>
  static T read(const T* value, [[maybe_unused]] const HostCount<T>& on_host = {}) {
    // So that tests without a GPU check what one relies on.
    assert(!on_host || on_host().value_or(*value) == *value);
    return *value;
  }
  static std::uint64_t mark() { return 0; }
  static void start(std::uint64_t /*mark*/) {}
  static void wait_for(std::uint64_t /*mark*/) {}
  static void wait() {}

 private:
  ThreadPool pool_;
  std::vector<std::vector<double>> scratch_;
  std::size_t column_bytes_;
  Abandon abandon_;
  Resizer resizer_;
  RadixSort radix_sort_;
};

}  // namespace tapewarp::cpu
