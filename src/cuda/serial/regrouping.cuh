#pragma once

#include <span>

#include "cuda/allocator.cuh"
#include "cuda/serial/keyed_schedule.hpp"

namespace tapewarp::cuda {

/// A frame's rows, grouped by symbol and key, with columns of their own. Its spans lie on the card.
class Regrouping {
 public:
  /// What it takes for each row beside those columns, in doubles.
  static constexpr std::size_t own_columns = 5;

  /// Waits for the card.
  void regroup(Allocator& device, const FrameView& frame, const KeyedGroup& group, ColumnId columns);
  /// Of the rows that have a slot.
  const FrameView& view() const { return view_; }
  std::span<const std::uint32_t> rows_without_slot(const FrameView& frame) const {
    return {order_ + view_.rows.count, frame.rows.count - view_.rows.count};
  }

  void gather(Allocator& device, const FrameView& frame, std::span<const ColumnCopy> copies) const;
  /// Rows without a slot become undefined.
  void scatter(Allocator& device, const FrameView& frame, std::span<const ColumnCopy> copies) const;

 private:
  FrameView view_;
  const std::uint32_t* order_ = nullptr;  // the frame's row for each
  Array<std::uint32_t> numbers_;
  Array<std::byte*> records_;
  Array<double> columns_;
  Array<std::uint32_t, Place::host> counts_;
  Array<std::byte> library_scratch_;
};

}  // namespace tapewarp::cuda
