#pragma once

#include "cuda/allocator.cuh"

namespace tapewarp {
struct ScoreJob;
}

namespace tapewarp::cuda {

void add_scores(Allocator& device, const ScoreJob& job, Array<double>& scratch);

}  // namespace tapewarp::cuda
