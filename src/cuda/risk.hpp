#pragma once

#include "engine/risk/frame_risk.hpp"

namespace tapewarp::cuda {

class Allocator;

std::unique_ptr<FrameRisk> make_frame_risk(Allocator& card, const Plan& plan, FrameId id,
                                           const SymbolTable& symbols);

}  // namespace tapewarp::cuda
