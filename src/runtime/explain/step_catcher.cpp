#include "runtime/explain/step_catcher.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "runtime/reload/warming.hpp"

namespace tapewarp {
namespace {

struct ViewedRows final : Demand {
  Interest interest(FrameId frame) const override {
    return symbols.contains(frame) ? Interest::some : Interest::none;
  }
  bool wants(FrameId frame, std::string_view symbol) const override {
    return symbols.at(frame).contains(symbol);
  }

  std::map<FrameId, std::set<std::string, std::less<>>> symbols;
};

/// Most of the work is in the frames that step on ticks, and there one symbol sees another only through `of`.
/// Empty if a cross-section may read such a frame, before or after any reload.
std::set<std::string> needed_symbols(const Inquiry& inquiry, const std::vector<ReplaySegment>& segments) {
  std::set<std::string> symbols;
  for (const Inquiry::View& view : inquiry.views) symbols.insert(view.symbol);
  bool compares = false;
  bool reads_ticks = false;
  for (const ReplaySegment& segment : segments) {
    const Plan& plan = segment.formulas->plan;
    symbols.insert(plan.named_symbols.begin(), plan.named_symbols.end());
    for (const Frame& frame : plan.frames) {
      for (const Node& node : frame.nodes) {
        compares |= class_of(node.op) == OpClass::cross_section || class_of(node.op) == OpClass::risk;
        reads_ticks |= node.op == Op::as_of && frame.cadence == Cadence::time &&
                       plan.frames[node.frame].cadence == Cadence::event;
      }
    }
  }
  if (compares && reads_ticks) symbols.clear();
  return symbols;
}

/// A time frame keeps its symbols, since they decide which of its periods open.
void narrow_to(const std::set<std::string>& needed, Plan& plan) {
  for (Frame& frame : plan.frames) {
    if (frame.cadence != Cadence::event || frame.name.empty()) continue;
    const Outline::Roster roster{frame.symbols};
    std::vector<std::string> symbols;
    std::ranges::copy_if(needed, std::back_inserter(symbols),
                         [&](const std::string& name) { return roster.has(name); });
    if (!symbols.empty()) frame.symbols = std::move(symbols);
  }
}

}  // namespace

StepCatcher::StepCatcher(const Inquiry& inquiry, const SymbolTable& symbols, Nanos time,
                         const std::vector<ReplaySegment>& segments)
    : steps(inquiry.views.size()),
      was_absent(inquiry.views.size()),
      inquiry_(inquiry),
      symbols_(symbols),
      time_(time),
      is_recorded_(segments[0].is_recorded),
      needed_(needed_symbols(inquiry, segments)) {}

Plan StepCatcher::extend(const std::shared_ptr<const Formulas>& formulas) {
  formulas_ = formulas;
  Plan plan = formulas->plan;
  const PlanKeys keys(plan);
  // Under other attributes, say, an equal key stands for other numbers.
  const bool keys_hold = !is_recorded_ || has_same_setting(plan, inquiry_.formulas->plan);

  const auto demand = std::make_shared<ViewedRows>();
  std::map<std::uint64_t, NodeId> nodes;
  sources_.clear();
  for (const Inquiry::View& view : inquiry_.views) {
    Source& source = sources_.emplace_back();
    const auto frame = std::ranges::find(plan.frames, view.frame, &Frame::name);
    if (frame == plan.frames.end()) continue;
    const auto id = static_cast<FrameId>(frame - plan.frames.begin());
    const Outline::Roster roster{frame->symbols, frame->has_market_row};
    source = {id, frame->cadence == Cadence::time,
              keys.frame(id) == view.frame_key && roster.has(view.symbol)};
    frame->shows_market = frame->has_market_row;
    frame->shows_symbols = true;
    if (keys_hold && !demand->symbols.contains(id)) {
      for (NodeId node = 0; node < frame->nodes.size(); ++node) nodes[keys.node(id, node)] = node;
    }
    demand->symbols[id].insert(view.symbol);
  }
  demand_ = demand;
  narrow_to(needed_, plan);

  signal_ = edge_ = absent;
  if (inquiry_.output.is_signal && sources_[0].frame != absent) {
    const std::vector<Output>& signals = plan.frames[sources_[0].frame].signals;
    const auto signal = std::ranges::find(signals, inquiry_.output.name, &Output::name);
    if (signal != signals.end()) signal_ = signal - signals.begin();
  }
  columns_.assign(inquiry_.places.size(), absent);
  std::map<std::uint64_t, std::size_t> columns;  // by key
  for (std::size_t term = 0; term < columns_.size(); ++term) {
    const std::uint64_t key = inquiry_.places[term].key;
    const auto node = nodes.find(key);
    if (node == nodes.end()) continue;
    const std::string& name = inquiry_.traced.plan.frames[inquiry_.traced.terms[term].frame].name;
    Frame& frame = *std::ranges::find(plan.frames, name, &Frame::name);
    if (!inquiry_.traced.has_edge || term + 1 < columns_.size()) {
      const auto [column, is_new] = columns.try_emplace(key, frame.values.size());
      if (is_new) frame.values.push_back({inquiry_.traced.terms[term].text, node->second});
      columns_[term] = column->second;
    } else if (signal_ != absent) {
      // As a value, what remembers a condition could not be adjusted for a split.
      edge_ = frame.signals.size();
      frame.signals.push_back({inquiry_.output.name, node->second});
    }
  }
  return plan;
}

void StepCatcher::enter(bool is_warm_up) {
  is_warm_up_ = is_warm_up;
  for (std::size_t view = 0; view < sources_.size(); ++view)
    was_absent[view] = was_absent[view] || !sources_[view].steps_as_asked;
}

void StepCatcher::write(const Results& results) {
  for (std::size_t view = 0; view < sources_.size(); ++view) {
    Source& source = sources_[view];
    source.rows.clear();
    if (source.frame == absent) continue;
    const FrameRows& rows = results[source.frame];
    for (std::size_t row = 0; row < rows.count; ++row) {
      if (symbols_.name(rows.symbol[row]) == inquiry_.views[view].symbol) source.rows.push_back(row);
    }
  }

  std::size_t chosen = absent;
  auto best = steps[0] ? std::pair(steps[0]->time, steps[0]->fired) : std::pair(-never, false);
  for (const std::size_t row : sources_[0].rows) {
    const FrameRows& rows = results[sources_[0].frame];
    const std::pair rank(rows.time[row], signal_ != absent && rows.fired(row, signal_));
    if (rank.first > time_ || rank < best) continue;
    best = rank;
    chosen = row;
  }
  // Each view comes before those that it reads, whose steps of earlier batches it may need.
  if (chosen != absent) steps[0] = catch_row(results, 0, chosen);
  for (std::size_t view = 1; view < sources_.size(); ++view) {
    if (!sources_[view].rows.empty()) steps[view] = catch_row(results, view, sources_[view].rows.back());
  }
}

void StepCatcher::forget(std::span<const SymbolId> symbols) {
  for (std::size_t view = 1; view < steps.size(); ++view) {
    const auto is_its = [&](SymbolId id) { return symbols_.name(id) == inquiry_.views[view].symbol; };
    if (std::ranges::any_of(symbols, is_its))
      steps[view] = std::make_shared<const CaughtStep>(CaughtStep{.has_expired = true});
  }
}

StepCatcher::Order StepCatcher::order_of(const Results& results, std::size_t view, std::size_t row) const {
  const FrameRows& rows = results[sources_[view].frame];
  return {rows.event[row], !sources_[view].is_time_frame, sources_[view].is_time_frame ? rows.time[row] : 0};
}

std::shared_ptr<const CaughtStep> StepCatcher::catch_row(const Results& results, std::size_t view,
                                                         std::size_t row) const {
  const FrameRows& rows = results[sources_[view].frame];
  CaughtStep step{.time = rows.time[row],
                  .formulas = formulas_,
                  .values = std::vector<std::optional<double>>(columns_.size()),
                  .fired = view == 0 && signal_ != absent && rows.fired(row, signal_),
                  .is_edge = view == 0 && edge_ != absent && rows.fired(row, edge_),
                  .in_warm_up = is_warm_up_};
  for (std::size_t term = 0; term < columns_.size(); ++term) {
    if (inquiry_.places[term].view == view && columns_[term] != absent)
      step.values[term] = rows.column(columns_[term])[row];
  }
  const Order now = order_of(results, view, row);
  for (const std::size_t next : inquiry_.views[view].next) {
    const std::vector<std::size_t>& theirs = sources_[next].rows;
    const auto later = std::ranges::partition_point(
        theirs, [&](std::size_t other) { return order_of(results, next, other) <= now; });
    step.next.push_back(later == theirs.begin() ? steps[next] : catch_row(results, next, *std::prev(later)));
  }
  return std::make_shared<const CaughtStep>(std::move(step));
}

}  // namespace tapewarp
