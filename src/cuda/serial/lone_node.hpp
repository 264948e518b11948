#pragma once

#include <optional>

#include "engine/frame_view.hpp"

namespace tapewarp::cuda {

/// A column, or else a constant.
struct Argument {
  ColumnId column = no_column;
  double constant = 0;

  TAPEWARP_SHARED double at(const FrameView& view, std::uint32_t row) const {
    return column != no_column ? view.column(column)[row] : constant;
  }
};

/// A node that has a serial program to itself, as it is in no loop.
struct LoneNode {
  SerialStep step;
  Argument a;
  Argument b;
  Argument c;
};

std::optional<LoneNode> lone_node_of(const Schedule& schedule, const Serial& serial);

/// The `per` that holds all of a program's state, where the program only reads its slots from a column.
struct SlotRead {
  ColumnId column;
  std::size_t table;
};
std::optional<SlotRead> slot_read_of(const Schedule& schedule, const Serial& serial);

}  // namespace tapewarp::cuda
