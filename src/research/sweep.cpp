#include "research/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "core/toml_file.hpp"
#include "engine/actions/scaling.hpp"
#include "engine/schedule/own_maps.hpp"
#include "formula/library.hpp"
#include "formula/lowering/lowering.hpp"
#include "formula/lowering/prune.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp::sweep {
namespace {

using formula::Binding;
using formula::Expression;

/// The position with one combination's values in it, as the value `name`.
Binding bind_position(const Spec& spec, std::size_t combination, const std::string& name) {
  Binding binding{name, spec.position};
  for_each_part(binding.formula, [&](Expression& part) {
    if (const Parameter* parameter = spec.parameter_named_by(part)) {
      const GridValue& value = parameter->in(combination);
      part.kind = value.duration > 0 ? Expression::Kind::duration : Expression::Kind::number;
      part.number = value.number;
      part.duration = value.duration;
    } else if (part.kind == Expression::Kind::name && part.name == spec.position_name) {
      part.name = name;
    }
  });
  return binding;
}

Expression name_at(const std::string& name, formula::Place place) {
  return {.kind = Expression::Kind::name, .place = place, .name = name};
}

/// `close ? position : position`, which brings a market-wide position to each symbol's rows.
Binding for_each_symbol(const Binding& position) {
  const formula::Place place = position.formula.place;
  const Expression own = name_at(position.name, place);
  return {position.name + " of a symbol",
          {.kind = Expression::Kind::operation,
           .place = place,
           .ops = {Op::select},
           .operands = {name_at("close", place), own, own}}};
}

/// Otherwise a position that is worked out from delayed inputs would change with a corporate action in
/// between.
bool are_free_of_units(const Plan& plan, FrameId id) {
  const std::span positions = std::span(plan.frames[id].values).subspan(1);
  return std::ranges::all_of(std::array{UnitChange::split, UnitChange::ratio}, [&](UnitChange change) {
    const std::vector<Scaling> scalings = std::move(own_scalings(plan, change)[id]);
    return std::ranges::all_of(positions,
                               [&](const Output& position) { return scalings[position.node].is_fixed(); });
  });
}

void keep_only_outputs(Plan& plan, FrameId id, std::size_t count) {
  std::vector<Output> kept = std::move(plan.frames[id].values);
  kept.erase(kept.begin(), kept.end() - static_cast<std::ptrdiff_t>(count));
  for (Frame& frame : plan.frames) {
    frame.values.clear();
    frame.signals.clear();
    frame.price = no_node;
  }
  plan.frames[id].values = std::move(kept);
  formula::prune(plan);
}

/// Where positions share their inputs, it is cheaper to delay those, and to do their own maps afterwards.
void delay_positions(Plan& plan, FrameId frame_id, std::int64_t steps) {
  Frame& frame = plan.frames[frame_id];
  const auto add = [&](const Node& node) {
    frame.nodes.push_back(node);
    return static_cast<NodeId>(frame.nodes.size() - 1);
  };
  const auto delay = [&](NodeId id) { return add({.op = Op::delay, .arguments = {id}, .length = steps}); };
  const std::span positions = std::span(frame.values).subspan(1);
  const std::optional<OwnMaps> own = find_own_maps(frame, {});
  if (!own || !are_free_of_units(plan, frame_id)) {
    for (Output& position : positions) position.node = delay(position.node);
    return;
  }
  std::map<NodeId, NodeId> delayed;
  for (const NodeId id : own->inputs) {
    // A map reads a constant as it is.
    if (frame.nodes[id].op != Op::constant) delayed[id] = delay(id);
  }
  // Maps may make something of undefined inputs, but nothing is held before the first fill.
  const NodeId has_begun = delay(add({.value = 1}));
  for (std::size_t i = 0; i < positions.size(); ++i) {
    for (const NodeId id : own->of_position[i]) {
      Node map = frame.nodes[id];
      for (NodeId& argument : map.arguments)
        argument = delayed.contains(argument) ? delayed[argument] : argument;
      delayed[id] = add(map);
    }
    const NodeId id = positions[i].node;
    const NodeId late = delayed.contains(id) ? delayed[id] : id;
    positions[i].node = add({.op = Op::multiply, .arguments = {late, has_begun}});
  }
}

}  // namespace

Sweep::Sweep(Config config)
    : config_(std::move(config)),
      source_(config_.toml->name(), config_.toml->text()),
      definitions_(formula::read_definitions(
          *config_.toml,
          [&](const std::string& name) -> std::string_view { return config_.files.at(name); })),
      spec_(read_spec(*config_.toml, definitions_)) {
  if (definitions_.expire_after != never)
    throw UsageError(file_name() +
                     ": a sweep keeps each symbol's score to the end, so remove 'expire_after'");
}

const std::string& Sweep::file_name() const {
  return config_.toml->name();
}

Sweep::Pass Sweep::compile(std::size_t first, std::size_t most) const {
  // Halving finds the faulty combination, and also how many fit the compiler's limits.
  for (std::size_t count = most;; count = (count + 1) / 2) {
    try {
      return {compile_all(first, count), count};
    } catch (const UsageError& error) {
      if (count == 1)
        throw UsageError(fmt::format("{}\nin the combination {}", error.what(), spec_.describe(first)));
    }
  }
}

std::size_t Sweep::check(std::size_t first, std::size_t end) const {
  std::size_t most = max_pass_combinations;
  while (first < end) {
    const std::size_t wanted = std::min(most, end - first);
    const std::size_t taken = compile(first, wanted).combinations;
    if (taken < wanted) most = taken;
    first += taken;
  }
  return most;
}

/// Each position becomes a value of the frame, so the compiler shares what they have in common.
Plan Sweep::compile_all(std::size_t first, std::size_t count) const {
  formula::Definitions definitions = definitions_;
  std::vector<Binding>& values = definitions.frames[spec_.frame].values;
  // No formula can spell these names, so none can read another combination.
  const Binding price{"(the price)", name_at("close", spec_.position.place)};
  values.push_back(price);
  const std::size_t first_position = values.size();
  for (std::size_t i = first; i < first + count; ++i)
    values.push_back(bind_position(spec_, i, fmt::format("(combination {})", i)));
  Plan plan = lower(definitions, formula::standard_library(), source_);
  if (plan.frames[spec_.frame].shows_market) {
    values.push_back({"(the price again)", price.formula});
    for (std::size_t i = 0; i < count; ++i) values.push_back(for_each_symbol(values[first_position + i]));
    plan = lower(definitions, formula::standard_library(), source_);
  }
  keep_only_outputs(plan, spec_.frame, 1 + count);
  if (spec_.delay > 0) {
    delay_positions(plan, spec_.frame, spec_.delay);
    formula::prune(plan);
  }
  plan.frames[spec_.frame].scoring = spec_.scoring;
  return plan;
}

}  // namespace tapewarp::sweep
