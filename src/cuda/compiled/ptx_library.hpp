#pragma once

#include <string>
#include <string_view>

#include "ops/op.hpp"

namespace tapewarp::cuda {

/// What the build made of library.cu.
extern const std::string_view library_ptx;

/// The body there of the function template `family` for `op`, with its braces.
std::string_view library_body(std::string_view family, Op op);

/// A whole module: `code`, and all of the library that it or `kernel` needs.
std::string link_with_library(std::string_view code, std::string_view kernel);

}  // namespace tapewarp::cuda
