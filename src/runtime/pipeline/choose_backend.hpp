#pragma once

#include "engine/backend.hpp"
#include "runtime/pipeline/pipeline.hpp"

namespace tapewarp {

/// Turns `automatic` into the CPU where that would be done first. It does not touch the driver.
BackendChoice settle_backend(const Plan& plan, const PipelineOptions& options);

/// `back end cpu (8 threads)`, and why `automatic` has taken no card.
std::string describe_backend(const Pipeline& pipeline, const PipelineOptions& options);

std::unique_ptr<Backend> choose_backend(const Plan& plan, const SymbolTable& symbols,
                                        const PipelineOptions& options);

}  // namespace tapewarp
