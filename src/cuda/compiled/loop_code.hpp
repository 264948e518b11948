#pragma once

#include <span>
#include <string>

#include "cuda/compiled/loop_shape.hpp"

namespace tapewarp::cuda {

/// It takes a `LoopJob`.
inline constexpr const char* loops_kernel_name = "loops_kernel";

/// A module of PTX, in which a loop's `shape` is its index here.
std::string write_loops(std::span<const LoopShape> shapes);

}  // namespace tapewarp::cuda
