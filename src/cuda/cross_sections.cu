// A job is one cross-section of one step. Each of its blocks sorts a run of the rows. An entry's place among
// all of them is then the sum of its places in the runs.
#include <bit>

#include "cuda/kernels.cuh"
#include "cuda/step_entries.cuh"

namespace tapewarp::cuda {
namespace {

constexpr std::size_t max_scratch_bytes = std::size_t{256} << 20;
constexpr std::size_t max_jobs_per_launch = 65535;
static_assert(ops::sum_lanes == 32);

/// A grid has a job in each row, and a run in each column.
struct Jobs {
  const Task* tasks;
  std::size_t first;
  StepRows steps;
  /// For each job its runs, and then the same entries merged. Null where a job is one run.
  std::byte* scratch;
  std::size_t entries_bytes;
  std::uint32_t* merged_runs;  ///< by job; 0 between launches

  __device__ const Task& task(const FrameView& view) const {
    return tasks[(first + blockIdx.y) / view.rows.steps];
  }
  template <bool grouped>
  __device__ Entries<grouped> entries(int merged) const {
    return Entries<grouped>::over(scratch + (2 * blockIdx.y + merged) * entries_bytes,
                                  gridDim.x * blockDim.x);
  }
};

template <bool grouped>
__device__ Entries<grouped> in_shared(std::uint32_t count) {
  extern __shared__ std::uint64_t shared[];
  return Entries<grouped>::over(reinterpret_cast<std::byte*>(shared), count);
}

/// A search waits for each of its loads in turn, so it is worth a copy.
template <bool fits, bool grouped>
__device__ Entries<grouped> bring_near(const Entries<grouped>& far) {
  if (!fits) return far;
  const Entries<grouped> near = in_shared<grouped>(far.count);
  constexpr unsigned together = 5;
  for (std::uint32_t base = threadIdx.x; base < far.count; base += together * blockDim.x) {
    CrossEntry fetched[together];
#pragma unroll
    for (unsigned i = 0; i < together; ++i) fetched[i] = far.get(min(base + i * blockDim.x, far.count - 1));
#pragma unroll
    for (unsigned i = 0; i < together; ++i) {
      if (base + i * blockDim.x < far.count) near.set(base + i * blockDim.x, fetched[i]);
    }
  }
  __syncthreads();
  return near;
}

template <bool grouped>
__device__ void write_rank(const Entries<grouped>& runs, const CrossEntry& own, double* out) {
  const CrossEntry after_members{own.group, ops::undefined_key};
  std::uint32_t end = 0;
  const bool is_one_run = gridDim.x == 1;
  if (grouped) {
    end = runs.count_before(after_members, 0, runs.count);
  } else if (is_one_run) {
    end = __syncthreads_count(own.key != ops::undefined_key);
  } else {
    // It is the same for all, so a warp shares out the runs.
    for (std::uint32_t first = threadIdx.x % 32 * blockDim.x; first < runs.count; first += 32 * blockDim.x)
      end += runs.template search<false, 1>(after_members, first);
    for (int half = 16; half > 0; half /= 2) end += __shfl_xor_sync(all_lanes, end, half);
  }
  if (own.row == no_row) return;
  const std::uint32_t begin = grouped ? runs.count_before({own.group, 0}, 0, runs.count) : 0;
  const auto is_apart_from = [&](std::uint32_t i) {
    return is_one_run && (i >= runs.count || runs.keys[i] != own.key);
  };
  const std::uint32_t below =
      is_apart_from(threadIdx.x - 1) ? threadIdx.x : runs.count_before(own, 0, runs.count);
  const std::uint32_t up_to =
      is_apart_from(threadIdx.x + 1) ? threadIdx.x + 1 : runs.template count_before<true>(own, 0, runs.count);
  out[own.row] = own.key == ops::undefined_key ? ops::undefined
                                               : ops::average_rank(below - begin, up_to - begin, end - begin);
}

/// Every lane of a warp calls it, for the group that begins at `begin`.
template <bool grouped>
__device__ double aggregate_from(const Entries<grouped>& sorted, std::uint32_t begin, const Task& task) {
  const auto sum = [](std::uint32_t count, const auto& term) {
    double total = 0;
#pragma unroll 8
    for (std::uint32_t i = threadIdx.x % 32; i < count; i += 32) total += term(i);
    for (int half = 16; half > 0; half /= 2) total += __shfl_xor_sync(all_lanes, total, half);
    return total;
  };
  const std::uint32_t end = first_not(begin, sorted.count, [&](std::uint32_t i) {
    return sorted.group(i) == sorted.group(begin) && sorted.keys[i] != ops::undefined_key;
  });
  return end == begin ? ops::undefined
                      : ops::aggregate(task.op, task.parameters.value, sorted.keys + begin, end - begin, sum);
}

__device__ void write_aggregates(const Entries<false>& sorted, const Task& task, double* out) {
  __shared__ double result;
  if (threadIdx.x < 32) {
    const double own = aggregate_from(sorted, 0, task);
    if (threadIdx.x == 0) result = own;
  }
  __syncthreads();
  for (std::uint32_t i = threadIdx.x; i < sorted.count; i += blockDim.x) {
    if (sorted.rows[i] != no_row) out[sorted.rows[i]] = result;
  }
}

/// A warp takes each group that begins among its entries.
__device__ void write_aggregates(const Entries<true>& sorted, const Task& task, double* out) {
  const std::uint32_t lane = threadIdx.x % 32;
  for (std::uint32_t base = threadIdx.x - lane; base < sorted.count; base += blockDim.x) {
    const bool begins = base + lane == 0 || sorted.groups[base + lane] != sorted.groups[base + lane - 1];
    for (unsigned heads = __ballot_sync(all_lanes, begins); heads != 0; heads &= heads - 1) {
      const std::uint32_t begin = base + __ffs(heads) - 1;
      const std::uint64_t group = sorted.groups[begin];
      const double result = aggregate_from(sorted, begin, task);
      for (std::uint32_t i = begin + lane; i < sorted.count && sorted.groups[i] == group; i += 32) {
        if (sorted.rows[i] != no_row) out[sorted.rows[i]] = result;
      }
    }
  }
}

template <bool grouped>
__device__ void sort_run(const FrameView& view, const Jobs& jobs, const Task& task) {
  const auto step = static_cast<std::uint32_t>((jobs.first + blockIdx.y) % view.rows.steps);
  const std::uint32_t place = blockIdx.x * blockDim.x + threadIdx.x;
  const std::uint32_t i = jobs.steps.begin(step) + place;
  const Entries<grouped> run = in_shared<grouped>(blockDim.x);
  const CrossEntry own =
      sort_in_block(i < jobs.steps.end(step, view.rows)
                        ? cross_entry(task, view, jobs.steps, i)
                        : CrossEntry{grouped ? ops::undefined_key : 0, ops::undefined_key, no_row},
                    in_shared<grouped>(2 * blockDim.x));
  if (gridDim.x > 1) return jobs.entries<grouped>(0).set(place, own);
  run.set(place, own);
  __syncthreads();
  task.op == Op::rank ? write_rank(run, own, view.column(task.out))
                      : write_aggregates(run, task, view.column(task.out));
}

template <bool fits, bool grouped>
__device__ void merge_run(const FrameView& view, const Jobs& jobs, const Task& task) {
  const Entries<grouped> runs = bring_near<fits>(jobs.entries<grouped>(0));
  const std::uint32_t own_first = blockIdx.x * blockDim.x;
  const CrossEntry own = runs.get(own_first + threadIdx.x);
  if (task.op == Op::rank) return write_rank(runs, own, view.column(task.out));

  const std::uint32_t place = runs.template count_before<true>(own, 0, own_first) + threadIdx.x +
                              runs.count_before(own, own_first + blockDim.x, runs.count);
  jobs.entries<grouped>(1).set(place, own);

  // The block that ends last has all of the entries to sum.
  __threadfence();
  __syncthreads();
  const bool is_last =
      threadIdx.x == 0 && atomicInc(jobs.merged_runs + blockIdx.y, gridDim.x - 1) == gridDim.x - 1;
  if (__syncthreads_or(is_last) == 0) return;
  __threadfence();
  write_aggregates(bring_near<fits>(jobs.entries<grouped>(1)), task, view.column(task.out));
}

__global__ void __launch_bounds__(1024) sort_runs_kernel(const FrameView view, const Jobs jobs) {
  const Task task = jobs.task(view);
  await_earlier_kernels();
  task.b.column != no_column ? sort_run<true>(view, jobs, task) : sort_run<false>(view, jobs, task);
}

/// `fits` is whether a job fits in shared memory.
template <bool fits>
__global__ void __launch_bounds__(1024) merge_runs_kernel(const FrameView view, const Jobs jobs) {
  const Task task = jobs.task(view);
  await_earlier_kernels();
  task.b.column != no_column ? merge_run<fits, true>(view, jobs, task)
                             : merge_run<fits, false>(view, jobs, task);
}

std::size_t most_shared_bytes() {
  int device = 0;
  int bytes = 0;
  TAPEWARP_CUDA_CHECK(cudaGetDevice(&device));
  TAPEWARP_CUDA_CHECK(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  cudaFuncAttributes attributes{};
  TAPEWARP_CUDA_CHECK(cudaFuncGetAttributes(&attributes, merge_runs_kernel<true>));
  bytes -= static_cast<int>(attributes.sharedSizeBytes);
  TAPEWARP_CUDA_CHECK(
      cudaFuncSetAttribute(merge_runs_kernel<true>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  return bytes;
}

}  // namespace

void launch_cross_sections(cudaStream_t stream, const FrameView& view, const StepRows& steps,
                           std::span<const Task> tasks, bool any_grouped, Memory& memory,
                           CrossScratch& scratch) {
  static const std::size_t shared_bytes = most_shared_bytes();
  const std::uint32_t most_rows = view.rows.segments;
  const std::size_t count = tasks.size() * view.rows.steps;
  // Shorter runs are quicker while there are processors to spare.
  const bool has_spare = most_rows > 1024 && count * blocks_for(most_rows, 512) <= 128;
  const unsigned threads = has_spare ? 512 : std::clamp(std::bit_ceil(most_rows), 32U, 1024U);
  const std::uint32_t runs = blocks_for(most_rows, threads);
  Jobs jobs{
      .tasks = tasks.data(), .steps = steps, .entries_bytes = entry_bytes(any_grouped) * runs * threads};
  const bool fits = jobs.entries_bytes <= shared_bytes;
  std::size_t together = std::min(count, max_jobs_per_launch);
  if (runs > 1) {
    together = std::min(together, max_scratch_bytes / (2 * jobs.entries_bytes));
    jobs.scratch = scratch.entries.reserve(memory, 2 * together * jobs.entries_bytes);
    jobs.merged_runs = scratch.merged_runs.reserve(memory, together);
  }
  for (; jobs.first < count; jobs.first += together) {
    const dim3 blocks(runs, static_cast<unsigned>(std::min(together, count - jobs.first)));
    launch_early(sort_runs_kernel, {blocks, threads, stream, 2 * entry_bytes(any_grouped) * threads}, view,
                 jobs);
    if (runs > 1)
      launch_early(fits ? merge_runs_kernel<true> : merge_runs_kernel<false>,
                   {blocks, threads, stream, fits ? jobs.entries_bytes : 0}, view, jobs);
  }
}

}  // namespace tapewarp::cuda
