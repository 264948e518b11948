#include "runtime/reload/raised_caps.hpp"

#include <algorithm>
#include <unordered_map>

#include "engine/risk/saved_covariance.hpp"
#include "engine/schedule/state_layout.hpp"
#include "formula/defaults.hpp"
#include "runtime/reload/node_flags.hpp"
#include "runtime/reload/outline.hpp"
#include "runtime/reload/records.hpp"

namespace tapewarp {
namespace {

std::int64_t length_in_first_release(const Frame& frame, const Node& node) {
  if (node.op == Op::slot && frame.max_keys == Frame::largest_cap)
    return std::min(node.length, first_release_max_keys);
  if (node.duration != 0 && frame.max_steps == Frame::largest_cap)
    return std::min(node.length, first_release_max_steps);
  return node.length;
}

/// `record` is the node's own. A table that is full may have refused a key.
bool has_met_cap(const Node& node, Record record) {
  if (node.op == Op::slot) return !record.empty() && record[0] >= static_cast<std::uint64_t>(node.length);
  constexpr std::size_t words = 1 + words_of<ops::Span>;
  for (std::size_t at = 0; at + words <= record.size(); at += words) {
    if (record[at + 1 + offsetof(ops::Span, dropped) / sizeof(std::uint64_t)] != 0) return true;
  }
  return false;
}

/// By the keys that `outline` has, the new ones.
std::unordered_map<std::uint64_t, std::uint64_t> find_raised_nodes(const SavedState& before,
                                                                   const Outline& outline, const Plan& plan,
                                                                   const Plan& lower) {
  const PlanKeys keys(plan);
  const PlanKeys lower_keys(lower);
  std::vector<FrameRecords> records;
  for (FrameId id = 0; id < plan.frames.size(); ++id)
    records.emplace_back(find_frame(before, plan.frames[id].name, keys.frame(id)));
  const NodeFlags capped = with_readers(
      plan, flag_nodes(lower, [&](FrameId frame, NodeId id, const Node& node) {
        if (node.length == plan.frames[frame].nodes[id].length) return false;
        const std::uint64_t field = role_key(lower_keys.node(frame, id), Role::own);
        for (SymbolId symbol = 0; symbol < before.symbols && records[frame].has(field); ++symbol) {
          if (has_met_cap(node, records[frame].get(symbol, field))) return true;
        }
        return false;
      }));

  std::unordered_map<std::uint64_t, std::uint64_t> raised;
  for (FrameId frame = 0; frame < plan.frames.size(); ++frame) {
    for (NodeId id = 0; id < plan.frames[frame].nodes.size(); ++id) {
      const std::uint64_t key = keys.node(frame, id);
      if (!capped[frame][id] && key != lower_keys.node(frame, id) && !outline.nodes.contains(key))
        raised[lower_keys.node(frame, id)] = key;
    }
  }
  return raised;
}

}  // namespace

std::optional<SavedState> with_raised_caps(const SavedState& before, const Plan& plan) {
  Plan lower = plan;
  bool differs = false;
  for (Frame& frame : lower.frames) {
    for (Node& node : frame.nodes) {
      const std::int64_t length = length_in_first_release(frame, node);
      differs |= std::exchange(node.length, length) != length;
    }
  }
  Outline outline = Outline::decode(before.outline);
  // The state of guards is named after the nodes that they guard.
  if (!differs || !outline.doubted.empty()) return std::nullopt;

  std::unordered_map<std::uint64_t, std::uint64_t> fields;
  const auto raised = find_raised_nodes(before, outline, plan, lower);
  bool has_any = false;
  for (const auto& [from, to] : raised) {
    for (const Role role : node_roles) fields[role_key(from, role)] = role_key(to, role);
    if (outline.nodes.erase(from) == 0) continue;
    outline.nodes.insert(to);
    has_any = true;
  }
  if (!has_any) return std::nullopt;

  SavedState after = before;
  after.outline = outline.encode();
  for (SavedFrame& frame : after.frames) {
    for (std::uint64_t& field : frame.fields) {
      if (const auto found = fields.find(field); found != fields.end()) field = found->second;
    }
    if (!frame.covariance || !raised.contains(frame.covariance->key)) continue;
    auto matrix = std::make_shared<SavedCovariance>(*frame.covariance);
    matrix->key = raised.at(matrix->key);
    frame.covariance = std::move(matrix);
  }
  return after;
}

}  // namespace tapewarp
