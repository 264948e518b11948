#pragma once

#include <map>

#include "feeds/tables/bars/bar_length.hpp"
#include "feeds/tables/bars/bar_placer.hpp"
#include "feeds/tables/bars/repeated_bars.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {

/// Gives the library's bars their periods, by the rules for the rows of a stream.
class UserBars {
 public:
  /// `symbols` outlives it.
  UserBars(std::shared_ptr<const Framing> framing, const SymbolTable& symbols)
      : framing_(std::move(framing)), symbols_(symbols) {}

  /// False if it equals its symbol's last bar. Throws Error for a length that no bar or frame can have.
  bool place(Event& bar, Nanos length) {
    auto placer = placers_.find(length);
    if (placer == placers_.end()) {
      const ReadOptions options{
          .bar_time = "start", .bar_length = format_duration(length), .framing = framing_};
      if (length < 0 || parse_bar_length(options.bar_length) != length)
        throw Error("a bar's length must be less than a day, or whole days");
      placer = placers_.try_emplace(length, options, tick_csv(), BarSetting{"push_bar"}, symbols_).first;
    }
    const EventSpan row = row_.span();
    row.set(0, bar);
    keep_stamp(row, 0, {bar.time});
    placer->second.learn_from_stream(row);
    placer->second.place(row);
    bar = row.get(0);
    return repeats_.sift(row, symbols_) == 1;
  }

  void forget(const IdleSymbols& idle) {
    for (auto& [length, placer] : placers_) placer.forget(idle);
    repeats_.forget(idle);
  }

 private:
  std::shared_ptr<const Framing> framing_;
  const SymbolTable& symbols_;
  std::map<Nanos, BarPlacer> placers_;
  RepeatedBars repeats_{RepeatedBars::Input::live};
  EventBuffer row_{1};
};

}  // namespace tapewarp
