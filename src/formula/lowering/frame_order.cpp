#include "formula/lowering/frame_order.hpp"

#include <algorithm>

namespace tapewarp::formula {
namespace {

struct Sorter {
  const std::vector<Frame>& frames;
  const std::vector<FrameReads>& reads;
  const Source& source;
  std::vector<bool> placed = std::vector<bool>(frames.size());
  std::vector<FrameId> path;
  std::vector<FrameId> order;

  void place(FrameId frame) {
    if (placed[frame]) return;
    path.push_back(frame);
    for (const auto& [other, where] : reads[frame]) {
      if (!placed[other]) refuse_circle(other, where);
      place(other);
    }
    path.pop_back();
    placed[frame] = true;
    order.push_back(frame);
  }

  void refuse_circle(FrameId next, Place where) const {
    std::string circle;
    for (auto step = std::ranges::find(path, next); step != path.end(); ++step)
      circle += frames[*step].name + " -> ";
    if (!circle.empty())
      source.fail(where, "frames cannot read each other in a circle: " + circle + frames[next].name);
  }
};

}  // namespace

std::vector<FrameId> order_frames(const std::vector<Frame>& frames, const std::vector<FrameReads>& reads,
                                  const Source& source) {
  Sorter sorter{frames, reads, source};
  for (FrameId unnamed = reads.size(); unnamed < frames.size(); ++unnamed) sorter.order.push_back(unnamed);
  for (FrameId named = 0; named < reads.size(); ++named) sorter.place(named);
  return sorter.order;
}

}  // namespace tapewarp::formula
