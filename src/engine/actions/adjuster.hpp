#pragma once

#include <algorithm>
#include <map>
#include <tuple>

#include "engine/actions/refusal.hpp"
#include "engine/actions/rescaling.hpp"
#include "engine/batch.hpp"
#include "engine/clearing.hpp"
#include "engine/device.hpp"
#include "engine/frame_view.hpp"

namespace tapewarp {

/// Converts one frame's state of `count` symbols, whose conversions lie `stride` apart.
template <class Device>
void rescale_state(Device& device, const FrameView& view, const SymbolId* symbols, std::uint32_t count,
                   const Rescaling::Cells* cells, std::uint32_t cell_count, const Conversion* conversions,
                   std::uint32_t stride) {
  std::byte* const states = view.state;
  const std::size_t state_bytes = view.state_bytes;
  device.for_each_cell(
      count, cell_count, TAPEWARP_BODY(std::uint32_t i, std::uint32_t j) {
        std::byte* state = states + symbols[i] * state_bytes;
        const ScaledCells where = cells[j].where;
        const Conversion by = conversions[i * stride + cells[j].law];
        const auto convert = [&](double& x) {
          const double origin = where.scaling.offset;
          const double converted = (x - origin) * by.multiplier / by.divisor + (origin + by.addend);
          // Room that is not in use stays untouched.
          if (converted != x && ops::is_defined(x)) x = converted;
        };
        for (std::uint64_t slot = 0; slot < where.keyed.slots(state); ++slot) {
          std::byte* first = where.keyed.base(state, slot) + where.offset;
          if (where.ring == ScaledCells::no_ring) {
            for (std::size_t k = 0; k < where.count; ++k)
              convert(*reinterpret_cast<double*>(first + k * where.stride));
            continue;
          }
          auto& window = *reinterpret_cast<WindowState*>(first);
          for (std::uint64_t back = window.kept(where.count); back > 0; --back)
            convert(window.ring(where.ring)[(window.span.steps - back) & window.mask()]);
          window.derived = 0;
        }
      });
  // The sums of windows are then made again from their history, as after a restart.
  clear_records(device, view.cache, view.cache_bytes, symbols, count);
}

/// Puts all that the frames remember of a symbol into its new units, between two batches. It analyses the
/// plan only when the first action comes.
class Adjuster {
 public:
  /// Both outlive this.
  Adjuster(const Plan& plan, const SymbolTable& symbols) : plan_(plan), symbols_(symbols) {}

  /// `frames` are the `FrameEngine`s. Throws UsageError for a formula that cannot follow.
  template <class Device, class Frames>
  void apply(Device& device, const Frames& frames, const Batch& batch) {
    std::span<const Adjustment> rest = batch.adjustments;
    if (rest.empty()) return;
    // Only the first can be of a named symbol. It goes alone, so that factors round in the order of events.
    const std::vector<std::string>& names = plan_.named_symbols;
    const std::size_t named = std::ranges::find(names, symbols_.name(rest[0].symbol)) - names.begin();
    if (named < names.size()) {
      rescale(device, frames, rest.first(1), {Whose::named, named}, batch.symbols);
      rescale(device, frames, rest.first(1), {Whose::readers, named}, batch.symbols);
      rest = rest.subspan(1);
    }
    rescale(device, frames, rest, {Whose::own}, batch.symbols);
  }

 private:
  /// The state of a symbol that no formula names, that of a named one, or that of all who read the latter.
  enum class Whose : std::uint8_t { own, named, readers };
  struct Target {
    Whose whose;
    std::size_t named = 0;
  };

  template <class Device, class Frames>
  void rescale(Device& device, const Frames& frames, std::span<const Adjustment> adjustments, Target target,
               std::uint32_t all_symbols) {
    const bool is_own = target.whose != Whose::readers;
    for (const UnitChange change : {UnitChange::split, UnitChange::ratio}) {
      std::vector<SymbolId> symbols;
      std::vector<double> factors;
      for (const Adjustment& adjustment : adjustments) {
        const double factor = change == UnitChange::split ? adjustment.split : adjustment.ratio;
        if (factor == 1) continue;
        check(rescaling_of(device, frames, target, change), adjustment, change, is_own);
        symbols.push_back(adjustment.symbol);
        factors.push_back(factor);
      }
      if (symbols.empty()) continue;
      for (SymbolId reader = 0; !is_own && reader < all_symbols; ++reader) {
        if (reader != symbols[0]) symbols.push_back(reader);
      }
      const std::span<const SymbolId> changed = std::span(symbols).subspan(is_own ? 0 : 1);
      const Rescaling& rescaling = rescaling_of(device, frames, target, change);
      const SymbolId* ids = ids_.assign(device, changed);
      const Conversion* conversions = conversions_.assign(device, rescaling.conversions(factors));
      for (FrameId id = 0; id < frames.size(); ++id) {
        if (rescaling.cell_count(id) == 0) continue;
        rescale_state(device, frames[id].view(), ids, static_cast<std::uint32_t>(changed.size()),
                      rescaling.cells(id), rescaling.cell_count(id), conversions,
                      is_own ? rescaling.law_count() : 0);
      }
      // The next round uploads to the same arrays.
      device.wait();
    }
  }

  template <class Frames>
  const Rescaling& rescaling_of(Memory& memory, const Frames& frames, Target target, UnitChange change) {
    const std::tuple key(target.whose, target.named, change);
    if (const auto found = rescalings_.find(key); found != rescalings_.end()) return found->second;
    Scalings scalings = own_scalings(plan_, change);
    if (target.whose != Whose::own) {
      Scalings through = scalings_through(plan_, target.named, scalings);
      // In one step, so that a symbol's ratio to itself stays just 1.
      scalings =
          target.whose == Whose::named ? both_scalings(std::move(scalings), through) : std::move(through);
    }
    std::vector<std::vector<ScaledCells>> cells;
    for (FrameId id = 0; id < frames.size(); ++id) {
      cells.push_back(cells_of_nodes(plan_.frames[id], frames[id].schedule(), scalings[id]));
      if (target.whose == Whose::readers) continue;
      const std::vector<ScaledCells> bars = cells_of_bars(plan_.frames[id], frames[id].schedule(), change);
      cells.back().insert(cells.back().end(), bars.begin(), bars.end());
    }
    return rescalings_.try_emplace(key, memory, cells, find_unadjustable(plan_, scalings)).first->second;
  }

  void check(const Rescaling& rescaling, const Adjustment& adjustment, UnitChange change, bool is_own) const {
    const std::string symbol(symbols_.name(adjustment.symbol));
    for (const FrameId id : plan_.order) {
      const std::vector<std::string>& listed = plan_.frames[id].symbols;
      if (rescaling.refusal(id).empty()) continue;
      if (is_own && !listed.empty() && !std::ranges::binary_search(listed, symbol)) continue;
      refuse_to_adjust(rescaling.refusal(id),
                       (change == UnitChange::split ? "the split of " : "the dividend or roll of ") + symbol +
                           " on " + format_time(adjustment.time).substr(0, 10));
    }
  }

  const Plan& plan_;
  const SymbolTable& symbols_;
  std::map<std::tuple<Whose, std::size_t, UnitChange>, Rescaling> rescalings_;
  Array<SymbolId> ids_;
  Array<Conversion> conversions_;
};

}  // namespace tapewarp
