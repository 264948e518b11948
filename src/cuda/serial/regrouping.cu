// The rows are in the order of their symbols already, so a stable sort by slot alone brings each pair's
// together.
#include "cuda/serial/regrouping.cuh"
#include "cuda/sort_and_scan.cuh"
#include "cuda/stages/kernels.cuh"
#include "engine/device.hpp"

namespace tapewarp::cuda {

void Regrouping::regroup(Allocator& device, const FrameView& frame, const KeyedGroup& group,
                         ColumnId columns) {
  const std::uint32_t count = frame.rows.count;
  const std::size_t stride = (count + 32) / 32 * 32;
  std::uint32_t* const lists = numbers_.reserve(device, 6 * stride);
  std::uint32_t* const slots = lists;
  std::uint32_t* const order = lists + stride;
  std::uint32_t* const symbols = lists + 2 * stride;   // the slots before the sort
  std::uint32_t* const segments = lists + 3 * stride;  // the rows before the sort
  std::uint32_t* const starts_before = lists + 4 * stride;
  std::uint32_t* const firsts = lists + 5 * stride;
  std::byte** const records = records_.reserve(device, count);
  std::uint32_t* const counts = counts_.reserve(device, 2);
  counts[0] = counts[1] = 0;
  const auto for_each = [&](std::uint32_t items, const auto& body) {
    launch(for_each_kernel<std::decay_t<decltype(body)>>, {blocks_for(items, 256), 256, device.stream()},
           items, body);
  };

  const double* const slot_column = frame.column(group.slots.column);
  const std::uint32_t no_slot = group.max_keys;
  for_each(
      count, TAPEWARP_BODY(std::uint32_t row) {
        symbols[row] =
            ops::is_defined(slot_column[row]) ? static_cast<std::uint32_t>(slot_column[row]) : no_slot;
        segments[row] = row;
      });
  cub_sort(device, library_scratch_, symbols, segments, slots, order, count, key_bits(no_slot + 1));
  const SymbolId* const symbol_of = frame.rows.symbol;
  for_each(
      count + 1, TAPEWARP_BODY(std::uint32_t i) {
        starts_before[i] =
            i < count && slots[i] != no_slot &&
            (i == 0 || slots[i] != slots[i - 1] || symbol_of[order[i]] != symbol_of[order[i - 1]]);
      });
  cub_exclusive_sum(device, library_scratch_, starts_before, count + 1);
  const KeyedPlace place{group.slots.table, group.record_words};
  for_each(
      count, TAPEWARP_BODY(std::uint32_t i) {
        if (slots[i] == no_slot) return;
        const std::uint32_t segment = segments[i] = starts_before[i + 1] - 1;
        const SymbolId symbol = symbols[i] = symbol_of[order[i]];
        if (starts_before[i] == segment) {
          firsts[segment] = i;
          records[segment] = place.base(frame.state_at<std::byte>(symbol, 0), slots[i]);
        }
        if (i + 1 < count && slots[i + 1] != no_slot) return;
        counts[0] = firsts[segment + 1] = i + 1;
        counts[1] = segment + 1;
      });
  TAPEWARP_CUDA_CHECK(cudaStreamSynchronize(device.stream()));

  order_ = order;
  view_ = {.rows = {.count = counts[0],
                    .symbol = symbols,
                    .segment = segments,
                    .segments = counts[1],
                    .first = firsts},
           .columns = columns_.reserve(device, (stride | 32) * columns),
           .column_stride = stride | 32,
           .state = frame.state,
           .state_bytes = frame.state_bytes,
           .capped = frame.capped,
           .segment_states = records};
}

namespace {

constexpr unsigned threads = 256;

__global__ void gather_kernel(const FrameView frame, const FrameView regrouped, const std::uint32_t* order,
                              const ColumnCopy* copies) {
  const std::uint32_t i = blockIdx.x * threads + threadIdx.x;
  const ColumnCopy copy = copies[blockIdx.y];
  if (i < regrouped.rows.count) regrouped.column(copy.regrouped)[i] = copy.in_frame.at(frame, order[i]);
}

__global__ void scatter_kernel(const FrameView frame, const FrameView regrouped, const std::uint32_t* order,
                               const ColumnCopy* copies) {
  const std::uint32_t i = blockIdx.x * threads + threadIdx.x;
  if (i >= frame.rows.count) return;
  const ColumnCopy copy = copies[blockIdx.y];
  frame.column(copy.in_frame.column)[order[i]] =
      i < regrouped.rows.count ? regrouped.column(copy.regrouped)[i] : ops::undefined;
}

}  // namespace

void Regrouping::gather(Allocator& device, const FrameView& frame, std::span<const ColumnCopy> copies) const {
  for_each_launch(copies.size(), [&](std::size_t first, std::size_t count) {
    launch(gather_kernel, {dim3(blocks_for(frame.rows.count, threads), count), threads, device.stream()},
           frame, view_, order_, copies.data() + first);
  });
}

void Regrouping::scatter(Allocator& device, const FrameView& frame,
                         std::span<const ColumnCopy> copies) const {
  for_each_launch(copies.size(), [&](std::size_t first, std::size_t count) {
    launch(scatter_kernel, {dim3(blocks_for(frame.rows.count, threads), count), threads, device.stream()},
           frame, view_, order_, copies.data() + first);
  });
}

}  // namespace tapewarp::cuda
