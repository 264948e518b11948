#include "cpu/worker.hpp"

#include <algorithm>

#include "cpu/timeline.hpp"

namespace tapewarp::cpu {
namespace {

constexpr std::size_t chunk_cache_bytes = std::size_t{512} << 10;
/// Every task visits each segment's state, so a chunk has no more than the cache and the TLB keep.
constexpr std::size_t max_segments = 64;
constexpr std::size_t line_bytes = 64;

std::uint32_t rows_per_chunk(const Schedule& schedule) {
  const std::size_t rows = chunk_cache_bytes / sizeof(double) / (schedule.columns + 1);
  return static_cast<std::uint32_t>(std::clamp<std::size_t>(rows, 3 * max_block_rows, max_chunk_rows) /
                                    max_block_rows * max_block_rows);
}

/// Misses that are asked for together overlap. A large state is mostly rings, of which little is read.
void prefetch_state(const Segment& segment, std::size_t bytes) {
  if (bytes > 4096) return;
  for (std::size_t at = 0; at < bytes; at += line_bytes) __builtin_prefetch(segment.state + at, 1, 2);
}

}  // namespace

Worker::Worker(const Schedule& schedule, std::span<const StageGroups> groups, const Kernels* kernels,
               std::vector<double>& scratch, SortedWindows& sorted_windows, const Resizer& resizer)
    : schedule_(schedule), groups_(groups), chunk_rows_(rows_per_chunk(schedule)), scratch_(scratch) {
  chunk_.first_local = schedule.columns;
  chunk_.constants = schedule.constants.data();
  chunk_.operand_lists = schedule.operand_lists.data();
  chunk_.kernels = kernels;
  chunk_.sorted_windows = &sorted_windows;
  chunk_.resizer = &resizer;
  lay_out_scratch();
}

void Worker::lay_out_scratch() {
  // Columns start on cache lines, an odd number of them apart.
  constexpr std::size_t line = line_bytes / sizeof(double);
  const std::size_t stride = chunk_rows_ + line;
  const std::size_t reused = schedule_.columns - schedule_.kept_columns;
  const std::size_t window_scratch = max_window_width * max_lanes * (stride + max_lanes);
  const std::size_t size =
      (reused + max_locals + 1) * stride + window_scratch + timeline_count * timeline_size + line;
  if (scratch_.size() < size) scratch_ = std::vector<double>(size);
  double* next = scratch_.data();
  laid_out_at_ = next;
  next += (line - reinterpret_cast<std::uintptr_t>(next) / sizeof(double) % line) % line;

  chunk_.columns.resize(schedule_.kept_columns);
  for (std::size_t i = 0; i <= reused + max_locals; ++i, next += stride) chunk_.columns.push_back(next);
  chunk_.window_scratch = next;
  chunk_.timelines = next + window_scratch;
}

void Worker::fill_chunk(const FrameView& view, std::uint32_t begin, std::uint32_t end) {
  chunk_.count = 0;
  chunk_.segments.clear();
  for (std::uint32_t index = view.rows.segment[begin];
       begin + chunk_.count < end && chunk_.count < chunk_rows_ && chunk_.segments.size() < max_segments;
       ++index) {
    Segment segment = view.segment(index);
    const std::uint32_t done = begin + chunk_.count - segment.first;
    // Windows pay for each cut in a segment, so only one that is longer than a chunk is cut.
    if (chunk_.count > 0 && chunk_.count + segment.count > chunk_rows_) break;
    segment.steps += done;
    segment.first = chunk_.count;
    segment.count = std::min(segment.count - done, chunk_rows_);
    prefetch_state(segment, view.state_bytes);
    chunk_.segments.push_back(segment);
    chunk_.count += segment.count;
  }
  for (ColumnId id = 0; id < schedule_.kept_columns; ++id) chunk_.columns[id] = view.column(id) + begin;
}

void Worker::run(std::size_t first_stage, std::size_t end_stage, const FrameView& view, std::uint32_t begin,
                 std::uint32_t end, Abandon abandon) {
  chunk_.abandon = abandon;
  if (scratch_.data() != laid_out_at_) lay_out_scratch();
  for (; begin < end; begin += chunk_.count) {
    abandon.check();
    fill_chunk(view, begin, end);
    for (std::size_t index = first_stage; index < end_stage; ++index) {
      const Stage& stage = schedule_.stages[index];
      for (const MapRun& maps : groups_[index].maps) run_maps(maps, chunk_);
      run_tasks(stage, groups_[index], chunk_);
      for (const Serial& serial : stage.serials)
        run_serial(serial, schedule_.serial_steps.data(), chunk_, view.capped);
    }
  }
}

}  // namespace tapewarp::cpu
