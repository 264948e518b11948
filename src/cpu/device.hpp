#pragma once

#include <numeric>
#include <optional>

#include "core/thread_pool.hpp"
#include "cpu/instruction_set.hpp"
#include "cpu/program.hpp"
#include "cpu/radix_sort.hpp"
#include "cpu/risk.hpp"
#include "engine/batch.hpp"
#include "engine/memory.hpp"
#include "engine/state_budget.hpp"

namespace tapewarp::cpu {

/// Large pages spare faults and TLB misses, in a block that is used throughout.
void prefer_huge_pages(void* block, std::size_t bytes);

/// The host's cores and memory, in the form that engine/device.hpp describes.
class Device final : public Memory {
 public:
  using Program = cpu::Program;

  /// Ticks are computed where the ingest thread wrote them.
  class Inbox {
   public:
    explicit Inbox(Device&) {}
    TickSpan prepare(std::size_t capacity) {
      if (!buffer_ || buffer_->span().count < capacity) {
        buffer_.emplace(capacity);
        prefer_huge_pages(buffer_->span().time, capacity * TickSpan::bytes_per_tick);
      }
      return buffer_->span().first(capacity);
    }
    static void send(const Batch&) {}
    static TickSpan receive(const Batch& batch) { return batch.ticks; }

   private:
    std::optional<TickBuffer> buffer_;
  };

  Device(unsigned threads, std::size_t column_bytes) : pool_(threads), column_bytes_(column_bytes) {}

  std::string name() const;
  static StateBudget state_budget();
  std::size_t column_budget() const { return column_bytes_; }
  static std::size_t whole_columns(const Schedule& schedule) { return schedule.kept_columns; }
  ThreadPool& pool() { return pool_; }

  void* grow(void* block, std::size_t old_bytes, std::size_t bytes, Place place) override;
  void release(void* block, std::size_t bytes, Place place) noexcept override;
  void upload(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }

  template <class Body>
  void for_each(std::uint32_t count, const Body& body, std::uint32_t least_share = 1024) {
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

  static void exclusive_sum(std::uint32_t* numbers, std::uint32_t count) {
    std::exclusive_scan(numbers, numbers + count, numbers, std::uint32_t{0});
  }

  void sort(std::uint32_t* keys, std::uint32_t* values, std::uint32_t* sorted_keys,
            std::uint32_t* sorted_values, std::uint32_t count, int bits) {
    radix_sort_.sort(pool_, {keys, values}, {sorted_keys, sorted_values}, count, bits);
  }

  static std::uint32_t read(const std::uint32_t* number) { return *number; }
  static void wait() {}

 private:
  ThreadPool pool_;
  std::size_t column_bytes_;
  RadixSort radix_sort_;
};

}  // namespace tapewarp::cpu
