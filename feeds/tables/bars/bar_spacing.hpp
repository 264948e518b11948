#pragma once

#include <array>
#include <map>
#include <vector>

#include "events/event.hpp"
#include "events/idle_symbols.hpp"
#include "feeds/tables/bars/bar_stamp.hpp"

namespace tapewarp {

/// Tells how long bars are from the gaps between those of each symbol.
class BarSpacing {
 public:
  struct Guess {
    Nanos length = 0;  ///< 0 if they do not tell
    bool is_sure = false;
    /// Whether they begin at multiples of their length, so that one that does not is cut short.
    bool is_on_grid = false;
  };

  /// A stamp that is not after the symbol's latest is passed over.
  void see(SymbolId symbol, const BarStamp& stamp);
  void forget(const IdleSymbols& idle) { idle.reset(latest_, -never); }
  Guess guess() const;

  std::size_t stamps() const { return stamps_; }
  std::size_t gaps() const { return all_.count; }
  /// Whether the gaps end at enough different times that a weekend or a break is not all of them.
  bool has_several_steps() const { return all_.steps >= 8; }
  bool has_only_midnights() const { return has_only_midnights_; }
  bool has_only_dates() const { return has_only_dates_; }
  /// From 0 for Monday.
  int commonest_weekday() const;

 private:
  struct Gaps {
    std::size_t count = 0;
    std::size_t steps = 0;  ///< where many symbols share a gap, it is one of these
    Nanos latest_end = -never;

    void add(Nanos end);
  };

  Gaps gaps_within(Nanos least, Nanos most) const;
  Nanos length_in_days() const;
  Guess guess_within_day() const;

  std::vector<Nanos> latest_;   ///< by symbol
  std::map<Nanos, Gaps> gaps_;  ///< by length
  Gaps all_;
  std::map<Nanos, std::size_t> times_in_hour_;
  std::array<std::size_t, 7> weekdays_{};
  Nanos divisor_ = day;  ///< of all stamps
  std::size_t stamps_ = 0;
  bool has_only_midnights_ = true;
  bool has_only_dates_ = true;
};

/// From 0 for Monday.
constexpr int weekday_at(Nanos time) {
  return static_cast<int>((time + 3 * day - floor_to(time + 3 * day, 7 * day)) / day);
}

}  // namespace tapewarp
