#pragma once

#include <span>
#include <vector>

#include "cuda/pooling_allocator.cuh"
#include "engine/serial.hpp"

namespace tapewarp::cuda {

/// Serial programs that are launched together.
class SerialList {
 public:
  struct Entry {
    Serial serial;
    std::size_t saved_at;  ///< of its registers, among those that a segment saves while it waits
  };

  SerialList(Memory& memory, const Schedule& schedule, std::span<const Serial> serials);

 private:
  friend class Interpreter;

  Array<Entry> entries_;
  std::size_t count_ = 0;
  std::uint32_t most_registers_ = 1;
  std::size_t saved_registers_ = 0;  // 0 if none of them takes blocks from the pool
};

/// Runs serial programs row by row, with a thread for each symbol and program.
class Interpreter {
 public:
  Interpreter(Memory& memory, const Schedule& schedule);

  /// Waits for the card if a program may need blocks.
  void run(PoolingAllocator& device, const FrameView& view, const SerialList& list);
  /// For some rows in which no node has a slot, and so none has a state. `rows` lie on the card.
  void run_without_state(PoolingAllocator& device, const FrameView& view, const SerialList& list,
                         std::span<const std::uint32_t> rows);

 private:
  struct Job;
  void launch_all(PoolingAllocator& device, const FrameView& view, const SerialList& list, Job job);

  Array<SerialStep> steps_;
  Array<std::uint32_t> operand_lists_;
  Array<SerialPlace> places_;
  Array<double> saved_registers_;
};

}  // namespace tapewarp::cuda
