#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <iterator>
#include <string>
#include <vector>

#include "ops/op.hpp"

namespace tapewarp::cuda {

/// The name of a register, or a literal.
using Register = std::string;

/// Writes the body of one function in PTX.
class PtxFunction {
 public:
  /// A `word` is 64 bits, be they a double, an integer or an address.
  enum Type : std::uint8_t { word, half_word, predicate };

  Register add_register(Type type);
  std::string add_label();

  /// Adds an instruction.
  template <class... Arguments>
  void put(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
    fmt::format_to(std::back_inserter(text_), format, arguments...);
    text_ += ";\n";
  }
  void put_label(const std::string& label) { text_ += label + ":\n"; }

  /// Adds an instruction whose result goes to a new register.
  Register make(Type type, std::string_view instruction, const std::vector<Register>& operands);
  /// `space` is such as "param" or "global.nc".
  Register load(std::string_view space, const Register& address, std::size_t offset = 0);
  /// Adds an op of library.cu. Its operands are words, and the first few then hold its results.
  std::vector<Register> paste(std::string_view family, Op op, const std::vector<Register>& arguments,
                              std::size_t results);
  Register map(Op op, const Register& a, const Register& b, const Register& c) {
    return paste("map_op", op, {a, b, c}, 1).front();
  }

  /// With its braces and declarations.
  std::string body() const;

 private:
  std::string text_;
  std::array<std::uint32_t, 3> registers_{};  // by Type
  std::uint32_t labels_ = 0;
};

}  // namespace tapewarp::cuda
