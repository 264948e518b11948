#include "runtime/pipeline/choose_backend.hpp"

#include <algorithm>
#include <atomic>

#include "core/thread_pool.hpp"
#include "cpu/backend.hpp"
#include "cuda/backend.hpp"
#include "engine/columns/column_layout.hpp"
#include "engine/schedule/schedule.hpp"
#include "runtime/pipeline/job_cost.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

std::atomic<bool> has_card_started{false};

}  // namespace

std::string cuda_unavailable_reason(unsigned device) {
  return cuda::unavailable_reason(device);
}

std::size_t state_bytes_per_symbol(const Plan& plan, FrameId frame, Nanos grace) {
  const Schedule schedule = make_schedules(plan, grace)[frame];
  return schedule.state_bytes + schedule.cache_bytes;
}

std::size_t column_bytes_per_symbol(const Plan& plan, Nanos grace) {
  std::size_t bytes = 0;
  for (const ColumnLayout& layout : lay_out_columns(plan, grace)) bytes += layout.state_bytes();
  return bytes;
}

BackendChoice settle_backend(const Plan& plan, const PipelineOptions& options) {
  // Whoever names a card wants it.
  if (options.backend != BackendChoice::automatic || options.device > 0) return options.backend;
  const unsigned cores = std::min(options.threads > 0 ? options.threads : ~0U, available_cores());
  return is_sooner_on_cpu(plan, options.job, cores, has_card_started) ? BackendChoice::cpu : options.backend;
}

std::string describe_backend(const Pipeline& pipeline, const PipelineOptions& options) {
  std::string text = "back end " + pipeline.backend_name();
  if (options.backend != BackendChoice::automatic) return text;
  // Even to ask whether there is a card would start it.
  if (pipeline.backend_choice() == BackendChoice::cpu)
    return text + "; a GPU would be no faster for this job";
  const std::string reason = cuda::unavailable_reason(options.device);
  return reason.empty() ? text : text + "; no CUDA: " + reason;
}

std::unique_ptr<Backend> choose_backend(const Plan& plan, const SymbolTable& symbols,
                                        const PipelineOptions& options) {
  if (settle_backend(plan, options) != BackendChoice::cpu) {
    const std::string reason = cuda::unavailable_reason(options.device);
    if (reason.empty()) {
      has_card_started = true;
      return cuda::make_backend(plan, symbols, options.grace, options.device);
    }
    if (options.backend == BackendChoice::cuda || options.device > 0)
      throw Error("the CUDA back end cannot run: " + reason);
  }
  // Two of the pipeline's threads wait while the third computes.
  const unsigned free_cores = options.spin ? std::max(available_cores(), 3U) - 2 : available_cores();
  return cpu::make_backend(plan, symbols, options.grace, options.threads > 0 ? options.threads : free_cores,
                           options.abandon);
}

}  // namespace tapewarp
