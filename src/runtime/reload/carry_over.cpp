#include "runtime/reload/carry_over.hpp"

#include <algorithm>
#include <bit>

#include "engine/columns/column_layout.hpp"
#include "engine/risk/saved_covariance.hpp"
#include "engine/schedule/state_layout.hpp"
#include "events/calendar.hpp"
#include "runtime/pipeline/expiry_gate.hpp"
#include "runtime/pipeline/saved_clock.hpp"
#include "runtime/pipeline/trade_editor.hpp"
#include "runtime/reload/guarded_plan.hpp"
#include "runtime/reload/origins.hpp"
#include "runtime/reload/raised_caps.hpp"
#include "runtime/reload/slot_order.hpp"

namespace tapewarp {
namespace {

std::uint64_t rows_field() {
  return role_key(0, Role::rows);
}

SavedFrame with_fields(const SavedFrame& frame, const std::vector<std::uint64_t>& fields) {
  SavedFrame chosen{frame.name, frame.cadence_key, 0, fields, frame.symbols};
  const FrameRecords records(&frame);
  for (SymbolId symbol = 0; symbol < frame.symbols; ++symbol) {
    for (const std::uint64_t field : fields) append_record(chosen.words, records.get(symbol, field));
  }
  return chosen;
}

/// A warming's rows were never published.
SavedState with_row_counts(SavedState state, const SavedState& counted) {
  for (SavedFrame& frame : state.frames) {
    const SavedFrame warmed = frame;
    const FrameRecords own(&warmed);
    const FrameRecords rows(find_frame(counted, frame.name, frame.cadence_key));
    frame.words.clear();
    for (SymbolId symbol = 0; symbol < frame.symbols; ++symbol) {
      for (const std::uint64_t field : frame.fields)
        append_record(frame.words, (field == rows_field() ? rows : own).get(symbol, field));
    }
  }
  return state;
}

class Carrier {
 public:
  Carrier(const SavedState& before, const Plan& plan, const SymbolTable& symbols, const SavedState* warmed,
          Nanos latest)
      : before_(before),
        warmed_(warmed),
        plan_(plan),
        symbols_(symbols.size()),
        origins_(before, plan, symbols, warmed != nullptr),
        outline_(plan),
        clock_(before.clock),
        calendar_(plan.session),
        // The clock is at most as far behind any event as bars stay open.
        latest_(clock_.time == never ? latest : std::min(latest, clock_.time + before.grace)) {
    outline_.doubted = origins_.doubted();
  }

  SavedState state() && {
    const GuardedPlan guarded = guard_plan(plan_, outline_.doubted);
    const PlanKeys keys(guarded.plan);
    SavedState state{.grace = std::max(before_.grace, warmed_ != nullptr ? warmed_->grace : 0),
                     .symbols = symbols_,
                     .outline = outline_.encode()};
    for (FrameId id = 0; id < plan_.frames.size(); ++id)
      state.frames.push_back(carry_frame(id, guarded, keys));
    for (const ColumnLayout& layout : lay_out_columns(plan_, 0))
      state.frames.push_back(carry_columns(layout));
    const SavedFrame* recent = find_frame(before_, "", TradeEditor::state_key);
    if (recent == nullptr) recent = warmed_frame("", TradeEditor::state_key);
    for (const SavedFrame* frame : {recent, find_frame(before_, "", ExpiryGate::state_key)}) {
      if (frame == nullptr) continue;
      SavedFrame& kept = state.frames.emplace_back(*frame);
      // A symbol that is new since then has an empty record.
      kept.words.resize(kept.words.size() + (symbols_ - kept.symbols) * kept.fields.size());
      kept.symbols = symbols_;
    }
    state.clock = carry_clock();
    state.actions = before_.actions;
    state.bars = before_.bars;
    return state;
  }

 private:
  struct Field {
    std::uint64_t key;
    Role role;
    NodeId node = no_node;  // in the guarded plan
    Guard guard;            // says whose it is, also for a node of the formulas
  };

  using Words = std::vector<std::uint64_t>;
  using SlotOrders = std::map<NodeId, SlotOrder>;

  const SavedFrame* warmed_frame(std::string_view name, std::uint64_t key) const {
    return warmed_ != nullptr ? find_frame(*warmed_, name, key) : nullptr;
  }

  /// A count comes before the fields that depend on it.
  std::vector<Field> list_fields(FrameId id, const GuardedPlan& guarded, const PlanKeys& keys,
                                 const FrameRecords& warmed) const {
    std::vector<Field> fields{{rows_field(), Role::rows}};
    const auto add = [&](const Field& field) {
      const bool is_mark = field.guard.mark != Guard::Mark::none && field.role == Role::own;
      if (is_mark || origins_.records(id).has(field.key) || warmed.has(field.key)) fields.push_back(field);
    };
    for (const Role role :
         {Role::steps, Role::closed_bar, Role::open_bars, Role::brick, Role::first_signed, Role::last_price})
      add({role_key(keys.frame(id), role), role, no_node, {id}});
    const std::size_t own_nodes = plan_.frames[id].nodes.size();
    for (NodeId node = 0; node < guarded.plan.frames[id].nodes.size(); ++node) {
      const Guard guard = node < own_nodes ? Guard{id, node} : guarded.guards[id][node - own_nodes];
      for (const Role role : node_roles) add({role_key(keys.node(id, node), role), role, node, guard});
    }
    return fields;
  }

  SavedFrame carry_frame(FrameId id, const GuardedPlan& guarded, const PlanKeys& keys) {
    const Frame& frame = guarded.plan.frames[id];
    const FrameRecords& kept = origins_.records(id);
    const FrameRecords warmed(warmed_frame(frame.name, keys.frame(id)));
    const std::vector<Field> fields = list_fields(id, guarded, keys, warmed);

    SavedFrame saved{frame.name, keys.frame(id), 0, {}, symbols_};
    for (const Field& field : fields) saved.fields.push_back(field.key);
    for (SymbolId symbol = 0; symbol < symbols_; ++symbol) {
      SlotOrders orders;
      for (const Field& field : fields) {
        const Record own = kept.get(symbol, field.key);
        append_record(saved.words, field.role == Role::rows
                                       ? Words(own.begin(), own.end())
                                       : carry_record(id, frame, field, symbol, own,
                                                      warmed.get(symbol, field.key), orders));
      }
    }
    if (frame.covariance == no_node) return saved;
    const std::uint64_t matrix = keys.node(id, frame.covariance);
    for (const SavedFrame* source : {warmed.frame(), kept.frame()}) {
      if (source != nullptr && source->covariance && source->covariance->key == matrix)
        saved.covariance = source->covariance;
    }
    return saved;
  }

  Words carry_record(FrameId id, const Frame& frame, const Field& field, SymbolId symbol, Record kept,
                     Record warmed, SlotOrders& orders) {
    const Origin origin = origins_.of(id, symbol, field.guard.frame, field.guard.owner);
    const Node* node = field.node != no_node ? &frame.nodes[field.node] : nullptr;
    const bool is_shared = field.role == Role::history || field.role == Role::latest;
    if (node != nullptr && node->op == Op::slot && !is_shared)
      return carry_keys(frame, field.node, origin, kept, warmed, orders);

    switch (origin) {
      case Origin::kept:
        // A new reader may look further back than any did before.
        if (is_shared && field.node < plan_.frames[id].nodes.size() && warmed.size() > kept.size()) {
          Words words(warmed.begin(), warmed.end());
          if (!kept.empty()) std::ranges::copy_backward(kept.subspan(1), words.end());
          return words;
        }
        return {kept.begin(), kept.end()};
      case Origin::warmed:
        if (node == nullptr || node->slot == no_node || is_shared) return {warmed.begin(), warmed.end()};
        return orders.at(node->slot).reordered(warmed, field.role != Role::own);
      case Origin::lost:
        if (field.guard.mark == Guard::Mark::none || is_shared) break;
        return {1, std::bit_cast<std::uint64_t>(mark_of(field.guard, origins_.has_stepped_in(id, symbol))),
                1};
      case Origin::blank:
        break;
    }
    return {};
  }

  Words carry_keys(const Frame& frame, NodeId id, Origin origin, Record kept, Record warmed,
                   SlotOrders& orders) const {
    const Node& node = frame.nodes[id];
    Words own;
    if (origin == Origin::kept) own.assign(kept.begin(), kept.end());
    if (const Attributes::Column* column = texts_of(plan_, frame.nodes[node.a()])) {
      const auto& earlier = origins_.earlier().texts;
      if (const auto texts = earlier.find(column->name); texts != earlier.end())
        own = with_texts_renumbered(own, texts->second, column->texts);
    }
    const auto outer = orders.find(node.b());
    SlotOrder order(own, warmed, origin == Origin::warmed, outer != orders.end() ? &outer->second : nullptr);
    return orders.emplace(id, std::move(order)).first->second.record;
  }

  double mark_of(const Guard& guard, bool has_whole_bars) {
    if (latest_ >= max_time) return ops::largest;
    const Nanos latest = std::max(latest_, min_time);
    if (guard.mark == Guard::Mark::session) {
      if (!calendar_.session().is_set()) return static_cast<double>(floor_to(latest, day)) / day;
      const OpenSpan span = calendar_.span_at(latest);
      return span.opened <= latest || span.from <= latest ? span.date : span.date - 0.5;
    }
    if (guard.period == 0) return ops::to_stamp(latest);
    if (guard.mark == Guard::Mark::step && has_whole_bars) {
      const Nanos clock = std::max(clock_.time, min_time);
      return ops::to_stamp(
          std::max(std::min(clock, calendar_.period_at(clock, guard.period).start), min_time));
    }
    const Period period = calendar_.period_at(latest, guard.period);
    return ops::to_stamp(period.start <= latest ? period.end : latest);
  }

  SavedFrame carry_columns(const ColumnLayout& layout) const {
    const FrameRecords kept(find_frame(before_, "", layout.key));
    const FrameRecords warmed(warmed_frame("", layout.key));
    SavedFrame saved{.cadence_key = layout.key, .symbols = symbols_};
    for (const StateField& field : layout.fields) saved.fields.push_back(field.key);
    for (SymbolId symbol = 0; symbol < symbols_; ++symbol) {
      for (const std::uint64_t field : saved.fields)
        append_record(saved.words, (kept.has(field) ? kept : warmed).get(symbol, field));
    }
    return saved;
  }

  std::string carry_clock() {
    if (warmed_ == nullptr) return before_.clock;
    SavedClock warmed(warmed_->clock);
    for (FrameId id = 0; id < plan_.frames.size(); ++id) {
      const auto theirs = warmed.lists.find(origins_.keys().frame(id));
      if (theirs == warmed.lists.end() || !origins_.gains_symbols(id)) continue;
      std::vector<Nanos>& ends = clock_.lists[theirs->first];
      ends.insert(ends.end(), theirs->second.begin(), theirs->second.end());
      std::ranges::sort(ends);
      ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
    }
    clock_.lists.merge(warmed.lists);
    if (clock_.time == never) clock_.time = warmed.time;
    return clock_.encode();
  }

  const SavedState& before_;
  const SavedState* warmed_;
  const Plan& plan_;
  std::uint32_t symbols_;
  Origins origins_;
  Outline outline_;
  SavedClock clock_;
  Calendar calendar_;
  Nanos latest_;
};

}  // namespace

SavedState carry_over(const SavedState& before, const Plan& plan, const SymbolTable& symbols,
                      const Warmed* warmed, Nanos latest) {
  // Other bars may let a lagging feed hold the clock back for another time, and no bar may close twice or
  // never.
  if (warmed != nullptr && warmed->is_whole &&
      SavedClock(warmed->state.clock).time == SavedClock(before.clock).time)
    return with_row_counts(warmed->state, before);
  const std::optional<SavedState> raised = with_raised_caps(before, plan);
  return Carrier(raised ? *raised : before, plan, symbols, warmed != nullptr ? &warmed->state : nullptr,
                 latest)
      .state();
}

SavedState forgotten_state(const SavedState& state) {
  SavedState forgotten{.symbols = state.symbols};
  for (const SavedFrame& frame : state.frames) {
    if (!frame.name.empty()) forgotten.frames.push_back(with_fields(frame, {rows_field()}));
  }
  return forgotten;
}

SavedState kept_by_frame(SavedState state, const Plan& before, const Plan& after) {
  const std::vector<FrameKeys> earlier = make_keys(before, KeyScheme::by_frame);
  const std::vector<FrameKeys> later = make_keys(after, KeyScheme::by_frame);
  SavedClock clock(state.clock);
  for (FrameId id = 0; id < before.frames.size(); ++id) {
    if (std::ranges::count(later, earlier[id].formulas, &FrameKeys::formulas) > 0) continue;
    const std::uint64_t cadence = cadence_key(before, before.frames[id], KeyScheme::by_frame);
    const bool keeps_bars = std::ranges::any_of(after.frames, [&](const Frame& frame) {
      return cadence_key(after, frame, KeyScheme::by_frame) == cadence;
    });
    SavedFrame& frame = state.frames[id];
    const std::uint64_t key = frame.cadence_key;
    std::vector<std::uint64_t> fields{rows_field()};
    if (keeps_bars) {
      fields.insert(fields.end(), {role_key(key, Role::closed_bar), role_key(key, Role::open_bars),
                                   role_key(key, Role::last_price)});
    } else {
      frame.covariance = nullptr;
      for (const std::uint64_t list : {key, SavedClock::second_key(key)}) clock.lists.erase(list);
    }
    const std::shared_ptr<const SavedCovariance> matrix = frame.covariance;
    frame = with_fields(frame, fields);
    frame.covariance = matrix;
  }
  state.clock = clock.encode();
  return state;
}

}  // namespace tapewarp
