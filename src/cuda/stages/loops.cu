#include <map>
#include <numeric>

#include "cuda/compiled/loop_code.hpp"
#include "cuda/stages/long_segments.cuh"
#include "cuda/stages/loops.cuh"
#include "engine/pool/window_state.hpp"

namespace tapewarp::cuda {
namespace {

/// The driver takes about a second for so many.
constexpr std::size_t usual_kernel_steps = 256;
/// More long segments than this would wait for each other, and a thread for each is then quicker.
constexpr std::size_t most_long_segments = 4096;
constexpr std::size_t shortest_long_segment = 32;
constexpr std::uint32_t most_untrimmed_rows = 4096;

__global__ void fit_rings_kernel(const FrameView view, const SerialStep* steps, std::uint32_t count,
                                 bool for_batch, const Resizer resize) {
  const std::size_t item = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (item / count >= view.rows.segments) return;
  const Segment segment = view.segment(item / count);
  const SerialStep& step = steps[item % count];
  WindowState& window = *segment.state_at<WindowState>(step.offset);
  const std::uint64_t needed = std::min<std::uint64_t>(
      window.kept(step.most_kept - 1) + (for_batch ? segment.count : 1), step.most_kept);
  if (!window.suits(needed)) resize(window.resized(step.shape, needed, step.most_kept));
}

}  // namespace

CompiledLoops::CompiledLoops(Memory& memory, const Schedule& schedule, std::vector<Serial>& serials) {
  // In the order of their keys, so that the order of the formulas changes no kernel.
  std::map<std::string, std::vector<ShapedLoop>> by_shape;
  std::erase_if(serials, [&](const Serial& serial) {
    std::optional<ShapedLoop> loop = shape_loop(schedule, serial);
    if (!loop) return false;
    const std::string key = loop->shape.key();
    by_shape[key].push_back(std::move(*loop));
    serials_.push_back(serial);
    return true;
  });
  if (serials_.empty()) return;

  std::vector<SerialStep> ring_steps;
  for (const Serial& serial : serials_) {
    std::copy_if(schedule.serial_steps.begin() + serial.first, schedule.serial_steps.begin() + serial.end,
                 std::back_inserter(ring_steps), [](const SerialStep& step) { return step.has_rings(); });
  }
  ring_steps_.assign(memory, ring_steps);
  ring_count_ = static_cast<std::uint32_t>(ring_steps.size());
  for (const SerialStep& step : ring_steps) has_durations_ |= step.duration != 0;

  std::vector<Loop> loops;
  std::vector<std::uint64_t> words;
  std::vector<ColumnId> columns(max_loop_columns);
  std::iota(columns.begin(), columns.end(), 0);
  const auto size = [](const auto& list) { return static_cast<std::uint32_t>(list.size()); };
  for (auto next = by_shape.begin(); next != by_shape.end();) {
    const std::uint32_t first = size(loops);
    std::vector<LoopShape> shapes;
    std::string key;
    for (std::size_t steps = 0; next != by_shape.end() && steps < usual_kernel_steps; ++next) {
      for (const ShapedLoop& loop : next->second) {
        loops.push_back({size(shapes), size(words), size(columns), loop.shape.inputs, loop.shape.columns,
                         loop.shape.row_bits()});
        words.insert(words.end(), loop.words.begin(), loop.words.end());
        columns.insert(columns.end(), loop.columns.begin(), loop.columns.end());
      }
      steps += shapes.emplace_back(std::move(next->second.front().shape)).steps.size();
      key += next->first;
    }
    groups_.push_back({{loops_kernel_name, key, [shapes = std::move(shapes)] { return write_loops(shapes); }},
                       first,
                       size(loops) - first});
  }
  loops_.assign(memory, loops);
  words_.assign(memory, words);
  columns_.assign(memory, columns);
}

bool CompiledLoops::are_ready() {
  bool all = !groups_.empty();
  for (Group& group : groups_) all &= group.kernel.is_ready();
  return all;
}

void CompiledLoops::fit_rings(PoolingAllocator& device, const FrameView& view) const {
  if (ring_count_ > 0) resize_rings(device, view, true);
}

void CompiledLoops::trim_rings(PoolingAllocator& device, const FrameView& view) const {
  if (has_durations_ && view.rows.count - view.rows.segments > most_untrimmed_rows)
    resize_rings(device, view, false);
}

void CompiledLoops::resize_rings(PoolingAllocator& device, const FrameView& view, bool for_batch) const {
  constexpr unsigned threads = 128;
  const Resizer resizer = device.resizer();
  do {
    launch(fit_rings_kernel,
           {blocks_for(std::size_t{view.rows.segments} * ring_count_, threads), threads, device.stream()},
           view, ring_steps_.data(), ring_count_, for_batch, resizer);
  } while (device.finish_resizes());
}

void CompiledLoops::run(cudaStream_t stream, const FrameView& view) const {
  const Rows& rows = view.rows;
  for (const Group& group : groups_) {
    const std::size_t longest_possible = rows.count - rows.segments + 1;
    const auto long_rows = static_cast<std::uint32_t>(
        std::min(std::max(shortest_long_segment, std::size_t{rows.count} * group.count / most_long_segments),
                 longest_possible + 1));
    const std::uint32_t long_blocks = long_rows <= longest_possible ? blocks_for(rows.count, long_rows) : 0;
    const std::uint32_t blocks = long_blocks + blocks_for(rows.segments, long_segment_threads);
    group.kernel.launch({blocks * group.count, long_segment_threads, stream},
                        LoopJob{view, loops_.data() + group.first, words_.data(), columns_.data(),
                                group.count, long_rows, long_blocks});
  }
}

}  // namespace tapewarp::cuda
