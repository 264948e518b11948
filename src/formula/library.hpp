#pragma once

#include "formula/function_table.hpp"
#include "formula/syntax/source.hpp"

namespace tapewarp::formula {

/// The built-in functions: the files in `library/`, parsed on first use.
const FunctionTable& standard_library();

/// Adds the entries of one file, in the format that `library/README.md` describes.
void add_library_file(FunctionTable& library, const Source& file);

}  // namespace tapewarp::formula
