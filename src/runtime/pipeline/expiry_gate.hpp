#pragma once

#include <optional>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "engine/frame_view.hpp"
#include "runtime/pipeline/bar_clock.hpp"
#include "runtime/pipeline/snapshot.hpp"

namespace tapewarp {

/// Decides where idle symbols expire. It goes by nothing but the events, so a replay finds the same places.
/// It checks at whole hours, minutes or seconds of the clock, and no read goes past a check that is due.
class ExpiryGate final : public EventSource {
 public:
  /// A snapshot holds its symbols like a frame without a name, which has this cadence key.
  static constexpr std::uint64_t state_key = 0x3e8a'17c4'd95b'026f;

  /// All outlive this. Unless the plan's symbols expire, it looks at no event.
  ExpiryGate(const Plan& plan, SymbolTable& symbols, BarClock& clock);

  /// `source` outlives the reads.
  void follow(EventSource& source) { source_ = &source; }
  /// Where a check is due, the last event is one of `no_symbol` that brings the clock there.
  std::size_t read(EventSpan out) override;
  ClockRules clock_rules() const override { return source_->clock_rules(); }
  /// Whether all that was read has been given. Only then may it be saved.
  bool is_drained() const { return waiting_.count == 0; }

  /// Before each read, once all that it gave has passed the clock: the symbols that expire now.
  std::vector<SymbolId> take_expired();

  /// Whether so many have expired that it pays to release their numbers.
  bool wants_release() const { return wants_release_; }
  /// While nothing runs, and after the sinks have heard of all that expired.
  void release();

  /// Both are empty unless the plan's symbols expire. The second goes after the `BarClock`'s text.
  std::optional<SavedFrame> save(std::uint32_t symbols) const;
  std::string save_clock() const;
  /// `ids` are the saved symbols, as they are numbered now. Returns those that are to have no state, which
  /// the next `take_expired` gives as well. Throws Error for damage.
  std::vector<SymbolId> restore(const SavedState& state, const std::vector<SymbolId>& ids);

 private:
  // In place of a symbol's latest time.
  static constexpr Nanos no_state = -never;
  static constexpr Nanos only_marked = min_time;  // so it expires at the next check
  static constexpr Nanos undated = never;         // until the first event gives a time

  bool is_on() const { return after_ != never; }
  /// Returns how many come before a check.
  std::size_t pass(const EventSpan& events);
  void date_symbols(Nanos time);
  /// Sees to it that a check comes once a symbol of that latest time has been idle for too long.
  void expect(Nanos latest);
  void check();
  bool is_exempt(SymbolId symbol) const { return exempt_.contains(symbols_.name(symbol)); }

  SymbolTable& symbols_;
  BarClock& bars_;
  Nanos after_;
  Nanos interval_;
  std::unordered_set<std::string_view> exempt_;
  EventSource* source_ = nullptr;

  Nanos clock_ = min_time;  // as the BarClock's, but it waits for no closing auction
  Nanos next_check_ = never;
  std::vector<Nanos> latest_;  // by symbol
  bool has_undated_ = false;

  EventBuffer held_{0};
  EventSpan waiting_;  // in that, from the event that made a check due
  bool is_check_due_ = false;
  std::vector<SymbolId> expired_;
  bool wants_release_ = false;
};

}  // namespace tapewarp
