#pragma once

#include <vector>

#include "cuda/pooling_allocator.cuh"
#include "cuda/serial/parallel_serials.cuh"
#include "cuda/stages/few_rows.cuh"
#include "cuda/stages/kernels.cuh"
#include "cuda/stages/long_recurrences.cuh"
#include "cuda/stages/loops.cuh"
#include "cuda/stages/maps.cuh"
#include "engine/memory.hpp"

namespace tapewarp::cuda {

/// A frame's stages on the card. Each stage is a launch for each kind of node, over all rows.
class Program {
 public:
  /// `schedule` outlives the program.
  Program(PoolingAllocator& device, const Schedule& schedule);

  /// Then values cross the bus while others are still being computed.
  bool writes_values(const Rows& rows) const { return few_rows_.are_sparse(rows); }
  void run(PoolingAllocator& device, std::size_t first_stage, std::size_t end_stage, const FrameView& view);
  void run_across(Allocator& device, std::size_t stage, const FrameView& view, const StepRows& steps);

 private:
  struct StageOnCard {
    CompiledLoops compiled_loops;
    SerialList loops;  // the same, until they are compiled
    SerialList other_loops;
    MapPass maps;
    LongRecurrences long_recurrences;
    Array<Task> horizontals;
    Array<Task> look_backs;
    GroupedTasks windows;
    GroupedTasks extremes;  // these two are the same tasks again, for long segments
    GroupedTasks other_windows;
    GroupedTasks recurrences;
    Array<History> rings;
    Array<Task> cross_sections;
    bool any_grouped = false;
  };

  void run_stage(PoolingAllocator& device, std::size_t index, const FrameView& view);
  void run_loops(PoolingAllocator& device, StageOnCard& card, const FrameView& view);
  /// The other serial programs and the horizontal ops. Like loops, they have launches of their own for any
  /// number of rows.
  void run_unfused(PoolingAllocator& device, std::size_t index, const FrameView& view);

  const Schedule& schedule_;
  Array<double> constants_;
  FewRows few_rows_;
  std::vector<StageOnCard> stages_;
  Interpreter interpreter_;
  ParallelSerials parallel_serials_;
  Array<std::uint32_t> operand_lists_;
  Array<double> scratch_;
  CrossScratch cross_scratch_;
  // Loops and recurrences leave most of the card idle while the busiest symbol runs, so the rest runs beside
  // them.
  SideStream loop_stream_;
  SideStream long_stream_;
  SideStream short_stream_;
  StreamEvent inputs_ready_;
};

}  // namespace tapewarp::cuda
