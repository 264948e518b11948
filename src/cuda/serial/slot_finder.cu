#include "cuda/serial/slot_finder.cuh"
#include "cuda/stages/kernels.cuh"
#include "cuda/stages/warp_tile.cuh"
#include "engine/serial.hpp"

namespace tapewarp::cuda {
namespace {

constexpr unsigned threads = 128;
constexpr double not_found = -1;

/// The slot of a row's key, undefined, or `not_found`.
__device__ double look_up(const FrameView& view, const LoneNode& node, const Segment& segment,
                          std::uint32_t row) {
  const KeyTable::Key key{node.a.at(view, row) + 0.0, node.b.at(view, row)};
  if (!ops::is_defined(key.value) || !ops::is_defined(key.outer)) return ops::undefined;
  const KeyTable& table = *segment.state_at<KeyTable>(node.step.offset);
  const std::uint32_t slot = table.find(key, node.step.record_words);
  if (slot != KeyTable::no_slot) return slot;
  if (table.indexed < static_cast<std::uint64_t>(node.step.parameters.length)) return not_found;
  report_cap(view.capped->keys, segment.symbol);
  return ops::undefined;
}

__global__ void look_up_kernel(const __grid_constant__ FrameView view, const LoneNode* nodes,
                               bool* has_new_keys) {
  const std::uint32_t row = blockIdx.x * threads + threadIdx.x;
  if (row >= view.rows.count) return;
  const LoneNode& node = nodes[blockIdx.y];
  const std::uint32_t index = view.rows.segment[row];
  const double slot = view.column(node.step.column)[row] = look_up(view, node, view.segment(index), row);
  if (slot == not_found) has_new_keys[std::size_t{blockIdx.y} * view.rows.segments + index] = true;
}

/// A warp takes each segment, and adds its keys in the order of the rows. It stops at a full table.
__global__ void add_keys_kernel(const __grid_constant__ FrameView view, const LoneNode* nodes,
                                bool* has_new_keys, const Resizer resize) {
  const std::uint32_t index = (blockIdx.x * threads + threadIdx.x) / 32;
  if (index >= view.rows.segments) return;
  bool& is_due = has_new_keys[std::size_t{blockIdx.y} * view.rows.segments + index];
  if (!is_due) return;
  const LoneNode& node = nodes[blockIdx.y];
  const Segment segment = view.segment(index);
  KeyTable& table = *segment.state_at<KeyTable>(node.step.offset);
  double* slots = view.column(node.step.column);
  const std::uint32_t lane = threadIdx.x % 32;
  const std::uint32_t end = segment.first + segment.count;
  if (lane == 0) table.index_all(node.step.record_words);
  __syncwarp();
  for (std::uint32_t row = segment.first + lane; row - lane < end; row += 32) {
    for (bool is_missing = row < end && slots[row] == not_found; __any_sync(all_lanes, is_missing);) {
      if (is_missing) is_missing = (slots[row] = look_up(view, node, segment, row)) == not_found;
      const bool is_full = table.count == table.block.capacity;
      const unsigned missing = __ballot_sync(all_lanes, is_missing);
      if (missing == 0) break;
      __syncwarp();
      if (lane + 1 == __ffs(missing)) {
        if (is_full) {
          resize(table.doubled(node.step.record_words));
        } else {
          table.add({node.a.at(view, row) + 0.0, node.b.at(view, row)}, node.step.record_words);
        }
      }
      if (is_full) return;
      __syncwarp();
    }
  }
  __syncwarp();
  if (lane == 0) is_due = false;
}

}  // namespace

void SlotFinder::run(PoolingAllocator& device, const FrameView& view) {
  for_each_launch(count_, [&](std::size_t first, std::size_t count) {
    bool* has_new_keys = has_new_keys_.reserve(device, count * view.rows.segments);
    const Resizer resize = device.resizer();
    launch(look_up_kernel, {dim3(blocks_for(view.rows.count, threads), count), threads, device.stream()},
           view, nodes_.data() + first, has_new_keys);
    do {
      launch(add_keys_kernel,
             {dim3(blocks_for(view.rows.segments, threads / 32), count), threads, device.stream()}, view,
             nodes_.data() + first, has_new_keys, resize);
    } while (device.finish_resizes());
  });
}

}  // namespace tapewarp::cuda
