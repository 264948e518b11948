#include "runtime/pipeline/expiry_gate.hpp"

#include <algorithm>
#include <utility>

#include "core/limits.hpp"
#include "replay/read_buffer.hpp"
#include "runtime/pipeline/saved_clock.hpp"

namespace tapewarp {
namespace {

/// A release costs a pass over all symbols, and the daemon a new tape.
constexpr std::size_t least_released = 1024;
constexpr std::size_t symbols_for_each_released = 8;

}  // namespace

ExpiryGate::ExpiryGate(const Plan& plan, SymbolTable& symbols, BarClock& clock)
    : symbols_(symbols),
      bars_(clock),
      after_(plan.expire_after),
      interval_(after_ >= day    ? hour
                : after_ >= hour ? minute
                                 : second),
      exempt_{market_symbol} {
  exempt_.insert(plan.lasting_symbols.begin(), plan.lasting_symbols.end());
}

std::size_t ExpiryGate::read(EventSpan out) {
  if (!is_on()) return source_->read(out);
  const bool reads_anew = is_drained();
  const EventSpan events =
      reads_anew ? out.first(source_->read(out)) : waiting_.first(std::min(waiting_.count, out.count));
  const std::size_t count = pass(events);
  if (!reads_anew) move_rows(waiting_, out.first(count));
  if (count == events.count) return count;

  if (reads_anew) {
    if (held_.span().count < events.count - count) held_ = EventBuffer(events.count - count);
    waiting_ = held_.span().first(events.count - count);
    waiting_.copy(events.from(count));
  }
  // Unlike a mark of the clock, this ends no wait for a closing auction.
  out.set(count, skipped_event(next_check_ + bars_.grace(), no_symbol));
  is_check_due_ = true;
  return count + 1;
}

std::size_t ExpiryGate::pass(const EventSpan& events) {
  if (events.count == 0) return 0;
  if (has_undated_) date_symbols(events.time()[0]);
  latest_.resize(symbols_.size(), no_state);
  const Nanos* const times = events.time();
  const SymbolId* const symbols = events.symbol();
  for (std::size_t i = 0; i < events.count; ++i) {
    const EventKind kind = events.kind(i);
    const bool is_mark = is_about_coverage(kind);
    if (!is_mark) {
      const Nanos reach = bars_.clock_at(events, i);
      if (reach >= next_check_) return i;
      clock_ = std::max(clock_, reach);
    }
    // A bare skipped event may have any symbol.
    if (kind == EventKind::clock || (kind == EventKind::skipped && !events.has_further(i))) continue;
    Nanos& latest = latest_[symbols[i]];
    const Nanos time = is_mark ? only_marked : std::max(times[i], clock_);
    if (latest == no_state) expect(time);
    latest = std::max(latest, time);
  }
  return events.count;
}

void ExpiryGate::date_symbols(Nanos time) {
  std::ranges::replace(latest_, undated, time);
  has_undated_ = false;
  expect(time);
}

void ExpiryGate::expect(Nanos latest) {
  next_check_ = std::min(next_check_, floor_to(std::max(latest + after_, clock_), interval_) + interval_);
}

std::vector<SymbolId> ExpiryGate::take_expired() {
  if (std::exchange(is_check_due_, false)) check();
  if (is_on() && !expired_.empty()) {
    const std::size_t named = symbols_.count();
    const std::size_t idle = named - (latest_.size() - std::ranges::count(latest_, no_state));
    wants_release_ =
        idle >= std::max(std::min(named / symbols_for_each_released, max_symbols - named), least_released);
  }
  return std::exchange(expired_, {});
}

void ExpiryGate::check() {
  clock_ = std::exchange(next_check_, never);
  const Nanos open_since = bars_.open_since();
  Nanos oldest = never;
  for (SymbolId symbol = 0; symbol < latest_.size(); ++symbol) {
    Nanos& latest = latest_[symbol];
    if (latest == no_state) continue;
    if (latest + after_ < clock_ && latest < open_since) {
      // While its feed is down, nobody knows that a symbol is idle.
      const Nanos missing_until = bars_.missing_until(symbol);
      if (missing_until == never || is_exempt(symbol)) {
        latest = clock_;
      } else if (missing_until <= open_since) {
        latest = no_state;
        expired_.push_back(symbol);
        continue;
      }
    }
    oldest = std::min(oldest, latest);
  }
  if (oldest != never) expect(oldest);
}

void ExpiryGate::release() {
  wants_release_ = false;
  IdleSymbols idle(symbols_);
  for (SymbolId symbol = 0; symbol < latest_.size(); ++symbol) {
    if (latest_[symbol] != no_state) idle.keep(symbol);
  }
  for (const std::string_view name : exempt_) {
    if (const std::optional<SymbolId> symbol = symbols_.find(name)) idle.keep(*symbol);
  }
  idle.keep(waiting_);
  source_->let_go(idle);
  idle.release();
}

std::optional<SavedFrame> ExpiryGate::save(std::uint32_t symbols) const {
  if (!is_on()) return {};
  SavedFrame saved{.cadence_key = state_key, .fields = {state_key}, .symbols = symbols};
  for (SymbolId symbol = 0; symbol < symbols; ++symbol) {
    if (symbol < latest_.size() && latest_[symbol] != no_state) {
      saved.words.insert(saved.words.end(), {2, 1, static_cast<std::uint64_t>(latest_[symbol])});
    } else {
      saved.words.push_back(0);
    }
  }
  return saved;
}

std::string ExpiryGate::save_clock() const {
  std::string out;
  if (!is_on()) return out;
  put_number(out, SavedClock::expiry_key);
  put_number(out, 1);
  put_number(out, clock_);
  return out;
}

std::vector<SymbolId> ExpiryGate::restore(const SavedState& state, const std::vector<SymbolId>& ids) {
  const auto checked = [](Nanos time) {
    if (time < min_time - 2 * max_duration || time > max_time + 2 * max_duration)
      throw Error("the saved state of idle symbols is damaged");
    return time;
  };
  SavedClock clock(state.clock);
  const std::vector<Nanos>& own = clock.lists[SavedClock::expiry_key];
  if (clock.time != never) clock_ = std::max(checked(own.empty() ? clock.time : own[0]), min_time);

  latest_.assign(symbols_.size(), no_state);
  const SavedFrame* saved = find_frame(state, "", state_key);
  if (saved == nullptr) {
    // Nobody has noted their times, so they count from now.
    for (const SymbolId symbol : ids) {
      if (!symbols_.name(symbol).empty()) latest_[symbol] = clock_ > min_time ? clock_ : undated;
    }
  } else if (saved->fields.size() == 1) {
    const std::vector<std::uint64_t> starts = record_starts(*saved);
    for (std::size_t i = 0; i < starts.size(); ++i) {
      const std::uint64_t* record = &saved->words[starts[i]];
      if (record[0] != 2) continue;
      const auto time = static_cast<Nanos>(record[2]);
      latest_[ids[i]] = time == undated ? time : checked(time);
    }
  }

  // A change of formulas notes a missing past for any number, but these have none to miss.
  for (SymbolId symbol = 0; symbol < latest_.size(); ++symbol) {
    const Nanos latest = latest_[symbol];
    has_undated_ |= latest == undated;
    if (latest != no_state) {
      if (is_on() && latest != undated) expect(latest);
    } else if (symbols_.name(symbol).empty() || ((saved != nullptr || is_on()) && !is_exempt(symbol))) {
      expired_.push_back(symbol);
    }
  }
  if (!is_on()) latest_ = {};
  return expired_;
}

}  // namespace tapewarp
