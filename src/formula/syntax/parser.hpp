#pragma once

#include "formula/syntax/lexer.hpp"
#include "formula/syntax/syntax.hpp"

namespace tapewarp::formula {

/// Reads one expression, and leaves `lexer` at the first token that cannot continue it.
Expression parse_expression(Lexer& lexer);

/// Reads all of `excerpt` as one expression.
Expression parse_formula(const Source& source, const Excerpt& excerpt);

/// Reads a key of `[functions]`, such as `stretch(x, n)`, into a function without outputs.
Function parse_heading(const Source& source, const Excerpt& excerpt);

}  // namespace tapewarp::formula
