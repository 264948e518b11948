#pragma once

#include "python/native/bindings.hpp"

// An interpreter that exits ends a daemon thread wherever it next asks for the GIL. Inside C++ that is a
// crash.
namespace tapewarp::python {

/// While one lasts, the interpreter does not exit. Make and end it with the GIL held.
class ExitDelay {
 public:
  ExitDelay();
  ExitDelay(const ExitDelay&) = delete;
  ~ExitDelay();

  /// Raises SystemExit, which ends a thread quietly, if another thread waits to exit. So does the
  /// constructor.
  static void check();
};

/// Lets go of the GIL, and is sure to get it back.
class WithoutGil {
  ExitDelay delay_;
  nb::gil_scoped_release released_;
};

/// Call it once, at import.
void heed_exit_delays();

}  // namespace tapewarp::python
