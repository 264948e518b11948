#pragma once

#include "engine/device.hpp"
#include "engine/frame_view.hpp"

// Reads a node's latest value in another frame, or of another symbol. Its frame is not committed yet.
namespace tapewarp {

/// Whether row `theirs` of one frame has been taken when row `ours` of another is. A tick closes the bars
/// that are due before it steps anything else, and bars that end together see each other.
TAPEWARP_SHARED bool is_taken_by(const Rows& source, std::uint32_t theirs, const Rows& reader,
                                 std::uint32_t ours) {
  if (reader.closes_at == nullptr) return source.event(theirs) <= reader.event(ours);
  if (source.closes_at == nullptr) return source.event(theirs) < reader.event(ours);
  return source.time(theirs) <= reader.time(ours);
}

TAPEWARP_SHARED double value_as_of(const FrameView& source, const Export& node, SymbolId symbol,
                                   const Rows& rows, std::uint32_t row) {
  if (const std::uint32_t segment = source.rows.find(symbol); segment != Rows::no_segment) {
    const std::uint32_t first = source.rows.first[segment];
    const std::uint32_t end = first_not(first, source.rows.first[segment + 1], [&](std::uint32_t theirs) {
      return is_taken_by(source.rows, theirs, rows, row);
    });
    if (end > first) return source.column(node.column)[end - 1];
  }
  return source.steps(symbol) > 0 ? *source.state_at<double>(symbol, node.offset) : ops::undefined;
}

template <class Device>
void load_as_of(Device& device, const FrameView& source, Export node, const Rows& rows, double* column) {
  device.for_each(
      rows.count, TAPEWARP_BODY(std::uint32_t row) {
        column[row] = value_as_of(source, node, rows.symbol[row], rows, row);
      });
}

template <class Device>
void load_of_symbol(Device& device, const FrameView& source, Export node, SymbolId symbol, const Rows& rows,
                    double* column) {
  device.for_each(
      rows.count, TAPEWARP_BODY(std::uint32_t row) {
        column[row] = symbol == no_symbol ? ops::undefined : value_as_of(source, node, symbol, rows, row);
      });
}

}  // namespace tapewarp
