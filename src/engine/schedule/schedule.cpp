#include "engine/schedule/schedule.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <utility>

#include "engine/schedule/bar_layout.hpp"
#include "engine/schedule/operand_lists.hpp"
#include "engine/schedule/own_maps.hpp"
#include "engine/schedule/placement.hpp"
#include "engine/schedule/serial_builder.hpp"
#include "ops/window_blocks.hpp"

namespace tapewarp {
namespace {

/// By FrameId.
std::vector<std::set<NodeId>> nodes_read_by_others(const Plan& plan) {
  std::vector<std::set<NodeId>> read(plan.frames.size());
  for (FrameId id = 0; id < plan.frames.size(); ++id) {
    for (const Node& node : plan.frames[id].nodes) {
      if (node.op == Op::as_of) read[node.frame].insert(node.arguments[0]);
      if (node.op == Op::of) read[id].insert(node.arguments[0]);
    }
  }
  return read;
}

class StageBuilder {
 public:
  StageBuilder(const Frame& frame, const Placement& placement, Schedule& schedule, StateLayout& layout)
      : nodes_(frame.nodes),
        placement_(placement),
        schedule_(schedule),
        layout_(layout),
        lists_(frame, schedule),
        serials_(frame, schedule, layout, lists_) {}

  Stage build(const StageNodes& members) {
    stage_ = {};
    for (const NodeId id : members.maps) stage_.maps.push_back(instruction(id));
    lay_out_rings(members.tasks);
    for (const NodeId id : members.tasks) add_task(id);
    for (const std::vector<NodeId>& serial : members.serials)
      stage_.serials.push_back(serials_.build(serial));
    fold_means_into_variances();
    for (auto* tasks : {&stage_.look_backs, &stage_.windows, &stage_.recurrences}) {
      std::ranges::stable_sort(*tasks, {}, &Task::op);
    }
    for (Task& task : stage_.windows) {
      ops::visit<OpClass::window>(task.op, [&](auto tag) {
        using Cache = ops::WindowCache<ops::Window<decltype(tag)::value>>;
        task.offset = layout_.take_cache(Cache::bytes(task.parameters.length));
      });
    }
    return std::move(stage_);
  }

  void finish() { serials_.finish(); }

 private:
  Operand operand(NodeId id) {
    if (id == no_node) return {};
    if (nodes_[id].op != Op::constant) return placement_.of_node[id];
    const auto [entry, added] = constant_index_.emplace(id, schedule_.constants.size());
    if (added) schedule_.constants.push_back(nodes_[id].value);
    return {Operand::Kind::constant, entry->second};
  }

  Instruction instruction(NodeId id) {
    const Node& node = nodes_[id];
    const Operand result = placement_.of_node[id];
    if (node.op == Op::constant) return {Op::coalesce, {operand(id), operand(id)}, result};
    return {node.op, {operand(node.a()), operand(node.b()), operand(node.c())}, result};
  }

  /// One ring for each column that this stage looks back on, as long as its longest reader needs.
  void lay_out_rings(const std::vector<NodeId>& tasks) {
    rings_.clear();
    for (const NodeId id : tasks) {
      const OpClass kind = class_of(nodes_[id].op);
      if (kind != OpClass::look_back && kind != OpClass::window) continue;
      const auto mask = std::bit_ceil(static_cast<std::uint32_t>(nodes_[id].length)) - 1;
      rings_[nodes_[id].arguments[0]].mask |= mask;
      if (ops::remembers_b(nodes_[id].op)) rings_[nodes_[id].arguments[1]].mask |= mask;
    }
    for (auto& [id, ring] : rings_) {
      ring.column = schedule_.column_of[id];
      ring.offset = layout_.take_state((ring.mask + std::size_t{1}) * sizeof(double));
      layout_.add_field(id, Role::history,
                        {.kind = StateField::Kind::history,
                         .starts_undefined = true,
                         .offset = ring.offset,
                         .capacity = ring.mask + 1});
      stage_.rings.push_back(ring);
    }
  }

  History history(NodeId id) const {
    const auto ring = rings_.find(id);
    return ring != rings_.end() ? ring->second : History{schedule_.column_of[id]};
  }

  void add_task(NodeId id) {
    const Node& node = nodes_[id];
    Task task{.op = node.op,
              .a = history(node.a()),
              .b = history(node.b() == no_node ? node.a() : node.b()),
              .out = schedule_.column_of[id],
              .parameters = {node.length, node.value}};
    switch (class_of(node.op)) {
      case OpClass::horizontal:
        task.operands = lists_.add(id, [&](NodeId operand) { return schedule_.column_of[operand]; });
        return stage_.horizontals.push_back(task);
      case OpClass::look_back:
        // See `SortedWindows`.
        if (node.op == Op::quantile || node.op == Op::count_below)
          task.offset = layout_.take_cache(sizeof(std::uint64_t));
        return stage_.look_backs.push_back(task);
      case OpClass::window:
        return stage_.windows.push_back(task);
      case OpClass::recurrence:
        task.offset = layout_.take_state(recurrence_bytes(node.op));
        layout_.add_field(id, Role::own,
                          {.offset = task.offset,
                           .words = static_cast<std::uint32_t>(recurrence_bytes(node.op) / sizeof(double))});
        return stage_.recurrences.push_back(task);
      case OpClass::cross_section:
        if (node.b() == no_node) task.b = {};
        return stage_.cross_sections.push_back(task);
      case OpClass::other_symbol:
        static_assert(are_all_of(OpClass::other_symbol, {Op::of}));
        return stage_.of_symbols.push_back(id);
      case OpClass::risk:
        return stage_.risks.push_back(task);
      case OpClass::result:  // its node's task fills its column
      case OpClass::source:  // these three are never tasks
      case OpClass::map:
      case OpClass::key:
        return;
    }
  }

  void fold_means_into_variances() {
    std::map<std::pair<ColumnId, std::int64_t>, Task*> variances;
    for (Task& task : stage_.windows) {
      if (task.op == Op::window_variance) variances[{task.a.column, task.parameters.length}] = &task;
    }
    for (Task& task : stage_.windows) {
      const auto variance = variances.find({task.a.column, task.parameters.length});
      if (task.op == Op::window_mean && variance != variances.end()) {
        variance->second->mean_out = std::exchange(task.out, no_column);
      }
    }
    std::erase_if(stage_.windows, [](const Task& task) { return task.out == no_column; });
  }

  const std::vector<Node>& nodes_;
  const Placement& placement_;
  Schedule& schedule_;
  StateLayout& layout_;
  OperandLists lists_;
  SerialBuilder serials_;
  std::map<NodeId, std::uint32_t> constant_index_;
  std::map<NodeId, History> rings_;
  Stage stage_;
};

Schedule make_schedule(const Plan& plan, const Frame& frame, const FrameKeys& keys,
                       const std::set<NodeId>& exported, Nanos grace, bool runs_own_maps) {
  const std::optional<OwnMaps> own =
      runs_own_maps && frame.scoring ? find_own_maps(frame, exported) : std::nullopt;
  std::vector<NodeId> results(exported.begin(), exported.end());
  if (own) {
    results.push_back(frame.values.front().node);
    results.insert(results.end(), own->inputs.begin(), own->inputs.end());
  } else {
    for (const Output& value : frame.values) results.push_back(value.node);
  }
  for (const Output& signal : frame.signals) results.push_back(signal.node);
  if (frame.price != no_node) results.push_back(frame.price);

  std::vector<StageNodes> stages = order_into_stages(frame, results);
  const std::size_t common_stages = stages.size();
  if (own) {
    for (const std::vector<NodeId>& maps : own->of_position) stages.push_back({maps});
  }
  const Placement placement = place_nodes(frame, stages, results);

  Schedule schedule{.kept_columns = placement.kept_columns,
                    .columns = placement.columns,
                    .cadence_key = cadence_key(plan, frame),
                    .formulas_key = keys.formulas};
  for (NodeId id = 0; id < frame.nodes.size(); ++id) {
    const Operand place = placement.of_node[id];
    schedule.column_of.push_back(place.kind == Operand::Kind::column ? place.index : no_column);
    if (is_loaded(frame.nodes[id].op)) schedule.sources.push_back(id);
  }
  for (const Output& value : frame.values) schedule.values.push_back(schedule.column_of[value.node]);
  StateLayout layout(schedule, keys);
  lay_out_bars(plan, frame, grace, schedule, layout);
  lay_out_sides(frame, schedule, layout);
  for (const NodeId id : exported) {
    const std::size_t offset = layout.take_state(sizeof(double));
    schedule.exports.push_back({id, schedule.column_of[id], offset});
    layout.add_field(id, Role::latest, {.starts_undefined = true, .offset = offset});
  }
  if (frame.scoring) schedule.held_offset = layout.take_state(frame.values.size() * sizeof(double));
  StageBuilder builder(frame, placement, schedule, layout);
  for (std::size_t i = 0; i < stages.size(); ++i)
    (i < common_stages ? schedule.stages : schedule.own_maps).push_back(builder.build(stages[i]));
  builder.finish();
  return schedule;
}

}  // namespace

std::vector<Schedule> make_schedules(const Plan& plan, Nanos grace, bool runs_own_maps) {
  const std::vector<FrameKeys> keys = make_keys(plan);
  const std::vector<std::set<NodeId>> exported = nodes_read_by_others(plan);
  std::vector<Schedule> schedules;
  schedules.reserve(plan.frames.size());
  for (FrameId id = 0; id < plan.frames.size(); ++id) {
    schedules.push_back(make_schedule(plan, plan.frames[id], keys[id], exported[id], grace, runs_own_maps));
  }
  return schedules;
}

}  // namespace tapewarp
