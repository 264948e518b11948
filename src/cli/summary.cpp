#include "cli/summary.hpp"

#include <fmt/core.h>

#include "cli/console.hpp"
#include "core/readable.hpp"
#include "runtime/pipeline/choose_backend.hpp"
#include "runtime/reading.hpp"

namespace tapewarp::cli {

void print_choice_of_backend(const Pipeline& pipeline, const PipelineOptions& options) {
  if (options.backend == BackendChoice::automatic) print_note(describe_backend(pipeline, options));
}

std::string describe_anomalies(const InputCounts& counts, const Runtime::Totals& totals, const Plan& plan) {
  const std::string outside =
      plan.session.is_set() ? fmt::format(", {} outside the session", with_commas(totals.outside)) : "";
  return fmt::format("{}, {} rejected, {} late{}", describe_losses(counts), with_commas(counts.rejected),
                     with_commas(totals.late), outside);
}

}  // namespace tapewarp::cli
