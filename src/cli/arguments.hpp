#pragma once

#include "cli/commands.hpp"

namespace tapewarp::cli {

/// What the command line asks for, which may be to print the help. Throws UsageError.
Command parse_arguments(int count, const char* const* arguments);

/// Gives `words`, such as `--grace=1s`, to the flags that `describe` declares. Throws UsageError.
void parse_flags(const std::function<void(Flags&)>& describe, const std::vector<std::string>& words);

}  // namespace tapewarp::cli
