#pragma once

#include "core/abandon.hpp"
#include "engine/backend.hpp"

namespace tapewarp::cpu {

/// `plan` and `symbols` outlive the back end.
std::unique_ptr<Backend> make_backend(const Plan& plan, const SymbolTable& symbols, Nanos grace,
                                      unsigned threads, Abandon abandon);

}  // namespace tapewarp::cpu
