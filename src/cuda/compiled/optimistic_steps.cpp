#include "cuda/compiled/optimistic_steps.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "cuda/compiled/loop_job.hpp"
#include "cuda/compiled/loop_state.hpp"

namespace tapewarp::cuda {
namespace {

using enum PtxFunction::Type;
using Step = LoopShape::Step;

constexpr const char* zero = "0d0000000000000000";
constexpr const char* one = "0d3FF0000000000000";

/// The registers whose numbers are 0 or 1 for as long as all is defined, if they are so at first.
std::set<std::uint32_t> find_conditions(const LoopShape& shape) {
  std::set<std::uint32_t> conditions;
  for (const Step& step : shape.steps) conditions.insert(step.out);
  for (bool changed = true; changed;) {
    changed = false;
    for (const Step& step : shape.steps) {
      const auto is = [&](int argument) { return conditions.contains(step.arguments[argument]); };
      bool is_condition = false;
      if (step.op == Op::previous || step.op == Op::coalesce) {
        is_condition = is(0);
      } else if (step.op == Op::select) {
        is_condition = is(1) && is(2);
      } else {
        is_condition = class_of(step.op) == OpClass::map && traits_of(step.op).has(Traits::boolean);
      }
      if (!is_condition) changed |= conditions.erase(step.out) > 0;
    }
  }
  return conditions;
}

class OptimisticWriter {
 public:
  OptimisticWriter(PtxFunction& function, const LoopShape& shape)
      : f_(function), shape_(shape), state_(function, shape), conditions_(find_conditions(shape)) {}

  void write() {
    const std::string give_up = f_.add_label();
    for (const Step& step : shape_.steps) {
      if (step.op == Op::constant) values_[step.out] = {state_.value_of(step), !step.is_undefined};
      if (step.only_looks) recall(step, give_up);
    }
    const Register row = f_.make(word, "cvta.to.shared.u64", {f_.load("param", "tile")});
    const Register end = f_.make(word, "mad.lo.u64", {f_.load("param", "rows"), "8", row});
    const std::string again = f_.add_label();
    f_.put_label(again);
    f_.put(".pragma \"nounroll\"");
    write_rows(row);
    f_.put("@{} bra {}", f_.make(predicate, "setp.ne.u64", {row, end}), again);

    f_.put("@{} bra {}", f_.make(predicate, "setp.nan.f32", {doubt_, doubt_}), give_up);
    for (const Step& step : shape_.steps) {
      if (step.only_looks) f_.put("mov.b64 {}, {}", state_.state_of(step)[0], number(kept_.at(step.out)));
    }
    state_.store();
    f_.put("st.param.b64 [succeeded], 1; ret");
    f_.put_label(give_up);
    f_.put("st.param.b64 [succeeded], 0; ret");
  }

 private:
  struct Value {
    Register name;
    bool is_defined = false;    ///< or else the steps are given up
    bool is_predicate = false;  ///< for 0 or 1
  };

  static Value condition(Register name) { return {std::move(name), true, true}; }

  /// A `previous` has to hold a number already, so that it only passes numbers on.
  void recall(const Step& step, const std::string& give_up) {
    const std::vector<Register>& memo = state_.state_of(step);
    f_.put("@{} bra {}", f_.make(predicate, "setp.ne.b64", {memo[1], "1"}), give_up);
    Value kept{f_.make(word, "mov.b64", {memo[0]})};
    if (conditions_.contains(step.out)) {
      kept = condition(truth(kept));
      f_.put("@{} bra {}", f_.make(predicate, "setp.ne.b64", {memo[0], number(kept)}), give_up);
    }
    kept_[step.out] = checked(kept);
  }

  /// A few rows, whose loads are all under way at once, two in each.
  void write_rows(const Register& row) {
    const std::size_t rows = std::clamp<std::size_t>(
        std::bit_floor(std::min<std::size_t>(256 / shape_.steps.size(), 32 / (shape_.inputs + 1))), 2,
        loop_row_multiple);
    const auto place = [&](ColumnId column, std::size_t i) {
      return fmt::format("[{}+{}]", row, 8 * ((std::size_t{column} << shape_.row_bits()) + i));
    };
    std::vector<std::vector<Register>> cells(shape_.columns);
    for (std::size_t i = 0; i < rows; i += 2) {
      for (ColumnId column = 0; column < shape_.inputs; ++column) {
        cells[column].insert(cells[column].end(), {f_.add_register(word), f_.add_register(word)});
        f_.put("ld.shared.v2.b64 {{{}, {}}}, {}", cells[column][i], cells[column][i + 1], place(column, i));
      }
    }
    for (std::size_t i = 0; i < rows; ++i) {
      for (const Step& step : shape_.steps) {
        if (step.op == Op::input) {
          values_[step.out] = {cells[step.column][i]};
          continue;
        }
        take_step(step);
        if (step.column == no_column) continue;
        std::vector<Register>& column = cells[step.column];
        column.push_back(number(values_.at(step.out)));
        if (i % 2 == 1)
          f_.put("st.shared.v2.b64 {}, {{{}, {}}}", place(step.column, i - 1), column[i - 1], column[i]);
      }
    }
    f_.put("add.u64 {0}, {0}, {1}", row, 8 * rows);
  }

  void take_step(const Step& step) {
    if (step.op == Op::constant || step.op == Op::result) return;
    if (step.op == Op::previous) return pass_on(step);
    if (class_of(step.op) == OpClass::map) {
      const auto argument = [&](int i) -> Value& { return values_.at(step.arguments[i]); };
      if (const std::optional<Value> value = decide(step.op, argument(0), argument(1), argument(2))) {
        values_[step.out] = *value;
        return;
      }
    }
    std::vector<Register> arguments(step.arguments.size());
    std::ranges::transform(step.arguments, arguments.begin(),
                           [&](std::uint32_t place) { return number(values_.at(place)); });
    for (const auto& [place, result] : state_.take_step(step, arguments)) values_[place] = {result};
  }

  void pass_on(const Step& step) {
    const Value& kept = kept_.at(step.out);
    const char* move = kept.is_predicate ? "mov.pred" : "mov.b64";
    if (step.only_looks) {
      values_[step.out] = {f_.make(kept.is_predicate ? predicate : word, move, {kept.name}), true,
                           kept.is_predicate};
    } else {
      Value& next = values_.at(step.arguments[0]);
      f_.put("{} {}, {}", move, kept.name, kept.is_predicate ? truth(next) : number(checked(next)));
    }
  }

  /// The maps that only compare and choose. Empty for those that are left to the library.
  std::optional<Value> decide(Op op, Value& a, Value& b, const Value& c) {
    const auto compare = [&](const char* test) {
      const Register left = number(checked(a));
      return f_.make(predicate, fmt::format("setp.{}.f64", test), {left, number(checked(b))});
    };
    const auto combine = [&](const char* instruction) {
      const Register left = truth(a);
      return f_.make(predicate, instruction, {left, truth(b)});
    };
    const bool are_predicates = a.is_predicate && b.is_predicate;
    if (op == Op::less) return condition(compare("lt"));
    if (op == Op::less_equal) return condition(compare("le"));
    if (op == Op::equal) return condition(are_predicates ? negated(combine("xor.pred")) : compare("eq"));
    if (op == Op::not_equal) return condition(are_predicates ? combine("xor.pred") : compare("ne"));
    if (op == Op::logical_and) return condition(combine("and.pred"));
    if (op == Op::logical_or) return condition(combine("or.pred"));
    if (op == Op::logical_not) return condition(negated(truth(a)));
    if (op == Op::min || op == Op::max) return choose(compare(op == Op::min ? "lt" : "gt"), a, b);
    if (op == Op::select) return choose(truth(a), b, c);
    if (op == Op::coalesce && a.is_defined) return a;
    return std::nullopt;
  }

  Value choose(const Register& test, const Value& yes, const Value& no) {
    if (yes.is_predicate && no.is_predicate) {
      return condition(f_.make(predicate, "or.pred",
                               {f_.make(predicate, "and.pred", {test, yes.name}),
                                f_.make(predicate, "and.pred", {negated(test), no.name})}));
    }
    return {f_.make(word, "selp.b64", {number(yes), number(no), test}), yes.is_defined && no.is_defined};
  }

  Register negated(const Register& test) { return f_.make(predicate, "not.pred", {test}); }

  Register number(const Value& value) {
    return value.is_predicate ? f_.make(word, "selp.f64", {one, zero, value.name}) : value.name;
  }

  Register truth(Value& value) {
    return value.is_predicate ? value.name : f_.make(predicate, "setp.ne.f64", {checked(value).name, zero});
  }

  /// As a float, the high half of an undefined number is undefined too, as is that of one from 2^1017 on.
  /// Floats have a pipe of their own, which is otherwise idle.
  Value& checked(Value& value) {
    if (std::exchange(value.is_defined, true)) return value;
    const Register high = f_.add_register(half_word);
    f_.put("mov.b64 {{{}, {}}}, {}", f_.add_register(half_word), high, value.name);
    f_.put("fma.rn.f32 {0}, {1}, 0f00000000, {0}", doubt_, high);
    return value;
  }

  PtxFunction& f_;
  const LoopShape& shape_;
  const LoopState state_;
  const std::set<std::uint32_t> conditions_;
  const Register doubt_ = f_.make(half_word, "mov.b32", {"0"});  // not a number once a check has failed
  std::map<std::uint32_t, Value> values_;                        // by register
  std::map<std::uint32_t, Value> kept_;                          // the same, of each `previous`
};

}  // namespace

void write_optimistic_steps(PtxFunction& function, const LoopShape& shape) {
  // What a step has put in its rings cannot be taken back.
  if (std::ranges::any_of(shape.steps, &Step::slides))
    return function.put("st.param.b64 [succeeded], 0; ret");
  OptimisticWriter(function, shape).write();
}

}  // namespace tapewarp::cuda
