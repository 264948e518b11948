#include "cpu/device.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <memory>
#include <new>

#include "core/host_memory.hpp"

namespace tapewarp::cpu {
namespace {

constexpr std::align_val_t cache_line{64};
/// A larger state may be touched only here and there, and would then swell on large pages.
constexpr std::size_t max_huge_state = std::size_t{32} << 20;

}  // namespace

void prefer_huge_pages(void* block, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, block, bytes) != nullptr)
    madvise(block, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

std::string Device::name() const {
  return fmt::format("cpu ({} thread{})", pool_.size(), pool_.size() == 1 ? "" : "s");
}

StateBudget Device::state_budget() {
  // Beside what lies in the pool are the sorted copies of some windows, and the copies that a checkpoint
  // makes.
  constexpr std::size_t pool_weight = 3;
  const std::size_t bytes = machine_memory() / 8 * 7;
  if (memory_ulimit() < bytes) return {memory_ulimit(), "the process's ulimit", pool_weight};
  return {bytes, "this machine", pool_weight};
}

void* Device::grow(void* block, std::size_t old_bytes, std::size_t bytes, Place place) {
  if (place != Place::state) {
    void* larger = ::operator new(bytes, cache_line);
    prefer_huge_pages(larger, bytes);
    release(block, old_bytes, place);
    return larger;
  }
  // Mapped pages are zero, cost nothing until they are touched, and move without a copy.
  void* larger = block == nullptr ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                                  : mremap(block, old_bytes, bytes, MREMAP_MAYMOVE);
  if (larger == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
  // Advice on a part would split the mapping, which mremap then refuses.
  madvise(larger, bytes, bytes <= max_huge_state ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return larger;
}

void Device::release(void* block, std::size_t bytes, Place place) noexcept {
  if (place == Place::state) {
    munmap(block, bytes);
  } else {
    ::operator delete(block, cache_line);
  }
}

}  // namespace tapewarp::cpu
