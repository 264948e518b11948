#pragma once

#include <map>
#include <vector>

#include "formula/plan.hpp"
#include "formula/syntax/source.hpp"

namespace tapewarp::formula {

/// The other frames that one frame's formulas name, and where they first do.
using FrameReads = std::map<FrameId, Place>;

/// The unnamed frames, then the named ones as written, but each after those that it reads. `reads` has an
/// entry for each named frame. Fails at a circle.
std::vector<FrameId> order_frames(const std::vector<Frame>& frames, const std::vector<FrameReads>& reads,
                                  const Source& source);

}  // namespace tapewarp::formula
