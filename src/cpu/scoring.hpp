#pragma once

#include "engine/memory.hpp"

namespace tapewarp {
struct ScoreJob;
}

namespace tapewarp::cpu {

class Device;

void add_scores(Device& device, const ScoreJob& job, Array<double>& scratch);

}  // namespace tapewarp::cpu
