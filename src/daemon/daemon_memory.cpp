// How the daemon gives up the numbers of idle symbols, and what it does when the state does not fit.
#include <fmt/core.h>

#include <numeric>

#include "cluster/member.hpp"
#include "core/limits.hpp"
#include "core/steady_clock.hpp"
#include "daemon/daemon.hpp"
#include "engine/state_budget.hpp"
#include "monitor/log.hpp"

namespace tapewarp {
namespace {

constexpr Nanos between_idle_calls = 20 * millisecond;

}  // namespace

std::optional<std::string> Daemon::memory_fault(const std::function<void()>& work) {
  try {
    work();
  } catch (const StateTooLarge& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return "out of memory";
  }
  return std::nullopt;
}

void Daemon::stop_computing(const std::string& cause, const Opening& opening) {
  end_warming();
  const std::shared_ptr<const Formulas> last = runtime_.formulas();
  runtime_.give_up(
      opening.formulas == last->text ? last : compile_recorded(opening.formulas, recording_->folder.path()));
  if (!opening.warm_up) runtime_.end_warm_up();
  set_clock_rules();
  failed_ = false;
  only_tapes_ = true;
  forget_published();
  const std::string detail = fmt::format(
      "{}. Nothing more is computed, but the feeds are still taped. To catch up, restart with more memory or "
      "lighter formulas",
      cause);
  log_error(detail);
  outputs_.announce("warning", "", detail);
}

void Daemon::only_tape(LiveSource& source) {
  phase_ = Phase::taping;
  for (const EventBuffer unused(4096); !source.ended();) {
    next_idle_ = steady_now() + between_idle_calls;
    while (source.read(unused.span()) > 0) {
    }
    if (source.first_tick_waits()) {
      runtime_.end_warm_up();
      begin_part();
      source.let_first_tick_in();
    }
    if (clock_.has_gone_wrong()) start_afresh();
    if (reload_wanted_.exchange(false))
      refuse_reload(Error("the daemon only tapes for lack of memory, and needs a restart"),
                    "nothing has changed");
    release_symbols_if_crowded(&source);
    for (Sink* sink : outputs_.sinks(false)) sink->idle();
  }
}

void Daemon::let_go(IdleSymbols& idle) {
  // A warm-up is one tape.
  if (phase_ == Phase::starting && recording_) return idle.keep_all();
  // It may still be reading the names.
  if (recording_) recording_->checkpointer.wait();
  clock_.let_go(idle);
  feeds_.let_go(idle);
  history_.forget(idle);
}

void Daemon::release_symbols_if_crowded(EventSource* source) {
  if (runtime_.plan().expire_after == never || symbols_.count() < max_symbols / 2) return;
  forget_published();
  IdleSymbols idle(symbols_);
  if (source != nullptr) source->let_go(idle);
  let_go(idle);
  idle.release();
}

void Daemon::forget_published() {
  std::vector<SymbolId> all(symbols_.size());
  std::iota(all.begin(), all.end(), 0);
  outputs_.forget(all);
}

}  // namespace tapewarp
