#include "python/native/shutdown.hpp"

#include <pthread.h>

#include <chrono>
#include <optional>
#include <thread>

namespace tapewarp::python {
namespace {

// The GIL guards both.
int exit_delays = 0;
std::optional<std::thread::id> exiting_thread;

void await_exit_delays() {
  exiting_thread = std::this_thread::get_id();
  while (exit_delays > 0) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace

ExitDelay::ExitDelay() {
  check();
  ++exit_delays;
}

ExitDelay::~ExitDelay() {
  --exit_delays;
}

void ExitDelay::check() {
  if (!exiting_thread || *exiting_thread == std::this_thread::get_id()) return;
  PyErr_SetNone(PyExc_SystemExit);
  throw nb::python_error();
}

void heed_exit_delays() {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(await_exit_delays));
  // A child has none of the other threads.
  ::pthread_atfork(nullptr, nullptr, [] { exit_delays = 0; });
}

}  // namespace tapewarp::python
