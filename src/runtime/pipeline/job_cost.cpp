#include "runtime/pipeline/job_cost.hpp"

#include <algorithm>
#include <cmath>

// All costs are nanoseconds, and are rounded from the workloads of docs/performance.md.
namespace tapewarp {
namespace {

/// To start, to pin its buffers and to end.
constexpr double card_start_up = 0.3e9;
/// Where all rows can be computed at once, a card does the work of so many cores.
constexpr double cores_of_card = 100;
constexpr double share_of_further_core = 0.75;
constexpr double cost_of_grouping = 30;
/// What one thread does for each tick while the other cores wait.
constexpr double unshared_cost = 6;
/// To put a number back in the order of the events.
constexpr double cost_of_value = 35;
constexpr double ticks_of_bar = 4;
/// A batch has few bars of each symbol, so on a core a node mostly waits for the symbol's state.
constexpr double least_cost_on_bars = 20;
constexpr double steps_of_duration = 1000;
constexpr double symbols_of_market = 10'000;
/// The ticks a second of one live symbol in a rush.
constexpr double busy_rate = 10'000;

/// For one row.
struct RowCost {
  double core = 0;
  double card = 0;            ///< besides its share of `core`
  double card_in_series = 0;  ///< for a row of the busiest symbol, which has one slow thread
};

RowCost cost_of_look_back(const Node& node) {
  const double steps = node.duration != 0 ? steps_of_duration : static_cast<double>(node.length);
  // A card goes through the whole window. So does a core, unless it has the window in a tree.
  const double core = node.op == Op::mean_deviation ? 0.3 * steps : std::min(4 * steps, 200.0);
  return node.duration != 0 ? RowCost{core, 0, 10 * steps} : RowCost{core, 0.02 * steps};
}

/// On a core, a loop's arithmetic is counted with its `previous`.
RowCost cost_of(const Node& node) {
  if (node.op == Op::previous) return {80, 0, 40};
  const double of_keys = node.slot != no_node ? 60 : 0;
  const double of_duration = node.duration != 0 ? 110 : 0;
  switch (class_of(node.op)) {
    case OpClass::look_back:
      if (node.op != Op::delay && node.op != Op::delay_by) return cost_of_look_back(node);
      [[fallthrough]];
    case OpClass::window:
      return {1 + of_keys + of_duration};
    case OpClass::recurrence:
      return {1 + of_keys, 0, 40};
    default:
      return {0.25};
  }
}

/// The nodes that read a loop and that a loop reads.
std::vector<bool> find_looped(const std::vector<Node>& nodes) {
  std::vector<bool> reads_loop(nodes.size());
  std::vector<bool> looped(nodes.size());
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (nodes[id].op == Op::previous && nodes[id].a() >= id) {
      reads_loop[id] = looped[nodes[id].a()] = true;
    } else {
      for_each_operand(nodes[id], [&](NodeId read) { reads_loop[id] = reads_loop[id] || reads_loop[read]; });
    }
  }
  for (auto id = static_cast<NodeId>(nodes.size()); id-- > 0;) {
    looped[id] = looped[id] && reads_loop[id];
    if (looped[id]) for_each_operand(nodes[id], [&](NodeId read) { looped[read] = true; });
  }
  for (NodeId id = 0; id < nodes.size(); ++id) looped[id] = looped[id] && reads_loop[id];
  return looped;
}

/// A card compiles loops, unless they make a key or hold a keyed window.
bool is_interpreted_in_loop(const Node& node) {
  const OpClass kind = class_of(node.op);
  return kind == OpClass::key ||
         (node.slot != no_node && (kind == OpClass::window || kind == OpClass::look_back));
}

bool has_bars(const Frame& frame) {
  return frame.cadence == Cadence::time || frame.threshold > 0;
}

RowCost cost_of(const Frame& frame) {
  const std::vector<Node>& nodes = frame.nodes;
  const std::vector<bool> looped = find_looped(nodes);
  double step_of_loop = 5;
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (looped[id] && is_interpreted_in_loop(nodes[id])) step_of_loop = 1000;
  }
  RowCost all;
  // What does not wait for a node runs beside it, so only the longest chain counts.
  std::vector<double> chains(nodes.size());
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (nodes[id].op == Op::constant) continue;
    const RowCost cost = cost_of(nodes[id]);
    all.core += has_bars(frame) ? std::max(cost.core, least_cost_on_bars) : cost.core;
    all.card += cost.card;
    for_each_operand(nodes[id], [&](NodeId read) { chains[id] = std::max(chains[id], chains[read]); });
    chains[id] += cost.card_in_series + (looped[id] ? step_of_loop : 0);
    all.card_in_series = std::max(all.card_in_series, chains[id]);
  }
  return all;
}

/// Where symbol i trades in proportion to i^-0.72.
double share_of_busiest(double symbols) {
  return 0.28 / (std::pow(symbols, 0.28) - 0.72);
}

/// For one tick.
struct TickCost {
  double core = cost_of_grouping;
  double cpu = 0;
  double card = 0;
};

TickCost cost_of_tick(const Plan& plan, const Job& job, unsigned cores) {
  const double all_symbols = std::max(job.symbols.value_or(symbols_of_market), 1.0);
  const auto speed_of = [&](double threads) {
    return 1 + share_of_further_core * (std::clamp<double>(cores, 1, threads) - 1);
  };
  TickCost tick;
  tick.cpu = unshared_cost + cost_of_grouping / speed_of(cores + 1);
  for (const Frame& frame : plan.frames) {
    const double symbols = frame.symbols.empty() ? all_symbols : static_cast<double>(frame.symbols.size());
    RowCost row = cost_of(frame);
    if (job.gives_values) row.core += cost_of_value * static_cast<double>(frame.values.size());
    const double rows = has_bars(frame) ? 1 / ticks_of_bar : 1;
    tick.core += rows * row.core;
    // The threads share the symbols, and only a little of one symbol's work.
    tick.cpu += rows * row.core / speed_of(symbols + 1);
    tick.card += rows * (row.card + row.card_in_series * share_of_busiest(symbols));
  }
  tick.card += tick.core / cores_of_card;
  return tick;
}

/// The work of a matrix goes by its symbols and scenarios, and a few ticks can make much of it.
bool has_matrix(const Plan& plan) {
  return std::ranges::any_of(plan.frames, [](const Frame& frame) { return frame.covariance != no_node; });
}

}  // namespace

bool is_sooner_on_cpu(const Plan& plan, const Job& job, unsigned cores, bool has_card_started) {
  if (has_matrix(plan)) return false;
  const TickCost tick = cost_of_tick(plan, job, cores);
  // A core answers before a card has been asked, for as long as it keeps up with ease.
  if (job.is_live && job.symbols && *job.symbols * busy_rate * tick.core <= 0.5e9) return true;
  if (!job.ticks) return tick.cpu <= tick.card;
  const double start_up = has_card_started ? card_start_up / 10 : card_start_up;
  return *job.ticks * tick.cpu <= start_up + *job.ticks * tick.card;
}

bool is_brief_on_card(const Plan& plan, const Job& job) {
  return job.ticks && !has_matrix(plan) && *job.ticks * cost_of_tick(plan, job, 1).card < card_start_up;
}

}  // namespace tapewarp
