#pragma once

#include "formula/plan.hpp"
#include "runtime/pipeline/job.hpp"

// Estimates, which change no result.
namespace tapewarp {

/// Whether so many `cores` would be done with a job before a GPU, or answer a live one sooner.
bool is_sooner_on_cpu(const Plan& plan, const Job& job, unsigned cores, bool has_card_started = false);

/// Whether a GPU would take less time to compute it than to start.
bool is_brief_on_card(const Plan& plan, const Job& job);

}  // namespace tapewarp
