#include "cluster/follow/share.hpp"

#include <fmt/core.h>

#include "replay/tape/format.hpp"

namespace tapewarp {
namespace {

constexpr SymbolId foreign = ~SymbolId{0};
constexpr SymbolId unjudged = foreign - 1;

bool reads_others(const Node& node) {
  const OpClass kind = class_of(node.op);
  return kind == OpClass::cross_section || kind == OpClass::other_symbol || kind == OpClass::risk ||
         (node.op == Op::as_of && node.length > 0);
}

bool depends_on_others(const Plan& plan, FrameId frame, NodeId output) {
  std::vector<std::vector<bool>> seen(plan.frames.size());
  for (std::vector<std::pair<FrameId, NodeId>> open{{frame, output}}; !open.empty();) {
    const auto [in, id] = open.back();
    open.pop_back();
    seen[in].resize(plan.frames[in].nodes.size());
    if (seen[in][id]) continue;
    seen[in][id] = true;
    const Node& node = plan.frames[in].nodes[id];
    if (reads_others(node)) return true;
    if (node.op == Op::as_of) open.emplace_back(node.frame, node.a());
    for_each_operand(node, [&, own = in](NodeId operand) { open.emplace_back(own, operand); });
  }
  return false;
}

bool is_mark(const EventSpan& events, std::size_t row) {
  return (kind_set(events.kind(row)) & mark_kinds) != 0;
}

/// Whether the next event takes the clock at least as far.
bool is_overtaken(const EventSpan& events, std::size_t row) {
  return row + 1 < events.count && !is_mark(events, row + 1) &&
         events.time()[row + 1] >= events.time()[row] &&
         events.cell<&Event::watermark>(row + 1) >= events.cell<&Event::watermark>(row);
}

}  // namespace

std::string why_not_shared(const Plan& plan) {
  for (FrameId id = 0; id < plan.frames.size(); ++id) {
    const Frame& frame = plan.frames[id];
    for (const auto* outputs : {&frame.values, &frame.signals}) {
      for (const Output& output : *outputs) {
        if (depends_on_others(plan, id, output.node))
          return fmt::format("'{}' of frame '{}' reads other symbols", output.name, frame.name);
      }
    }
    if (frame.covariance != no_node || frame.has_market_row)
      return fmt::format("frame '{}' has a matrix or a row of the whole market", frame.name);
    if (frame.fills)
      return fmt::format("frame '{}' fills empty bars, and only the whole market shows when it is open",
                         frame.name);
    if (frame.cadence == Cadence::time && plan.session.closing_wait > 0) {
      return fmt::format(
          R"(frame '{}' waits for the whole market's closing auction, unless [session] has closing_wait = "0s")",
          frame.name);
    }
  }
  return {};
}

SymbolId ShareFilter::own_id(SymbolId id) {
  if (id >= own_ids_.size()) own_ids_.resize(market_.size(), unjudged);
  if (own_ids_[id] == unjudged) {
    const std::string_view name = market_.name(id);
    own_ids_[id] = checksum(name) % share_.count == share_.number - 1 ? own_.intern(name) : foreign;
  }
  return own_ids_[id];
}

void ShareFilter::let_go(IdleSymbols& idle) {
  // It stands in for the symbols of other shares.
  idle.keep(0);
  own_ids_.clear();
  IdleSymbols(market_).release();
}

EventSpan ShareFilter::filter(EventSpan events) {
  kept_.clear();
  for (std::uint32_t row = 0; row < events.count; ++row) {
    SymbolId& symbol = events.symbol()[row];
    if (events.kind(row) == EventKind::clock) {
      symbol = 0;
    } else if (const SymbolId own = own_id(symbol); own != foreign) {
      symbol = own;
    } else if (is_mark(events, row) || is_overtaken(events, row)) {
      continue;
    } else {
      // A skipped event needs some symbol, and does nothing to it.
      if (own_.size() == 0) own_.intern(market_.name(symbol));
      Event skipped{.time = events.time()[row], .symbol = 0, .kind = EventKind::skipped};
      skipped.watermark = events.cell<&Event::watermark>(row);
      events.set(row, skipped);
    }
    kept_.push_back(row);
  }
  events.gather(events, kept_);
  events.count = kept_.size();
  if (SourceId* const sources = events.column<&Event::source>()) {
    SourceId given = no_source;
    SourceId own = no_source;
    for (SourceId& source : std::span(sources, events.count)) {
      if (std::exchange(given, source) != source)
        own = source == no_source ? no_source : own_.intern_source(market_.source_name(source));
      source = own;
    }
  }
  return events;
}

std::size_t SharedSource::read(EventSpan out) {
  while (const std::size_t count = source_->read(out)) {
    if (const EventSpan kept = filter_.filter(out.first(count)); kept.count > 0) return kept.count;
  }
  return 0;
}

}  // namespace tapewarp
