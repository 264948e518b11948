#pragma once

#include <array>
#include <atomic>

#include "core/steady_clock.hpp"
#include "cuda/bar_tiler.cuh"
#include "cuda/card.hpp"
#include "cuda/fused/fused_loops.cuh"
#include "cuda/fused/sparse_grouping.cuh"
#include "cuda/inbox.cuh"
#include "cuda/resize_queue.cuh"
#include "cuda/risk.hpp"
#include "cuda/sort_and_scan.cuh"
#include "cuda/stages/program.cuh"
#include "engine/state_budget.hpp"

namespace tapewarp::cuda {

/// The card, in the form that engine/device.hpp describes. All of it runs on one stream, in order.
class Device final : public PoolingAllocator {
 public:
  using Program = cuda::Program;
  using Inbox = cuda::Inbox<Device>;
  static constexpr bool is_host = false;
  /// Results of this size go back while the next batch is computed.
  static constexpr std::size_t least_staged_bytes = std::size_t{1} << 20;

  Device() {
    int number = 0;
    TAPEWARP_CUDA_CHECK(cudaGetDevice(&number));
    cudaDeviceProp properties{};
    TAPEWARP_CUDA_CHECK(cudaGetDeviceProperties(&properties, number));
    name_ = properties.name;
    std::size_t total_bytes = 0;
    TAPEWARP_CUDA_CHECK(cudaMemGetInfo(&free_bytes_, &total_bytes));
    mailbox_.reserve(*this, 1)->mark = 0;
    block_totals_.reserve(*this, max_fused_blocks);
  }

  std::string name() const { return "cuda (" + name_ + ")"; }
  /// Growing the state needs room for its old copy too.
  StateBudget state_budget() const { return {(free_bytes_ - 2 * column_budget()) / 2, "the GPU"}; }
  std::size_t column_budget() const { return free_bytes_ / 8; }
  static std::size_t whole_columns(const Schedule& schedule) { return schedule.columns; }
  static std::size_t scratch_columns(const Schedule& schedule) {
    return ParallelSerials::scratch_columns(schedule);
  }

  cudaStream_t stream() override {
    turn_to_card();
    is_settled_ = false;
    launcher_.launch_all();
    return stream_;
  }

  void use(StatePool& pool) { resizes_.use(pool); }
  Resizer resizer() override { return resizes_.resizer(*this); }
  bool finish_resizes() override { return resizes_.finish(*this); }

  /// For the ingest thread, whose work on it may come between any two launches.
  cudaStream_t shared_stream() const { return stream_; }
  /// Until the next launch, fused loops leave that many multiprocessors to a kernel on another stream.
  void leave_room(unsigned processors) { launcher_.leave_room(processors); }

  void upload(void* to, const void* from, std::size_t bytes) override {
    UploadLoop loop{static_cast<std::byte*>(to), bytes};
    if (bytes > sizeof loop.words) return Allocator::upload(to, from, bytes);
    std::memcpy(loop.words, from, bytes);
    add(loop, 1, uploads);
  }

  void fetch(const Fetch& columns) {
    if (const std::uint32_t words = columns.words()) add(ForEachLoop<Fetch>{words, columns}, words, uploads);
  }

  template <class Body>
  void for_each(std::uint32_t count, const Body& body, unsigned threads = 256) {
    if (count > max_fused_items) {
      launch(for_each_kernel<Body>, {blocks_for(count, threads), threads, stream()}, count, body);
    } else if (count > 0) {
      add(ForEachLoop<Body>{count, body}, count, group_);
    }
  }

  template <class Body>
  void for_each_heavy(std::uint32_t count, const Body& body) {
    for_each(count, body, 32);
  }

  template <class Body>
  void for_each_cell(std::uint32_t rows, std::uint32_t columns, const Body& body) {
    const std::uint32_t together = (1U << 31) / std::max(rows, 1U);
    for (std::uint32_t first = 0; first < columns; first += together) {
      for_each(
          rows * std::min(together, columns - first),
          TAPEWARP_BODY(std::uint32_t i) { body(i % rows, first + i / rows); });
    }
  }

  template <class Loops>
  void side_by_side(const Loops& loops) {
    group_ = last_group_ = std::max(last_group_ + 1, uploads + 1);
    loops();
    group_ = FusedLauncher::alone;
  }

  template <class RowsOf, class Take>
  void prefix_sum_rows(RowOffset* room, std::uint32_t count, const RowsOf& rows_of, const Take& take) {
    // The rows and the segments are summed as the halves of one word.
    const auto size = TAPEWARP_BODY(std::uint32_t i)->std::uint64_t {
      const std::uint32_t rows = rows_of(i);
      return rows > 0 ? rows | std::uint64_t{1} << 32 : 0;
    };
    const auto use = TAPEWARP_BODY(std::uint32_t i, std::uint64_t before, std::uint64_t own) {
      const RowOffset place{static_cast<std::uint32_t>(before), static_cast<std::uint32_t>(before >> 32)};
      if (i == count) room[count] = place;
      take(i, place, static_cast<std::uint32_t>(own));
    };
    scan(reinterpret_cast<std::uint64_t*>(room), count, size, use);
  }

  void exclusive_sum(std::uint32_t* numbers, std::uint32_t count) {
    if (count > max_fused_items) return cub_exclusive_sum(*this, library_scratch_, numbers, count);
    scan(
        numbers, count, TAPEWARP_BODY(std::uint32_t i)->std::uint32_t { return numbers[i]; },
        TAPEWARP_BODY(std::uint32_t i, std::uint32_t before, std::uint32_t) {
          if (i < count) numbers[i] = before;
        });
  }

  void sort(std::uint32_t* keys, std::uint32_t* values, std::uint32_t* sorted_keys,
            std::uint32_t* sorted_values, std::uint32_t count, int bits) {
    if (count <= fused_threads) return add(SortLoop{keys, values, sorted_keys, sorted_values, count}, count);
    cub_sort(*this, library_scratch_, keys, values, sorted_keys, sorted_values, count, bits);
  }

  std::optional<GroupedEvents> group_quickly(const Batch& batch, const EventView& events, EventGroup group) {
    if (events.count <= fused_threads || !SparseGrouping::pays(events.count, batch.symbols)) return {};
    return sparse_groupings_[static_cast<int>(group)].group(*this, batch, events, group);
  }

  template <class Bar>
  void sum_bar_tiles(const FrameView& view, std::uint32_t capacity, const Rows& ticks,
                     const Booking<Bar>* bookings, typename BarTiles<Bar>::Tile* tiles) {
    cuda::sum_bar_tiles(*this, library_scratch_, view, capacity, ticks, bookings, tiles);
  }

  template <class T>
  T read(const T* value, const HostCount<T>& on_host = {}) {
    if (on_host) {
      // Loops that take the whole card leave the host time to count.
      if (launcher_.need_many_blocks()) launcher_.launch_all();
      if (const std::optional<T> counted = on_host()) return *counted;
    }
    static_assert(sizeof(T) <= sizeof(Mailbox::words) && sizeof(T) % sizeof(std::uint32_t) == 0);
    wait_for(post(reinterpret_cast<const std::uint32_t*>(value), sizeof(T) / sizeof(std::uint32_t)));
    is_settled_ = true;
    const std::uint32_t words[] = {mailbox_.data()->words[0], mailbox_.data()->words[1]};
    T result;
    std::memcpy(&result, words, sizeof result);
    return result;
  }

  std::uint64_t mark() { return is_settled_ ? marks_ : post(nullptr, 0); }

  void start(std::uint64_t mark) {
    if (mailbox_.data()->mark < mark) stream();
  }

  void wait_for(std::uint64_t mark) {
    const Mailbox& mailbox = *mailbox_.data();
    start(mark);
    for (const Nanos patience = steady_now() + 5 * millisecond; mailbox.mark < mark;) {
      // Only the driver can tell of a failure.
      if (steady_now() > patience) stream_.wait();
    }
    std::atomic_thread_fence(std::memory_order_acquire);
  }

  void wait() { wait_for(mark()); }

 private:
  static constexpr std::uint32_t max_fused_items = 1 << 17;
  static constexpr FusedLauncher::Group uploads = 1;

  std::uint64_t post(const std::uint32_t* words, std::uint32_t count) {
    add(MarkLoop{mailbox_.data(), ++marks_, words, count}, 1, group_);
    return marks_;
  }

  template <class Work>
  void add(const Work& work, std::uint32_t threads, FusedLauncher::Group group = FusedLauncher::alone) {
    is_settled_ = false;
    launcher_.add(work, threads, group);
  }

  template <class Number, class Size, class Use>
  void scan(Number* sizes, std::uint32_t count, const Size& size, const Use& use) {
    add(ScanLoop<Number, Size, Use>{count, sizes, block_totals_.data(), size, use}, count);
  }

  std::string name_;
  std::size_t free_bytes_ = 0;
  Stream stream_;
  FusedLauncher launcher_{stream_};
  FusedLauncher::Group group_ = FusedLauncher::alone;
  FusedLauncher::Group last_group_ = uploads;
  std::uint64_t marks_ = 0;
  bool is_settled_ = false;  // whether nothing has followed the last `read`
  Array<Mailbox, Place::host> mailbox_;
  Array<std::uint64_t> block_totals_;
  Array<std::byte> library_scratch_;
  ResizeQueue resizes_;
  std::array<SparseGrouping, 2> sparse_groupings_;  // by EventGroup
};

}  // namespace tapewarp::cuda
