#pragma once

#include <cstddef>

namespace tapewarp {

// All in bytes.

/// The machine's, or its container's if that is less. Past it, the kernel kills the process.
std::size_t machine_memory();
/// The lesser of `ulimit -d` and `ulimit -v`. Past it, an allocation fails.
std::size_t memory_ulimit();
/// The lesser of those.
std::size_t usable_memory();

}  // namespace tapewarp
