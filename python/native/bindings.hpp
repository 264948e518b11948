#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <vector>

#include "cli/flags.hpp"

namespace tapewarp::python {

namespace nb = nanobind;

// Each is in the file of its name, and python/tapewarp/_core.pyi declares what it adds.
void bind_config(nb::module_& module);
void bind_engine(nb::module_& module);
void bind_matrices(nb::module_& module);
void bind_replay(nb::module_& module);
void bind_subscriber(nb::module_& module);
void bind_sweep(nb::module_& module);
void bind_tables(nb::module_& module);

inline std::string from_bytes(nb::handle bytes) {
  const auto checked = nb::cast<nb::bytes>(bytes);
  return {checked.c_str(), checked.size()};
}

/// For messages, which may quote paths that are not UTF-8.
nb::str to_text(std::string_view text);

/// Gives `words`, a list of bytes such as `_options.words` makes, to the flags that `describe` declares.
void parse_words(nb::handle words, const std::function<void(cli::Flags&)>& describe);

/// Issues each as a TapewarpWarning.
void issue_warnings(const std::vector<std::string>& texts);

}  // namespace tapewarp::python
