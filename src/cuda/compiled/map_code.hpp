#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/schedule/schedule.hpp"

namespace tapewarp::cuda {

/// It has a thread for each row, and takes four words: the columns, their stride, the count of rows, and the
/// schedule's constants.
inline constexpr const char* maps_kernel_name = "maps_kernel";
inline constexpr unsigned compiled_map_threads = 128;
/// The driver's time to compile grows faster than a kernel does.
inline constexpr std::size_t max_compiled_maps = 2048;

/// Cuts a pass into pieces that hand each other nothing but columns, and are short where that allows.
std::vector<std::span<const Instruction>> cut_maps(std::span<const Instruction> maps);

/// A module of PTX.
std::string write_maps(std::span<const Instruction> maps);
/// Equal only where the modules are.
std::string key_of_maps(std::span<const Instruction> maps);

}  // namespace tapewarp::cuda
