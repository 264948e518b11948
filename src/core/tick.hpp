#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include "core/symbol_table.hpp"
#include "core/time.hpp"

namespace tapewarp {

/// Tapes store these numbers.
enum class TickKind : std::uint8_t {
  trade = 0,  ///< a trade whose aggressor is unknown
  buy = 1,
  sell = 2,
  quote = 3,
  clock = 4,  ///< no event: the clock moved on to `time` while the feeds were quiet

  bar = 7,  ///< a ready-made bar's close and volume, after its parts

  // Trades with a `Condition`: its number, plus that of `trade`, `buy` or `sell`.
  special_trade = 8,
  special_buy,
  special_sell,
  restated_trade = 12,
  restated_buy,
  restated_sell,

  // Parts, as in tick_parts.hpp. Each has its number in `price`.
  bar_open = 16,
  bar_high,
  bar_low,
  bar_notional,  ///< `size` is 1 if the source states it, and 0 if it is an estimate
  column,        ///< `size` is the `column_key`
};

enum class Condition : std::uint8_t {
  regular = 0,
  special = 8,    ///< its market counts its volume but not its price: an odd lot, an off-book print
  restated = 12,  ///< an official price, whose volume other trades have reported
};

/// `kind` is a regular trade's.
constexpr TickKind with_condition(TickKind kind, Condition condition) {
  return static_cast<TickKind>(static_cast<unsigned>(kind) | static_cast<unsigned>(condition));
}

constexpr Condition condition_of(TickKind kind) {
  if (kind >= TickKind::special_trade && kind <= TickKind::special_sell) return Condition::special;
  const bool is_restated = kind >= TickKind::restated_trade && kind <= TickKind::restated_sell;
  return is_restated ? Condition::restated : Condition::regular;
}

/// Without its condition, if it has one.
constexpr TickKind as_regular(TickKind kind) {
  return static_cast<TickKind>(static_cast<unsigned>(kind) ^ static_cast<unsigned>(condition_of(kind)));
}

constexpr bool is_regular_trade(TickKind kind) {
  return kind <= TickKind::sell;
}

constexpr bool is_trade(TickKind kind) {
  return is_regular_trade(kind) || condition_of(kind) != Condition::regular;
}

constexpr bool is_part(TickKind kind) {
  return kind >= TickKind::bar_open && kind <= TickKind::column;
}

/// A trade, a quote or a bar: what users count as a tick.
constexpr bool is_event(TickKind kind) {
  return is_trade(kind) || kind == TickKind::quote || kind == TickKind::bar;
}

/// A trade has a finite price, and a positive size or NaN where its source states none.
/// A quote has its bid in `price` and `size`; what it does not state, such as an empty side, is NaN.
struct Tick {
  Nanos time = 0;
  SymbolId symbol = 0;
  TickKind kind = TickKind::trade;
  double price = 0;
  double size = 0;
  double ask = 0;
  double ask_size = 0;
};

/// Borrowed columns of `count` ticks. `ask` and `ask_size` hold nothing in rows that are not quotes, so that
/// a market of trades never touches their pages.
struct TickSpan {
  Nanos* time = nullptr;
  SymbolId* symbol = nullptr;
  TickKind* kind = nullptr;
  double* price = nullptr;
  double* size = nullptr;
  double* ask = nullptr;
  double* ask_size = nullptr;
  std::size_t count = 0;

  static constexpr std::size_t bytes_per_tick = 5 * sizeof(double) + sizeof(SymbolId) + sizeof(TickKind);

  /// Lays the columns out in `count * bytes_per_tick` bytes, aligned for a double.
  static TickSpan over(void* memory, std::size_t count) {
    auto* time = static_cast<Nanos*>(memory);
    auto* price = reinterpret_cast<double*>(time + count);
    auto* symbol = reinterpret_cast<SymbolId*>(price + 4 * count);
    auto* kind = reinterpret_cast<TickKind*>(symbol + count);
    return {time, symbol, kind, price, price + count, price + 2 * count, price + 3 * count, count};
  }

  TickSpan subspan(std::size_t at, std::size_t length) const {
    return {time + at, symbol + at, kind + at, price + at, size + at, ask + at, ask_size + at, length};
  }
  TickSpan first(std::size_t length) const { return subspan(0, length); }
  TickSpan from(std::size_t at) const { return subspan(at, count - at); }

  Tick get(std::size_t i) const {
    const bool quote = kind[i] == TickKind::quote;
    return {time[i], symbol[i], kind[i], price[i], size[i], quote ? ask[i] : 0, quote ? ask_size[i] : 0};
  }

  void set(std::size_t i, const Tick& tick) const {
    time[i] = tick.time;
    symbol[i] = tick.symbol;
    kind[i] = tick.kind;
    price[i] = tick.price;
    size[i] = tick.size;
    if (tick.kind == TickKind::quote) {
      ask[i] = tick.ask;
      ask_size[i] = tick.ask_size;
    }
  }

  bool has_quotes() const { return std::memchr(kind, static_cast<int>(TickKind::quote), count) != nullptr; }

  /// Copies all of `source`, which may overlap, to the front.
  void copy(const TickSpan& source) const {
    const auto move = [&](auto* to, const auto* from) { std::memmove(to, from, source.count * sizeof(*to)); };
    if (source.has_quotes()) {
      move(ask, source.ask);
      move(ask_size, source.ask_size);
    }
    move(time, source.time);
    move(symbol, source.symbol);
    move(kind, source.kind);
    move(price, source.price);
    move(size, source.size);
  }
};

/// Owns uninitialised columns for `capacity` ticks.
class TickBuffer {
 public:
  explicit TickBuffer(std::size_t capacity)
      : memory_(std::make_unique_for_overwrite<std::byte[]>(capacity * TickSpan::bytes_per_tick)),
        span_(TickSpan::over(memory_.get(), capacity)) {}

  const TickSpan& span() const { return span_; }

 private:
  std::unique_ptr<std::byte[]> memory_;
  TickSpan span_;
};

}  // namespace tapewarp
