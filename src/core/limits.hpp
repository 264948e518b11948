#pragma once

#include <cstddef>

namespace tapewarp {

inline constexpr std::size_t max_line_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_symbol_bytes = 64;
inline constexpr std::size_t max_symbols = std::size_t{1} << 22;  ///< at once
inline constexpr std::size_t max_window_steps = 1'000'000;
inline constexpr std::size_t max_formula_depth = 200;
inline constexpr std::size_t max_batch_ticks = std::size_t{1} << 24;
inline constexpr unsigned max_threads = 1024;
inline constexpr std::size_t max_further_columns = 256;
inline constexpr std::size_t max_sources = 65'535;

}  // namespace tapewarp
