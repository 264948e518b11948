#pragma once

#include "cuda/stages/kernels.cuh"

namespace tapewarp::cuda {

/// A stage's recurrences over the long segments of a batch. `launch_recurrences` takes the others.
class LongRecurrences {
 public:
  /// Tasks of one op that share a block and its tiles, with a lane for each.
  struct Bundle {
    static constexpr std::uint32_t max_tasks = 16;
    static constexpr std::uint32_t max_columns = 22;

    std::uint32_t tasks;
    std::uint32_t inputs;
    Task task[max_tasks];
    std::uint8_t a[max_tasks];  ///< among the inputs
    std::uint8_t b[max_tasks];
    ColumnId columns[max_columns];  ///< the inputs, and then each task's result
  };

  LongRecurrences(Memory& memory, std::vector<Task> tasks);

  /// The fewest rows that make a segment long.
  std::uint32_t long_rows(const Rows& rows) const;
  bool may_have_work(const Rows& rows) const {
    return count_ > 0 && rows.count - rows.segments + 1 >= long_rows(rows);
  }
  void run(cudaStream_t stream, const FrameView& view) const;

 private:
  Array<Bundle> bundles_;
  std::uint32_t count_ = 0;
};

}  // namespace tapewarp::cuda
