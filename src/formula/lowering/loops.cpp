#include "formula/lowering/loops.hpp"

#include <algorithm>

namespace tapewarp::formula {
namespace {

/// Tarjan's strongly connected components, with a stack of its own because a chain of nodes can be long.
class Grouper {
 public:
  explicit Grouper(const std::vector<Node>& nodes) : nodes_(nodes), lowest_(nodes.size(), unseen) {}

  void visit(NodeId root) {
    if (lowest_[root] == unseen) enter(root);
    while (!path_.empty()) {
      Visit& top = path_.back();
      const std::array<NodeId, 4> read = nodes_read(nodes_[top.node]);
      if (top.next == read.size()) {
        leave();
      } else if (const NodeId argument = read[top.next]; argument != no_node && lowest_[argument] == unseen) {
        enter(argument);
      } else {
        if (argument != no_node) lowest_[top.node] = std::min(lowest_[top.node], lowest_[argument]);
        ++top.next;
      }
    }
  }

  std::vector<std::vector<NodeId>> groups() && { return std::move(groups_); }

 private:
  static constexpr std::size_t unseen = ~std::size_t{0};
  static constexpr std::size_t grouped = unseen - 1;

  struct Visit {
    NodeId node;
    std::size_t place;  ///< in `open_`
    std::size_t next = 0;
  };

  void enter(NodeId node) {
    lowest_[node] = open_.size();
    path_.push_back({node, open_.size()});
    open_.push_back(node);
  }

  void leave() {
    const Visit done = path_.back();
    path_.pop_back();
    if (lowest_[done.node] != done.place) return;
    std::vector<NodeId>& group =
        groups_.emplace_back(open_.begin() + static_cast<std::ptrdiff_t>(done.place), open_.end());
    open_.resize(done.place);
    for (const NodeId node : group) lowest_[node] = grouped;
    std::ranges::sort(group);
  }

  const std::vector<Node>& nodes_;
  std::vector<std::size_t> lowest_;  ///< the earliest place in `open_` that a node reaches
  std::vector<NodeId> open_;
  std::vector<Visit> path_;
  std::vector<std::vector<NodeId>> groups_;
};

template <class Test>
bool can_be_defined(const Node& node, Test argument_can) {
  const auto [a, b, c] = node.arguments;
  switch (node.op) {
    case Op::defined:
    case Op::cooldown:
      return true;
    case Op::coalesce:
    case Op::logical_and:
    case Op::logical_or:
      return argument_can(a) || argument_can(b);
    case Op::select:
      return argument_can(a) && (argument_can(b) || argument_can(c));
    case Op::total:
    case Op::highest:
      return argument_can(a);
    default:
      return std::ranges::all_of(nodes_read(node), argument_can);
  }
}

/// A `prev` of `loop` that waits for itself, or `no_node`.
NodeId find_unstarted(const std::vector<Node>& nodes, std::span<const NodeId> loop) {
  std::vector<bool> started(loop.size());
  const auto has_started = [&](NodeId node) {
    const auto found = std::ranges::lower_bound(loop, node);
    return found == loop.end() || *found != node || started[found - loop.begin()];
  };
  // Each round crosses one more `prev`. A loop of more than these gets the benefit of the doubt.
  constexpr int most_rounds = 64;
  for (int round = 0; round < most_rounds; ++round) {
    bool moved = false;
    for (std::size_t i = 0; i < loop.size(); ++i) {
      if (!started[i] && can_be_defined(nodes[loop[i]], has_started)) started[i] = moved = true;
    }
    if (moved) continue;
    // The first wait for an earlier node is a wait for a `prev` that looks forward and has no initial value.
    for (const NodeId node : loop) {
      if (has_started(node)) continue;
      for (const NodeId argument : nodes_read(nodes[node])) {
        if (argument <= node && !has_started(argument)) return argument;
      }
    }
    return no_node;
  }
  return no_node;
}

}  // namespace

std::array<NodeId, 4> nodes_read(const Node& node) {
  if (node.op == Op::as_of) return {no_node, no_node, no_node, no_node};
  return {node.arguments[0], node.arguments[1], node.arguments[2], node.slot};
}

std::vector<std::vector<NodeId>> group_loops(const std::vector<Node>& nodes,
                                             const std::vector<bool>& needed) {
  Grouper grouper(nodes);
  for (NodeId node = 0; node < nodes.size(); ++node) {
    if (needed[node]) grouper.visit(node);
  }
  return std::move(grouper).groups();
}

std::optional<LoopFault> loop_fault(const std::vector<Node>& nodes, std::span<const NodeId> group) {
  if (group.size() == 1 && nodes_read(nodes[group[0]])[0] != group[0]) return {};
  for (const NodeId node : group) {
    if (class_of(nodes[node].op) != OpClass::cross_section) continue;
    return LoopFault{node,
                     "this reads other symbols, and its result comes back to its argument through 'prev'; a "
                     "loop must stay within one symbol"};
  }
  const NodeId unstarted = find_unstarted(nodes, group);
  if (unstarted == no_node) return {};
  return LoopFault{unstarted,
                   "this would never be defined, since each step waits for the one before; give it a first "
                   "value, as in prev(x, 0)"};
}

}  // namespace tapewarp::formula
