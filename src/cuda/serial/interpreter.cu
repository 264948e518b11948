// A thread's registers are in shared memory. One that has to wait for a block saves them, and goes on in the
// next launch.
#include "cuda/serial/interpreter.cuh"
#include "cuda/stages/kernels.cuh"
#include "engine/serial.hpp"

namespace tapewarp::cuda {
namespace {

constexpr std::uint32_t shared_doubles = 4096;
static_assert(shared_doubles >= max_serial_registers);

struct Work {
  std::uint32_t count;             ///< of segments, or of `lone_rows`
  const std::uint32_t* lone_rows;  ///< may be null
  SerialPlace* places;             ///< by program and segment; null if none can wait
  double* saved_registers;
  Resizer resize;
  bool resumes;
};

__global__ void serials_kernel(const __grid_constant__ FrameView view, const __grid_constant__ Work work,
                               const SerialList::Entry* __restrict__ entries,
                               const SerialStep* __restrict__ steps, const std::uint32_t* operand_lists) {
  extern __shared__ double shared[];
  const std::uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= work.count) return;
  Segment segment =
      view.segment(work.lone_rows != nullptr ? view.rows.segment[work.lone_rows[index]] : index);
  if (work.lone_rows != nullptr) segment.first = work.lone_rows[index], segment.count = 1;
  const std::uint32_t end = segment.first + segment.count;
  const auto [serial, saved_at] = entries[blockIdx.y];
  const std::size_t item = std::size_t{blockIdx.y} * work.count + index;
  double* const registers = shared + threadIdx.x;
  double* const saved = work.saved_registers + saved_at * work.count + index;

  const SerialRun run(segment, registers, blockDim.x, operand_lists, view.capped, work.resize);
  SerialPlace place = work.resumes ? work.places[item] : run.start(serial, steps);
  if (place.row == end) return;
  for (std::size_t i = 0; work.resumes && i < serial.registers; ++i)
    registers[i * blockDim.x] = saved[i * work.count];
  place = run.run(serial, steps, place, view);
  if (work.places != nullptr) work.places[item] = place;
  for (std::size_t i = 0; place.row != end && i < serial.registers; ++i)
    saved[i * work.count] = registers[i * blockDim.x];
}

}  // namespace

struct Interpreter::Job : Work {};

SerialList::SerialList(Memory& memory, const Schedule& schedule, std::span<const Serial> serials)
    : count_(serials.size()) {
  std::vector<Entry> entries;
  for (const Serial& serial : serials) {
    entries.push_back({serial, saved_registers_});
    most_registers_ = std::max(most_registers_, serial.registers);
    if (std::any_of(schedule.serial_steps.begin() + serial.first, schedule.serial_steps.begin() + serial.end,
                    [](const SerialStep& step) { return step.has_rings() || step.op == Op::slot; }))
      saved_registers_ += serial.registers;
  }
  entries_.assign(memory, entries);
}

Interpreter::Interpreter(Memory& memory, const Schedule& schedule) {
  steps_.assign(memory, schedule.serial_steps);
  operand_lists_.assign(memory, schedule.operand_lists);
}

void Interpreter::run(PoolingAllocator& device, const FrameView& view, const SerialList& list) {
  Job job{{.count = view.rows.segments}};
  if (list.saved_registers_ == 0) return launch_all(device, view, list, job);
  job.places = places_.reserve(device, list.count_ * job.count);
  job.saved_registers = saved_registers_.reserve(device, list.saved_registers_ * job.count);
  job.resize = device.resizer();
  do {
    launch_all(device, view, list, job);
    job.resumes = true;
  } while (device.finish_resizes());
}

void Interpreter::run_without_state(PoolingAllocator& device, const FrameView& view, const SerialList& list,
                                    std::span<const std::uint32_t> rows) {
  if (!rows.empty()) launch_all(device, view, list, {{static_cast<std::uint32_t>(rows.size()), rows.data()}});
}

void Interpreter::launch_all(PoolingAllocator& device, const FrameView& view, const SerialList& list,
                             Job job) {
  const std::uint32_t threads = std::min(shared_doubles / list.most_registers_, 32U);
  for_each_launch(list.count_, [&](std::size_t first, std::size_t count) {
    launch(serials_kernel,
           {dim3(blocks_for(job.count, threads), count), threads, device.stream(),
            threads * list.most_registers_ * sizeof(double)},
           view, static_cast<const Work&>(job), list.entries_.data() + first, steps_.data(),
           operand_lists_.data());
    if (job.places != nullptr) job.places += count * job.count;
  });
}

}  // namespace tapewarp::cuda
