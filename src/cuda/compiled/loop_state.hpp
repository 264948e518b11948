#pragma once

#include <map>

#include "cuda/compiled/loop_shape.hpp"
#include "cuda/compiled/ptx_function.hpp"

namespace tapewarp::cuda {

/// Keeps a loop's words and the state of its recurrences in registers, and writes its steps with the
/// library's ops. The function has the parameters `words` and `state`, and if a step slides, `symbol` and
/// `capped`.
class LoopState {
 public:
  using Step = LoopShape::Step;

  /// Loads them.
  LoopState(PtxFunction& function, const LoopShape& shape);
  void store() const;

  /// Of a constant.
  const Register& value_of(const Step& step) const { return words_.at(step.word); }
  /// Of a recurrence.
  const std::vector<Register>& state_of(const Step& step) const { return states_.at(step.word).words; }

  /// Of any node but a source or a result. Gives the places of its results, each with its number.
  std::map<std::uint32_t, Register> take_step(const Step& step, const std::vector<Register>& arguments) const;

 private:
  struct State {
    Register address;
    std::vector<Register> words;
  };

  Register recur(const Step& step, const Register& a, const Register& b) const;
  Register slide(const Step& step, std::vector<Register> arguments) const;
  std::map<std::uint32_t, Register> run_horizontal(const Step& step,
                                                   const std::vector<Register>& arguments) const;

  PtxFunction& function_;
  std::map<std::uint32_t, Register> words_;
  std::map<std::uint32_t, State> states_;  // by their first word
};

}  // namespace tapewarp::cuda
