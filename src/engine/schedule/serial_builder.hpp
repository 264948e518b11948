#pragma once

#include <unordered_map>

#include "engine/schedule/operand_lists.hpp"
#include "engine/schedule/state_layout.hpp"

namespace tapewarp {

/// Compiles the nodes that go row by row into `Schedule::serial_steps`, and gives them their state.
class SerialBuilder {
 public:
  SerialBuilder(const Frame& frame, Schedule& schedule, StateLayout& layout, OperandLists& lists)
      : frame_(frame), schedule_(schedule), layout_(layout), lists_(lists) {}

  /// `members` ascend. Throws UsageError for a loop past the limit.
  Serial build(const std::vector<NodeId>& members);
  /// After the last of them, when the size of each key's record is known.
  void finish();

 private:
  void give_state(NodeId id, SerialStep& step);
  void give_slots(NodeId id, SerialStep& step);

  const Frame& frame_;
  Schedule& schedule_;
  StateLayout& layout_;
  OperandLists& lists_;
  std::unordered_map<NodeId, std::size_t> table_of_;
  std::unordered_map<std::size_t, std::uint32_t> record_words_;  // by table
};

}  // namespace tapewarp
