#include "cuda/compiled/ptx_function.hpp"

#include <fmt/format.h>

#include "cuda/compiled/ptx_library.hpp"

namespace tapewarp::cuda {

Register PtxFunction::add_register(Type type) {
  return fmt::format("%{}{}", "whq"[type], registers_[type]++);
}

std::string PtxFunction::add_label() {
  return fmt::format("label{}", labels_++);
}

Register PtxFunction::make(Type type, std::string_view instruction, const std::vector<Register>& operands) {
  Register result = add_register(type);
  put("{} {}, {}", instruction, result, fmt::format("{}", fmt::join(operands, ", ")));
  return result;
}

Register PtxFunction::load(std::string_view space, const Register& address, std::size_t offset) {
  return make(word, fmt::format("ld{}{}.b64", space.empty() ? "" : ".", space),
              {fmt::format("[{}+{}]", address, offset)});
}

std::vector<Register> PtxFunction::paste(std::string_view family, Op op,
                                         const std::vector<Register>& arguments, std::size_t results) {
  // Braces keep the body's registers and labels to itself.
  put("{{\n.reg .b64 %operand<{}>", arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) put("mov.b64 %operand{}, {}", i, arguments[i]);
  const std::string end = add_label();
  constexpr std::string_view leave = "\tret;";
  std::string_view body = library_body(family, op);
  for (std::size_t at = 0; (at = body.find(leave)) != std::string_view::npos;
       body.remove_prefix(at + leave.size()))
    put("{}bra {}", body.substr(0, at), end);
  text_.append(body).push_back('\n');
  put_label(end);
  std::vector<Register> returned(results);
  for (std::size_t i = 0; i < results; ++i)
    returned[i] = make(word, "mov.b64", {fmt::format("%operand{}", i)});
  text_ += "}\n";
  return returned;
}

std::string PtxFunction::body() const {
  return fmt::format("{{\n.reg .b64 %w<{}>;\n.reg .b32 %h<{}>;\n.reg .pred %q<{}>;\n{}}}\n",
                     registers_[word] + 1, registers_[half_word] + 1, registers_[predicate] + 1, text_);
}

}  // namespace tapewarp::cuda
