#include "cuda/compiled/loop_state.hpp"

#include "cuda/compiled/loop_job.hpp"
#include "engine/schedule/state_layout.hpp"

namespace tapewarp::cuda {

using enum PtxFunction::Type;

LoopState::LoopState(PtxFunction& function, const LoopShape& shape) : function_(function) {
  const auto global = [&](const char* parameter) {
    return function.make(word, "cvta.to.global.u64", {function.load("param", parameter)});
  };
  const Register words = global("words");
  const Register state = global("state");
  for (const Step& step : shape.steps) {
    const OpClass kind = class_of(step.op);
    if (kind == OpClass::map || kind == OpClass::result || step.op == Op::input) continue;
    const std::uint32_t end = step.word + (step.op == Op::constant || step.slides() ? 1 : 3);
    for (std::uint32_t i = step.word; i < end; ++i) words_[i] = function.load("global.nc", words, 8 * i);
    if (kind != OpClass::recurrence || states_.contains(step.word)) continue;
    State& own = states_[step.word];
    own.address = function.make(word, "add.u64", {state, words_.at(step.word)});
    for (std::size_t offset = 0; offset < recurrence_bytes(step.op); offset += 8)
      own.words.push_back(function.load("global", own.address, offset));
  }
}

void LoopState::store() const {
  for (const auto& [first_word, state] : states_) {
    for (std::size_t i = 0; i < state.words.size(); ++i)
      function_.put("st.global.b64 [{}+{}], {}", state.address, 8 * i, state.words[i]);
  }
}

std::map<std::uint32_t, Register> LoopState::take_step(const Step& step,
                                                       const std::vector<Register>& arguments) const {
  if (class_of(step.op) == OpClass::horizontal) return run_horizontal(step, arguments);
  if (class_of(step.op) == OpClass::recurrence) return {{step.out, recur(step, arguments[0], arguments[1])}};
  if (step.slides()) return {{step.out, slide(step, arguments)}};
  return {{step.out, function_.map(step.op, arguments[0], arguments[1], arguments[2])}};
}

Register LoopState::recur(const Step& step, const Register& a, const Register& b) const {
  const std::vector<Register>& state = state_of(step);
  std::vector<Register> arguments{a};
  arguments.insert(arguments.end(), state.begin(), state.end());
  arguments.resize(1 + max_recurrence_words, "0");
  arguments.insert(arguments.end(), {b, words_.at(step.word + 1), words_.at(step.word + 2)});
  const std::vector<Register> stepped =
      function_.paste("recurrence_op", step.op, arguments, 1 + max_recurrence_words);
  for (std::size_t i = 0; i < state.size() && !step.only_looks; ++i)
    function_.put("mov.b64 {}, {}", state[i], stepped[1 + i]);
  return stepped[0];
}

Register LoopState::slide(const Step& step, std::vector<Register> arguments) const {
  const auto within = [&](const char* parameter, const Register& offset) {
    return function_.make(word, "add.u64", {function_.load("param", parameter), offset});
  };
  arguments.insert(arguments.end(), {within("words", std::to_string(8 * (step.word + 1))),
                                     within("state", words_.at(step.word)), function_.load("param", "symbol"),
                                     function_.load("param", "capped")});
  return function_.paste("sliding_op", step.op, arguments, 1).front();
}

std::map<std::uint32_t, Register> LoopState::run_horizontal(const Step& step,
                                                            const std::vector<Register>& arguments) const {
  const std::string cells = function_.add_label();
  const std::size_t count = arguments.size();
  const std::size_t room = std::max<std::size_t>(step.results.size(), traits_of(step.op).results);
  function_.put(".local .b64 {}[{}]", cells, count + room);
  for (std::size_t i = 0; i < count; ++i)
    function_.put("st.local.b64 [{}+{}], {}", cells, 8 * i, arguments[i]);
  function_.paste("horizontal_op", step.op,
                  {function_.make(word, "cvta.local.u64", {cells}), std::to_string(count),
                   words_.at(step.word + 1), words_.at(step.word + 2)},
                  0);
  std::map<std::uint32_t, Register> results;
  for (std::size_t i = 0; i < step.results.size(); ++i) {
    if (step.results[i] != no_column)
      results[step.results[i]] = function_.load("local", cells, 8 * (count + i));
  }
  return results;
}

}  // namespace tapewarp::cuda
