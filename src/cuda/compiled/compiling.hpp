#pragma once

#include <atomic>
#include <cstdint>

namespace tapewarp::cuda {

/// When formulas are compiled for the card. Until they are, they are interpreted, with the same bits.
enum class Compiling : std::uint8_t {
  in_background,
  at_first_use,  ///< which then waits, and throws if the driver fails
  never,
};

/// Of this process. Tests change it, so as to be sure which code runs.
inline std::atomic<Compiling> compiling{Compiling::in_background};

/// Of this process so far.
inline std::atomic<std::uint64_t> compiled_kernels{0};
inline std::atomic<std::uint64_t> compiled_launches{0};

}  // namespace tapewarp::cuda
