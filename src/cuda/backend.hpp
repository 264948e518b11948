#pragma once

#include "engine/backend.hpp"

namespace tapewarp::cuda {

/// Why that GPU cannot be used, or empty if it can.
std::string unavailable_reason(unsigned card);

/// `plan` and `symbols` outlive the back end.
std::unique_ptr<Backend> make_backend(const Plan& plan, const SymbolTable& symbols, Nanos grace,
                                      unsigned card);

}  // namespace tapewarp::cuda
