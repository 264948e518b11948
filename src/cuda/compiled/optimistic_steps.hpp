#pragma once

#include "cuda/compiled/loop_shape.hpp"
#include "cuda/compiled/ptx_function.hpp"

namespace tapewarp::cuda {

/// Writes the body of library.cu's `optimistic_steps` for one shape.
///
/// Most of the time of an exact step goes to asking whether numbers are defined, and to turning conditions
/// into numbers and back. These steps take the answer to be yes, check that off the loop's cycle, and keep
/// conditions in predicates. All arithmetic is still the library's.
void write_optimistic_steps(PtxFunction& function, const LoopShape& shape);

}  // namespace tapewarp::cuda
