#pragma once

#include <atomic>

#include "engine/frame_view.hpp"
#include "engine/operand_row.hpp"
#include "engine/pool/key_table.hpp"
#include "engine/pool/state_pool.hpp"
#include "engine/pool/window_state.hpp"
#include "ops/look_back.hpp"
#include "ops/map.hpp"
#include "ops/recurrence.hpp"

// Runs the nodes that go row by row: loops, duration windows, and all that is kept for each key.
namespace tapewarp {

/// Reads the window for each row. A back end may have a quicker way, which tells windows apart by their
/// symbol, step and slot.
struct PlainLookBack {
  template <Op op>
  TAPEWARP_SHARED double of(SymbolId /*symbol*/, const SerialStep& /*step*/, std::size_t /*slot*/,
                            WindowState& /*state*/, const ops::Series& a, double b,
                            ops::Parameters parameters) const {
    return ops::look_back<op>(a, b, 0, parameters);
  }
};

/// Notes in one of the members of `Capped` that a symbol has passed that cap.
TAPEWARP_SHARED void report_cap(std::uint32_t& flag, SymbolId symbol) {
#ifdef __CUDA_ARCH__
  flag = symbol + 1;
#else
  std::atomic_ref(flag).store(symbol + 1, std::memory_order_relaxed);
#endif
}

/// One step of a window or look-back whose rings have room for it. `c` is the stamp of a duration.
template <class LookBack = PlainLookBack>
TAPEWARP_SHARED double slide(const SerialStep& step, WindowState& state, double a, double b, double c,
                             SymbolId symbol, Capped* capped, std::size_t slot = 0,
                             const LookBack& look_back = {}) {
  ops::Span& span = state.span;
  const std::uint64_t mask = state.mask();
  double* ring_a = state.ring(0);
  double* ring_b = state.ring(ops::remembers_b(step.op) ? 1 : 0);
  const bool whole = step.duration == 0
                         ? span.cover_steps(step.parameters.length)
                         : span.cover_time(ops::stamp_nanos(c), step.duration, step.parameters.length,
                                           state.ring<Nanos>(step.shape.rings - 1), mask);
  const ops::Series series_a{&a, ring_a, mask, span.steps};
  double result = ops::undefined;
  if (ops::is_in<OpClass::window>(step.op)) {
    ops::visit<OpClass::window>(step.op, [&](auto tag) {
      using W = ops::Window<decltype(tag)::value>;
      using Sum = typename W::Sum;
      result = ops::SpanSums<W>{state.derived, state.prefix<Sum>(), state.ring<Sum>(step.shape.rings)}.step(
          span, series_a, {&b, ring_b, mask, span.steps});
    });
  } else {
    const ops::Parameters parameters{step.duration == 0 ? step.parameters.length : span.count(),
                                     step.parameters.value};
    ops::visit<OpClass::look_back>(step.op, [&](auto tag) {
      result =
          look_back.template of<decltype(tag)::value>(symbol, step, slot, state, series_a, b, parameters);
    });
  }
  ring_b[span.steps & mask] = b;
  ring_a[span.steps++ & mask] = a;
  if (whole) return result;
  if (step.duration != 0) report_cap(capped->steps, symbol);
  // A look-back by count knows for itself when it is ready.
  return step.duration == 0 && ops::is_in<OpClass::look_back>(step.op) ? result : ops::undefined;
}

/// Where a serial program goes on.
struct SerialPlace {
  std::uint32_t row;
  std::uint32_t step;
};

/// One serial program over one symbol's rows. Its registers lie `stride` apart.
class SerialRun {
 public:
  TAPEWARP_SHARED SerialRun(const Segment& segment, double* registers, std::uint32_t stride,
                            const std::uint32_t* operand_lists, Capped* capped, const Resizer& resize)
      : segment_(segment),
        registers_(registers),
        stride_(stride),
        operand_lists_(operand_lists),
        capped_(capped),
        resize_(resize) {}

  TAPEWARP_SHARED SerialPlace start(const Serial& serial, const SerialStep* steps) const {
    for (std::uint32_t i = serial.first; i < serial.first_of_row; ++i) {
      at(steps[i].out) = steps[i].parameters.value;
    }
    return {segment_.first, serial.first_of_row};
  }

  /// Returns the end of the segment, or the place of a step that waits for a `Resize`.
  template <class Columns, class LookBack = PlainLookBack>
  TAPEWARP_SHARED SerialPlace run(const Serial& serial, const SerialStep* steps, SerialPlace from,
                                  const Columns& columns, LookBack look_back = {}) const {
    auto [row, i] = from;
    for (; row < segment_.first + segment_.count; ++row, i = serial.first_of_row) {
      for (; i < serial.end; ++i) {
        const SerialStep& step = steps[i];
        if (step.op == Op::input) {
          at(step.out) = columns.column(step.column)[row];
          continue;
        }
        double result = ops::undefined;
        if (ops::is_in<OpClass::map>(step.op)) {
          result = ops::evaluate(step.op, at(step.a), at(step.b), at(step.c));
        } else if (!take_step(step, look_back, result)) {
          return {row, i};
        }
        at(step.out) = result;
        if (step.column != no_column) columns.column(step.column)[row] = result;
      }
    }
    return {row, i};
  }

 private:
  TAPEWARP_SHARED double& at(std::uint16_t index) const { return registers_[index * stride_]; }

  /// Of any node but a map, unless it has to wait. The commonest in a loop come first.
  template <class LookBack>
  TAPEWARP_SHARED bool take_step(const SerialStep& step, const LookBack& look_back, double& result) const {
    if (!ops::is_defined(at(step.slot))) return true;
    const auto slot = static_cast<std::size_t>(at(step.slot));
    std::byte* state =
        step.offset + (step.slot == 0
                           ? segment_.state
                           : segment_.state_at<KeyTable>(step.table)->record(slot, step.record_words));
    const double a = at(step.a);
    const double b = at(step.b);
    if (ops::is_in<OpClass::recurrence>(step.op)) {
      result = step.only_looks ? reinterpret_cast<ops::Memo*>(state)->get()
                               : ops::visit<OpClass::recurrence>(step.op, [&](auto tag) {
                                   return reinterpret_cast<ops::Recurrence<decltype(tag)::value>*>(state)
                                       ->template step<false>(a, b, step.parameters);
                                 });
      return true;
    }
    if (step.has_rings()) {
      auto& window = *reinterpret_cast<WindowState*>(state);
      // The step that a full window drops is read before its place is taken.
      const std::uint64_t steps = window.kept(step.most_kept - 1) + 1;
      if (!window.suits(steps) && !resize_(window.resized(step.shape, steps, step.most_kept))) return false;
      result = slide(step, window, a, b, at(step.c), segment_.symbol, capped_, slot, look_back);
      return true;
    }
    static_assert(are_all_of(OpClass::key, {Op::slot}) && are_all_of(OpClass::result, {Op::result}));
    if (step.op == Op::slot) return find_slot(step, *reinterpret_cast<KeyTable*>(state), a, b, result);
    if (step.op != Op::result) set_results(step);
    result = at(step.out);
    return true;
  }

  TAPEWARP_SHARED void set_results(const SerialStep& step) const {
    const auto in_register = [this](std::uint32_t index) -> double& { return at(index); };
    const OperandRow<decltype(in_register)> row{operand_lists_ + step.operands, in_register};
    ops::visit<OpClass::horizontal>(
        step.op, [&](auto tag) { ops::horizontal<decltype(tag)::value>(row, step.parameters); });
  }

  TAPEWARP_SHARED bool find_slot(const SerialStep& step, KeyTable& table, double value, double outer,
                                 double& result) const {
    if (!ops::is_defined(value) || !ops::is_defined(outer)) return true;
    const KeyTable::Key key{value + 0.0, outer};
    table.index_all(step.record_words);
    std::uint32_t slot = table.find(key, step.record_words);
    if (slot == KeyTable::no_slot) {
      if (table.count >= static_cast<std::uint64_t>(step.parameters.length)) {
        report_cap(capped_->keys, segment_.symbol);
        return true;
      }
      if (table.count == table.block.capacity && !resize_(table.doubled(step.record_words))) return false;
      slot = table.add(key, step.record_words);
    }
    result = slot;
    return true;
  }

  const Segment& segment_;
  double* registers_;
  std::uint32_t stride_;
  const std::uint32_t* operand_lists_;
  Capped* capped_;
  const Resizer& resize_;
};

}  // namespace tapewarp
