#include "engine/schedule/state_keys.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <unordered_map>
#include <utility>

#include "ops/visit.hpp"

namespace tapewarp {
namespace {

std::uint64_t mix_text(std::uint64_t key, std::string_view text) {
  return XXH3_64bits_withSeed(text.data(), text.size(), key);
}

template <class... Words>
std::uint64_t key_of(Words... numbers) {
  const std::uint64_t words[] = {static_cast<std::uint64_t>(numbers)...};
  return XXH3_64bits(words, sizeof words);
}

/// The dates are left out, so that adding next year's holidays costs no state.
std::uint64_t mix_session(std::uint64_t key, const Session& session) {
  if (session.is_set()) key = mix_text(key_of(key, session.before_open, session.after_close), session.zone);
  for (const Session::Hours& hours : session.parts) key = key_of(key, hours.open, hours.close);
  return key;
}

/// Of a node whose fields mean the same in any plan. `known` has the keys of its operands.
std::uint64_t plain_key(const Node& node, const std::vector<std::uint64_t>& known) {
  const auto of = [&](NodeId id) { return id == no_node ? 0 : known[id]; };
  std::uint64_t a = of(node.a());
  std::uint64_t b = of(node.b());
  if (traits_of(node.op).has(Traits::commutes) && a > b) std::swap(a, b);
  // No op has both a stamp and a third argument.
  std::uint64_t key = key_of(node.op, a, b, of(node.stamp != no_node ? node.stamp : node.c()),
                             std::bit_cast<std::uint64_t>(ops::canonical(node.value)), node.length,
                             node.input, node.duration, of(node.slot));
  for (std::size_t i = 3; i < node.arguments.size(); ++i) key = key_of(key, known[node.arguments[i]]);
  return key;
}

std::uint64_t source_key(const Plan& plan, const Frame& frame, const Node& node,
                         const std::vector<FrameKeys>& frames, KeyScheme scheme) {
  return ops::visit<OpClass::source>(node.op, [&](auto tag) {
    constexpr Op op = decltype(tag)::value;
    if constexpr (op == Op::constant || op == Op::input) {
      return plain_key(node, {});
    } else if constexpr (op == Op::as_of) {
      return mix_text(
          key_of(op, cadence_key(plan, plan.frames[node.frame], scheme), frames[node.frame].nodes[node.a()]),
          node.length == 0 ? "" : plan.named_symbols[node.length - 1]);
    } else if constexpr (op == Op::forming) {
      return key_of(op, cadence_key(plan, plan.frames[node.frame], scheme), node.input);
    } else if constexpr (op == Op::column) {
      const std::uint64_t column =
          column_state_key(plan, column_key(plan.columns[node.length]), frame.period);
      return mix_text(key_of(Op::as_of, column, statistic_key(node.statistic, frame.period)), "");
    } else if constexpr (op == Op::attribute) {
      const Attributes::Column& column = plan.attributes.columns[node.length];
      std::uint64_t key = mix_text(key_of(op), column.name);
      if (scheme == KeyScheme::by_frame) return key;
      for (const std::string& text : column.texts) key = mix_text(key, text);
      return key;
    } else {
      static_assert(ops::has_code<op>);
    }
  });
}

/// Of a node that compares an attribute's texts or groups by them, and so does not depend on their numbers.
std::optional<std::uint64_t> key_by_text(const Plan& plan, const Frame& frame, const Node& node,
                                         const std::vector<std::uint64_t>& known) {
  const bool compares = node.op == Op::equal || node.op == Op::not_equal;
  const bool groups = class_of(node.op) == OpClass::cross_section;
  if (!compares && !groups && node.op != Op::slot) return std::nullopt;
  for (std::size_t i = groups ? 1 : 0; i < node.arguments.size(); ++i) {
    const Attributes::Column* column = texts_of(plan, frame.nodes[node.arguments[i]]);
    if (column == nullptr) continue;
    const NodeId other = node.argument(1 - i);
    const std::uint64_t key = mix_text(
        key_of(node.op, node.length, std::bit_cast<std::uint64_t>(ops::canonical(node.value))), column->name);
    if (!compares) return key_of(key, other == no_node ? 0 : known[other]);
    const Node& number = frame.nodes[other];
    if (number.op == Op::constant && number.value >= 0 &&
        number.value < static_cast<double>(column->texts.size()))
      return mix_text(key, column->texts[static_cast<std::size_t>(number.value)]);
  }
  return std::nullopt;
}

/// Where a node holds a place in one of the plan's lists, its key has the name that stands there.
std::uint64_t node_key(const Plan& plan, const Frame& frame, const Node& node,
                       const std::vector<std::uint64_t>& known, const std::vector<FrameKeys>& frames,
                       KeyScheme scheme) {
  if (node.label != 0) return node.label;
  if (scheme == KeyScheme::by_node) {
    if (const std::optional<std::uint64_t> key = key_by_text(plan, frame, node, known)) return *key;
  }
  switch (class_of(node.op)) {
    case OpClass::source:
      return source_key(plan, frame, node, frames, scheme);
    case OpClass::other_symbol:
      return mix_text(key_of(node.op, known[node.a()]), plan.named_symbols[node.length]);
    case OpClass::risk:
      if (!measures_portfolio(node)) break;
      // So new weights cost no state.
      return mix_text(key_of(node.op, known[node.a()], std::bit_cast<std::uint64_t>(node.value)),
                      frame.risk.portfolios[node.length].name);
    case OpClass::map:
    case OpClass::horizontal:
    case OpClass::look_back:
    case OpClass::window:
    case OpClass::recurrence:
    case OpClass::key:
    case OpClass::cross_section:
    case OpClass::result:
      break;
  }
  return plain_key(node, known);
}

/// A loop has no first node, so its `previous` nodes take their arguments' keys from the round before. After
/// a round for each of them, every key of the loop depends on all of it.
std::vector<std::uint64_t> node_keys(const Plan& plan, const Frame& frame,
                                     const std::vector<FrameKeys>& frames) {
  // So that it seldom matters whether the compiler has merged two equal ones.
  constexpr std::size_t least_rounds = 16;
  const std::vector<Node>& nodes = frame.nodes;
  std::vector<std::uint64_t> keys(nodes.size());
  const auto key_at = [&](NodeId id) {
    return node_key(plan, frame, nodes[id], keys, frames, KeyScheme::by_node);
  };
  const auto looks_back = [&](NodeId id) { return nodes[id].op == Op::previous && nodes[id].label == 0; };
  for (NodeId first = 0, end = 0; first < nodes.size(); first = end) {
    end = first + 1;
    if (!looks_back(first) || nodes[first].a() < first) {
      keys[first] = key_at(first);
      continue;
    }
    std::size_t rounds = 1;
    for (NodeId id = first; id < end; ++id) {
      if (!looks_back(id)) continue;
      end = std::max(end, nodes[id].a() + 1);
      ++rounds;
    }
    for (rounds = std::max(rounds, least_rounds); rounds > 0; --rounds) {
      const std::vector<std::uint64_t> before(keys.begin() + first, keys.begin() + end);
      for (NodeId id = first; id < end; ++id) {
        const Node& node = nodes[id];
        keys[id] = looks_back(id) && node.a() >= first
                       ? key_of(node.op, before[node.a() - first], node.slot == no_node ? 0 : keys[node.slot])
                       : key_at(id);
      }
    }
  }
  return keys;
}

/// Whether the node asks if a filled bar has a price. Keys by frame are from when it always had.
bool tests_filled_price(const Frame& frame, const Node& node) {
  if (!frame.fills || frame.has_special_trades || (node.op != Op::defined && node.op != Op::coalesce))
    return false;
  const Node& price = frame.nodes[node.a()];
  return price.op == Op::input && price.input >= Input::open && price.input <= Input::close;
}

std::uint64_t key_of_one() {
  return plain_key({.op = Op::constant, .value = 1}, {});
}

std::vector<std::uint64_t> node_keys_by_frame(const Plan& plan, const Frame& frame,
                                              const std::vector<FrameKeys>& frames) {
  constexpr int rounds = 4;
  std::vector<std::uint64_t> keys(frame.nodes.size());
  // Only what depends on a `previous` changes after the first round.
  std::vector<NodeId> changing;
  std::vector<bool> changes(keys.size());
  std::vector<std::uint64_t> before = keys;
  const auto update = [&](NodeId id) {
    const Node& node = frame.nodes[id];
    if (tests_filled_price(frame, node)) {
      keys[id] = node.op == Op::defined ? key_of_one() : keys[node.a()];
      return;
    }
    keys[id] = node.op != Op::previous
                   ? node_key(plan, frame, node, keys, frames, KeyScheme::by_frame)
                   : key_of(node.op, before[node.a()], node.slot == no_node ? 0 : keys[node.slot]);
  };
  for (NodeId id = 0; id < keys.size(); ++id) {
    update(id);
    bool is_changing = frame.nodes[id].op == Op::previous;
    for_each_operand(frame.nodes[id], [&](NodeId operand) { is_changing |= changes[operand]; });
    changes[id] = is_changing;
    if (is_changing) changing.push_back(id);
  }
  for (int round = 1; round < rounds; ++round) {
    before = keys;
    for (const NodeId id : changing) update(id);
  }
  return keys;
}

std::uint64_t formulas_key(const Plan& plan, const Frame& frame, const std::vector<std::uint64_t>& nodes,
                           KeyScheme scheme) {
  // Sums, so that the order in which formulas are written does not count.
  std::uint64_t outputs = 0;
  std::vector<NodeId> waiting;
  for (const auto* list : {&frame.values, &frame.signals}) {
    for (const Output& output : *list) {
      outputs += mix_text(nodes[output.node], output.name);
      waiting.push_back(output.node);
    }
  }
  if (frame.covariance != no_node) waiting.push_back(frame.covariance);
  // The keys by frame see only so far round a loop.
  std::uint64_t reached = 0;
  bool has_one = false;
  for (std::vector<bool> seen(nodes.size()); !waiting.empty();) {
    const NodeId id = waiting.back();
    waiting.pop_back();
    if (seen[id]) continue;
    seen[id] = true;
    if (scheme == KeyScheme::by_frame) {
      if (nodes[id] == key_of_one() && std::exchange(has_one, true)) continue;
      if (const Node& node = frame.nodes[id]; tests_filled_price(frame, node)) {
        if (node.op == Op::defined) reached += nodes[id];
        if (node.op == Op::coalesce) waiting.push_back(node.a());
        continue;
      }
    }
    reached += nodes[id];
    for_each_operand(frame.nodes[id], [&](NodeId argument) { waiting.push_back(argument); });
  }
  return key_of(cadence_key(plan, frame, scheme), outputs, reached);
}

void number_equals(std::vector<std::uint64_t>& keys) {
  std::unordered_map<std::uint64_t, std::uint32_t> earlier;
  for (std::uint64_t& key : keys) {
    if (const std::uint32_t count = earlier[key]++; count > 0) key = key_of(key, count);
  }
}

}  // namespace

std::uint64_t mix_keys(std::uint64_t key, std::uint64_t more) {
  return key_of(key, more);
}

std::uint64_t cadence_key(const Plan& plan, const Frame& frame, KeyScheme scheme) {
  std::uint64_t key = mix_text(key_of(frame.events, frame.cadence, frame.period), frame.name);
  if (frame.fills) key = key_of(key, frame.fills);
  if (frame.threshold > 0) key = key_of(key, frame.measure, std::bit_cast<std::uint64_t>(frame.threshold));
  if (frame.bar_rule != BarRule::total) key = key_of(key, frame.bar_rule);
  if (scheme == KeyScheme::by_frame) {
    for (const std::string& symbol : frame.symbols) key = mix_text(key, symbol);
  }
  return mix_session(key, plan.session);
}

std::uint64_t column_state_key(const Plan& plan, ColumnKey column, Nanos period) {
  const Cadence cadence = period > 0 ? Cadence::time : Cadence::event;
  return mix_session(key_of(mix_text(key_of(EventGroup::values, cadence, period), ""), column), plan.session);
}

std::uint64_t statistic_key(ColumnStatistic statistic, Nanos period) {
  switch (statistic) {
    case ColumnStatistic::latest:
      return period > 0 ? 0xad30066e84f8c405 : 0x074f5bb1102c6b15;
    case ColumnStatistic::sum:
      return period > 0 ? 0xc3e79cf0d68b05ba : 0xc0fbe97284f0431b;
    case ColumnStatistic::count:
      return 0x07af73748b160387;
    case ColumnStatistic::period_end:
      return 0xf83d8b572f4f74a2;
  }
  return 0;
}

std::vector<FrameKeys> make_keys(const Plan& plan, KeyScheme scheme) {
  std::vector<FrameKeys> frames(plan.frames.size());
  for (const FrameId id : plan.order) {
    const Frame& frame = plan.frames[id];
    std::vector<std::uint64_t> nodes = scheme == KeyScheme::by_node ? node_keys(plan, frame, frames)
                                                                    : node_keys_by_frame(plan, frame, frames);
    frames[id] = {formulas_key(plan, frame, nodes, scheme), std::move(nodes)};
  }
  for (FrameKeys& frame : frames) number_equals(frame.nodes);
  return frames;
}

const Attributes::Column* texts_of(const Plan& plan, const Node& node) {
  if (node.op != Op::attribute) return nullptr;
  const Attributes::Column& column = plan.attributes.columns[node.length];
  return column.texts.empty() ? nullptr : &column;
}

}  // namespace tapewarp
