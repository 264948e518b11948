#pragma once

#include <vector>

#include "cuda/serial/lone_node.hpp"

namespace tapewarp::cuda {

/// Between a column of the frame and one of the regrouped rows.
struct ColumnCopy {
  Argument in_frame;
  ColumnId regrouped;
};

/// The programs of one stage that have their state in one `per`.
struct KeyedGroup {
  SlotRead slots;
  std::uint32_t record_words = 0;
  std::uint32_t max_keys = 0;
  std::size_t stage = 0;  ///< of the keyed schedule
  std::vector<ColumnCopy> inputs;
  std::vector<ColumnCopy> outputs;
  /// As the frame's schedule has them. Their maps have results also where there is no slot.
  std::vector<Serial> loops;
};

/// What a frame keeps by key, as a schedule for rows that are grouped by symbol and key. There it is like any
/// other state, with a key's record in the place of a symbol's.
struct KeyedSchedule {
  explicit KeyedSchedule(const Schedule& frame);

  Schedule schedule;
  std::vector<std::vector<KeyedGroup>> groups;  ///< by the frame's stage
};

}  // namespace tapewarp::cuda
