#pragma once

#include <span>

#include "cuda/stream.cuh"
#include "engine/frame_view.hpp"
#include "engine/memory.hpp"

// The launches of a stage. Spans lie on the card, and none is empty.
namespace tapewarp::cuda {

/// A grid's second dimension counts tasks, and is limited.
inline constexpr std::size_t max_tasks_per_launch = 65535;

/// Calls `launch_tasks(first, count)` for each launch that `total` tasks need.
template <class Launch>
void for_each_launch(std::size_t total, Launch launch_tasks) {
  for (std::size_t first = 0; first < total; first += max_tasks_per_launch) {
    launch_tasks(first, std::min(max_tasks_per_launch, total - first));
  }
}

__device__ inline void prefetch(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

void launch_horizontals(cudaStream_t stream, const FrameView& view, std::span<const Task> tasks,
                        const std::uint32_t* operand_lists);

void launch_look_backs(cudaStream_t stream, const FrameView& view, std::span<const Task> tasks);
void launch_rings(cudaStream_t stream, const FrameView& view, std::span<const History> rings);

/// Tasks of one op, which a warp runs side by side.
struct TaskGroup {
  Op op;
  std::uint32_t run_rows;  ///< of windows
  std::uint32_t first;
  std::uint32_t count;
};

struct GroupedTasks {
  Array<Task> tasks;
  Array<TaskGroup> groups;
  std::vector<TaskGroup> host_groups;
  std::size_t count = 0;
  std::uint32_t longest = 0;  ///< of windows
};

/// The most rows that one thread takes.
std::uint32_t window_run_rows(const Task& task);
void launch_windows(cudaStream_t stream, const FrameView& view, const GroupedTasks& windows, Memory& memory,
                    Array<double>& scratch);

/// Whether it is a minimum or maximum whose samples fit in shared memory.
bool fits_table(const Task& task);
bool tables_pay(const Rows& rows, const GroupedTasks& extremes);
/// The tasks of a group read one column.
void launch_extremes(cudaStream_t stream, const FrameView& view, const GroupedTasks& extremes);

/// Leaves out the segments of `long_rows` or more.
void launch_recurrences(cudaStream_t stream, const FrameView& view, const GroupedTasks& recurrences,
                        std::uint32_t long_rows);

struct CrossScratch {
  Array<std::byte> entries;
  Array<std::uint32_t, Place::state> merged_runs;
};

void launch_cross_sections(cudaStream_t stream, const FrameView& view, const StepRows& steps,
                           std::span<const Task> tasks, bool any_grouped, Memory& memory,
                           CrossScratch& scratch);

}  // namespace tapewarp::cuda
