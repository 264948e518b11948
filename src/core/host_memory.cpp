#include "core/host_memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

namespace tapewarp {

std::size_t machine_memory() {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (std::size_t container = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> container)
    bytes = std::min(bytes, container);
  return bytes;
}

std::size_t memory_ulimit() {
  std::size_t bytes = SIZE_MAX;
  for (const auto resource : {RLIMIT_DATA, RLIMIT_AS}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      bytes = std::min<std::size_t>(bytes, limit.rlim_cur);
  }
  return bytes;
}

std::size_t usable_memory() {
  return std::min(machine_memory(), memory_ulimit());
}

}  // namespace tapewarp
