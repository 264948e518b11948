#pragma once

#include <cstddef>

namespace tapewarp {

/// The bytes that this process may use: the machine's, or less under a container's limit or `ulimit`.
std::size_t usable_memory();

}  // namespace tapewarp
