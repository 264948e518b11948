#pragma once

#include "engine/risk/frame_risk.hpp"

namespace tapewarp::cpu {

class Device;

std::unique_ptr<FrameRisk> make_frame_risk(Device& device, const Plan& plan, FrameId id,
                                           const SymbolTable& symbols);

}  // namespace tapewarp::cpu
