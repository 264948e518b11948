#include "python/native/watch.hpp"
#include "python/native/shutdown.hpp"

#include <algorithm>
#include <chrono>
#include <future>

namespace tapewarp::python {

void Watch::run(const std::function<void()>& work) {
  constexpr std::chrono::milliseconds interval{50};
  const ExitDelay delay;
  std::future<void> outcome = std::async(std::launch::async, work);
  const auto ends_soon = [&] {
    const nb::gil_scoped_release released;
    return outcome.wait_for(interval) == std::future_status::ready;
  };
  try {
    for (bool ended = false; !ended;) {
      ended = ends_soon();
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      ExitDelay::check();
      report();
    }
  } catch (const std::exception&) {
    abandoned_ = context.stop = true;
    while (!ends_soon()) {
    }
    throw;
  }
  outcome.get();
}

void Watch::report() {
  issue_warnings(warnings_.take());
  if (progress_.is_none()) return;
  const auto done = static_cast<double>(context.counts.work_done);
  const auto total = static_cast<double>(context.counts.work_total);
  progress_(ticks.load(), total > 0 ? nb::cast(std::min(1.0, done / total)) : nb::none());
}

}  // namespace tapewarp::python
