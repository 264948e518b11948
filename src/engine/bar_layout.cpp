#include "engine/bar_layout.hpp"

#include "core/calendar.hpp"
#include "ops/bar.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

template <class Bar>
void lay_out_open_bars(std::uint32_t capacity, StateLayout& layout) {
  using Bars = ops::OpenBars<Bar>;
  const std::size_t offset = layout.take_state(Bars::bytes(capacity));
  layout.add_bar_field(Role::closed_bar,
                       {.offset = offset + offsetof(Bars, has_closed), .words = 1 + words_of<Bar>});
  layout.add_bar_field(Role::open_bars, {.kind = StateField::Kind::queue,
                                         .offset = offset + sizeof(Bars),
                                         .words = words_of<typename Bars::Entry>,
                                         .capacity = capacity,
                                         .count_offset = offset});
}

}  // namespace

void lay_out_bars(const Plan& plan, const Frame& frame, Nanos grace, Schedule& schedule,
                  StateLayout& layout) {
  constexpr Nanos max_open_bars = 1'000'000;
  if (frame.threshold > 0) {
    layout.add_bar_field(Role::open_bars, {.offset = layout.take_state(sizeof(ops::TradeBar)),
                                           .words = words_of<ops::TradeBar>});
  }
  if (frame.cadence != Cadence::time) return;
  const Nanos open = most_open_periods(plan.session, grace, frame.period);
  if (open > max_open_bars) {
    throw UsageError("a grace of " + format_duration(grace) +
                     " keeps more than the limit of 1000000 bars of " + format_duration(frame.period) +
                     " open; shorten the grace or lengthen the bars");
  }
  schedule.open_bars = static_cast<std::uint32_t>(open);
  if (frame.events != Events::quotes) {
    lay_out_open_bars<ops::TradeBar>(schedule.open_bars, layout);
  } else {
    lay_out_open_bars<ops::QuoteBar>(schedule.open_bars, layout);
  }
}

}  // namespace tapewarp
