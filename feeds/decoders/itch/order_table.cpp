#include "feeds/decoders/itch/order_table.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

namespace tapewarp {

OrderTable::Order* OrderTable::search(std::uint64_t reference) {
  // That many turns reach every bucket.
  for (std::size_t turn = 0; turn <= mask_ + 3; ++turn) {
    const std::size_t at = choice(reference, turn);
    if (Order* slot = find_in(at, reference)) return slot;
    if (passed_[at] == 0) break;
  }
  return nullptr;
}

void OrderTable::insert_with_care(Order order) {
  if (Order* same = search(order.reference)) {
    *same = order;
    return;
  }
  if (size_ >= most_orders()) rebuild(64 - shift_ + 1);
  highest_ = std::max(highest_, order.reference);
  place(order);
  ++size_;
}

void OrderTable::place_further(Order order) {
  std::size_t at = home(order.reference);
  for (std::size_t turn = 1; free_slots(at) == 0; at = choice(order.reference, turn++)) ++passed_[at];
  bucket(at)[std::countr_zero(free_slots(at))] = order;
}

void OrderTable::rebuild(unsigned bucket_bits) {
  constexpr std::size_t huge_page = 2 << 20;
  const std::size_t bytes = sizeof(Order) * bucket_slots << bucket_bits;
  void* memory = std::aligned_alloc(bytes >= huge_page ? huge_page : 64, bytes);
  if (!memory) throw std::bad_alloc();
  // Every look-up lands on another page, so small pages would miss the TLB each time.
  if (bytes >= huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
  std::memset(memory, 0, bytes);

  const auto old = std::exchange(slots_, std::unique_ptr<Order, Free>(static_cast<Order*>(memory)));
  const std::size_t old_count = old ? (mask_ + 1) * bucket_slots : 0;
  mask_ = (std::size_t{1} << bucket_bits) - 1;
  shift_ = 64 - bucket_bits;
  passed_.assign(mask_ + 1, 0);
  std::for_each_n(old.get(), old_count, [&](const Order& order) {
    if (order.shares != 0) place(order);
  });
}

}  // namespace tapewarp
