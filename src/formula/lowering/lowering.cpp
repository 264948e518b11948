#include "formula/lowering/lowering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/spelling.hpp"
#include "formula/inputs.hpp"
#include "formula/limits.hpp"
#include "formula/lowering/arrange.hpp"
#include "formula/lowering/lowerer.hpp"
#include "formula/lowering/prune.hpp"
#include "formula/lowering/signals.hpp"
#include "ops/number.hpp"

namespace tapewarp::formula {
namespace {

std::vector<std::string> all_named_symbols(const Plan& plan) {
  std::set<std::string> named(plan.named_symbols.begin(), plan.named_symbols.end());
  for (const Frame& frame : plan.frames) {
    named.insert(frame.symbols.begin(), frame.symbols.end());
    for (const Portfolio& portfolio : frame.risk.portfolios)
      named.insert(portfolio.symbols.begin(), portfolio.symbols.end());
  }
  return {named.begin(), named.end()};
}

}  // namespace

Lowerer::Lowerer(const Definitions& definitions, const FunctionTable& library, const Source& source,
                 Tracer* tracer)
    : definitions_(definitions),
      library_(library),
      source_(source),
      tracer_(tracer),
      names_(definitions),
      reads_(definitions.frames.size()) {}

Plan Lowerer::plan() && {
  for (const FrameDefinition& definition : definitions_.frames) {
    graph_.frame(graph_.add_frame(definition.frame)).has_special_trades =
        definitions_.special_trades == SpecialTrades::volume && definition.frame.events == EventGroup::trades;
  }
  for (FrameId frame = 0; frame < definitions_.frames.size(); ++frame) lower_outputs(frame);
  if (tracer_ != nullptr) tracer_->unfold(graph_);
  const std::span<Term> terms = tracer_ != nullptr ? std::span(tracer_->terms) : std::span<Term>();
  Plan result = std::move(graph_).release();
  result.order = order_frames(result.frames, reads_, source_);
  result.attributes = definitions_.attributes;
  result.actions = definitions_.actions;
  result.adjust = definitions_.adjust;
  result.session = definitions_.session;
  result.special_trades = definitions_.special_trades;
  result.trade_rules = definitions_.trade_rules;
  result.expire_after = definitions_.expire_after;
  for (const ColumnDefinition& column : definitions_.columns) result.columns.push_back(column.name);
  arrange(result, call_results_, terms, [&](FrameId frame, NodeId node, const std::string& message) {
    const auto& [place, scope] = sites_.at({frame, node});
    fail(place, *scope, message);
  });
  if (result.expire_after != never) result.lasting_symbols = all_named_symbols(result);
  prune(result, terms);
  return result;
}

void Lowerer::lower_outputs(FrameId frame) {
  for (const Binding& value : definitions_.frames[frame].values) {
    const NodeId node = lower_output(frame, value);
    graph_.frame(frame).values.push_back({value.name, node});
  }
  for (const SignalDefinition& signal : definitions_.frames[frame].signals) {
    const NodeId condition = graph_.truth(frame, lower_output(frame, signal.condition));
    const NodeId fires = lower_firing(graph_, frame, signal, condition);
    if (tracer_ != nullptr) tracer_->note_firing(signal.condition, graph_.node(frame, fires));
    graph_.frame(frame).signals.push_back({signal.condition.name, fires});
    graph_.frame(frame).price = lower_input(graph_, frame, "close");
  }
  if (graph_.frame(frame).risk.half_life > 0) lower_covariance(frame);
}

NodeId Lowerer::lower_output(FrameId frame, const Binding& binding) {
  const NodeId node = expand(binding.formula, {.frame = frame, .binding = &binding});
  close_prevs();
  return node;
}

/// Its height is kept with the result, so that what is too deep does not depend on what came first.
NodeId Lowerer::expand(const Expression& formula, const Scope& scope) {
  if (tracer_ != nullptr) tracer_->note_body(formula, scope);
  const auto [found, is_new] = expansions_.try_emplace({&formula, scope.call});
  Expansion& expansion = found->second;
  if (is_new) {
    const std::size_t deepest_outside = std::exchange(deepest_, scope.depth);
    const Scope& kept = keep(scope);
    expansion.node = scope.binding != nullptr ? lower_number(formula, kept) : lower(formula, kept);
    expansion.height = deepest_ - scope.depth;
    deepest_ = std::max(deepest_, deepest_outside);
  } else if (expansion.node == no_node) {
    // A function is entered again only through a value, and it is the value's cycle that users should see.
    if (scope.binding == nullptr) return lower(formula, keep(scope));
    fail(scope.site->place, *scope.outer,
         fmt::format("'{0}' depends on itself in a cycle: {1}; its last step is prev({0}, initial)",
                     scope.binding->name, describe_cycle(definitions_, scope)));
  } else if (scope.outer != nullptr) {
    reach(scope.depth + expansion.height, *scope.site, *scope.outer);
  }
  return expansion.node;
}

NodeId Lowerer::lower(const Expression& expression, const Scope& scope) {
  if (++terms_ > max_expanded_terms) {
    fail(expression.place, scope,
         fmt::format("the formulas expand to more than {} terms, which is the limit", max_expanded_terms));
  }
  reach(depth_of(expression, scope), expression, scope);
  const NodeId node = lower_by_kind(expression, scope);
  if (tracer_ != nullptr) tracer_->note(expression, scope, node);
  return node;
}

NodeId Lowerer::lower_by_kind(const Expression& expression, const Scope& scope) {
  switch (expression.kind) {
    case Expression::Kind::number:
      return graph_.constant(scope.frame, expression.number);
    case Expression::Kind::duration:
      return graph_.duration(scope.frame, expression.duration);
    case Expression::Kind::clock:
      return graph_.clock_time(scope.frame, expression.duration);
    case Expression::Kind::text:
      return graph_.text(scope.frame, expression.name);
    case Expression::Kind::name:
      return lower_name(expression, scope);
    case Expression::Kind::reference:
      return lower_reference(expression, scope);
    case Expression::Kind::call:
      return lower_call(expression, scope);
    case Expression::Kind::operation:
      return lower_operation(expression, scope);
    case Expression::Kind::chain:
      break;
  }
  NodeId result = lower_operand(expression.operands[0], scope);
  for (std::size_t i = 0; i < expression.ops.size(); ++i) {
    result =
        graph_.map(scope.frame, expression.ops[i], result, lower_operand(expression.operands[i + 1], scope));
  }
  return result;
}

NodeId Lowerer::lower_number(const Expression& expression, const Scope& scope) {
  const NodeId node = lower(expression, scope);
  if (const std::string* text = graph_.text_of(scope.frame, node)) {
    fail(expression.place, scope,
         fmt::format(R"(the text {} is no number; a text names a symbol, as in of("SPY", close), or is )"
                     R"(compared with an attribute, as in sector == "Tech")",
                     quote(*text)));
  }
  return node;
}

NodeId Lowerer::lower_operand(const Expression& expression, const Scope& scope) {
  const NodeId node = lower_number(expression, scope);
  refuse_texts(node, expression, scope);
  return node;
}

void Lowerer::refuse_texts(NodeId node, const Expression& expression, const Scope& scope) {
  if (const Attributes::Column* column = text_column(scope.frame, node)) {
    fail(expression.place, scope,
         fmt::format("the attribute {} holds texts, such as {}; compare it with '==' or '!=', or group by it",
                     quote(column->name), quote(column->texts.back())));
  }
}

NodeId Lowerer::lower_operation(const Expression& operation, const Scope& scope) {
  Node node{.op = operation.ops[0]};
  if (node.op == Op::equal || node.op == Op::not_equal) return lower_equality(operation, scope);
  const bool is_choice = node.op == Op::select;
  node.arguments.resize(operation.operands.size());
  node.arguments[0] = lower_operand(operation.operands[0], scope);
  // The library may leave a branch uncompiled. The user's are both checked, and `prune` drops one.
  if (is_choice && scope.in_library()) {
    const std::optional<double> condition = graph_.constant_value(scope.frame, node.arguments[0]);
    if (condition && ops::is_defined(*condition))
      return lower(operation.operands[*condition != 0 ? 1 : 2], scope);
  }
  for (std::size_t i = 1; i < operation.operands.size(); ++i) {
    const Expression& operand = operation.operands[i];
    node.arguments[i] = is_choice ? lower_number(operand, scope) : lower_operand(operand, scope);
  }
  return graph_.add(scope.frame, std::move(node));
}

NodeId Lowerer::lower_equality(const Expression& operation, const Scope& scope) {
  const FrameId frame = scope.frame;
  const Op op = operation.ops[0];
  std::array<NodeId, 2> sides{lower(operation.operands[0], scope), lower(operation.operands[1], scope)};
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const Place place = operation.operands[i].place;
    const NodeId other = sides[1 - i];
    const std::string* text = graph_.text_of(frame, sides[i]);
    if (text == nullptr) {
      const Attributes::Column* column = text_column(frame, sides[i]);
      const Op kind = graph_.node(frame, other).op;
      // Each column numbers its own texts, so only what came from it, such as of("A", sector), can match.
      if (column == nullptr || graph_.text_of(frame, other) != nullptr ||
          (kind != Op::constant && kind != Op::attribute)) {
        continue;
      }
      fail(place, scope,
           fmt::format("the attribute {} holds texts, such as {}; compare it with one in quotes",
                       quote(column->name), quote(column->texts.back())));
    }
    // The library asks whether a constant is one of its words.
    if (graph_.text_of(frame, other) != nullptr || scope.in_library())
      return graph_.constant(frame, (sides[0] == sides[1]) == (op == Op::equal) ? 1 : 0);
    const Attributes::Column* column = text_column(frame, other);
    if (column == nullptr)
      fail(place, scope, fmt::format("the text {} is compared with a number", quote(*text)));
    const auto found = std::ranges::lower_bound(column->texts, *text);
    if (found == column->texts.end() || *found != *text) {
      fail(place, scope,
           fmt::format("no symbol has {} as its {}{}", quote(*text), quote(column->name),
                       suggestion(*text, {column->texts.begin(), column->texts.end()})));
    }
    return graph_.map(frame, op, other,
                      graph_.constant(frame, static_cast<double>(found - column->texts.begin())));
  }
  return graph_.map(frame, op, sides[0], sides[1]);
}

Callables Lowerer::callables(const Scope& scope) const {
  return {library_, scope.in_library() ? nullptr : &definitions_.functions};
}

NodeId Lowerer::note_site(NodeId node, const Expression& site, const Scope& scope) {
  sites_.try_emplace({scope.frame, node}, site.place, &scope);
  return node;
}

/// How the library is written is no concern of the user's limit.
std::size_t Lowerer::depth_of(const Expression& expression, const Scope& scope) {
  return scope.depth + (scope.in_library() ? 0 : expression.depth);
}

void Lowerer::reach(std::size_t depth, const Expression& expression, const Scope& scope) {
  deepest_ = std::max(deepest_, depth);
  if (depth <= max_formula_depth) return;
  fail(expression.place, scope,
       fmt::format("with the functions and values that it uses, the formula is nested more than {} deep, "
                   "which is the limit",
                   max_formula_depth));
}

Plan lower(const Definitions& definitions, const FunctionTable& library, const Source& source,
           Tracer* tracer) {
  check_user_functions(definitions, library, source);
  Plan plan = Lowerer(definitions, library, source, tracer).plan();
  for (Frame& frame : plan.frames) {
    for (const Node& node : frame.nodes) {
      if ((node.op == Op::input || node.op == Op::forming) && is_signed(node.input))
        (node.op == Op::input ? frame : plan.frames[node.frame]).before_sides = definitions.before_sides;
    }
  }
  return plan;
}

}  // namespace tapewarp::formula
