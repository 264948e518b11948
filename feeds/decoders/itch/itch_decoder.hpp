#pragma once

#include <array>
#include <boost/endian/conversion.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "events/event_source.hpp"
#include "feeds/decoders/incidents.hpp"
#include "feeds/decoders/itch/itch_day.hpp"
#include "feeds/decoders/itch/order_table.hpp"

namespace tapewarp {

class PackedReader;

/// The length of ITCH 5.0 messages of a type, or 0 if it is unknown.
inline std::size_t itch_length(char type) {
  static constexpr auto lengths = [] {
    std::array<std::uint8_t, 256> all{};
    constexpr std::pair<unsigned char, std::uint8_t> known[]{
        {'S', 12}, {'R', 39}, {'H', 25}, {'Y', 20}, {'L', 26}, {'V', 35}, {'W', 12}, {'K', 28},
        {'J', 35}, {'h', 21}, {'A', 36}, {'F', 40}, {'E', 31}, {'C', 36}, {'X', 23}, {'D', 19},
        {'U', 35}, {'P', 44}, {'Q', 40}, {'B', 19}, {'I', 50}, {'N', 20}, {'O', 48}};
    for (const auto& [letter, length] : known) all[letter] = length;
    return all;
  }();
  return lengths[static_cast<unsigned char>(type)];
}

/// A big-endian field of `Bytes` bytes.
template <std::size_t Bytes>
std::uint64_t itch_field(const char* at) {
  return boost::endian::endian_load<std::uint64_t, Bytes, boost::endian::order::big>(
      reinterpret_cast<const unsigned char*>(at));
}

/// The bytes of the record that `bytes` begins with in an ITCH file, its two-byte length included, or as many
/// as are needed to tell.
inline std::size_t itch_record_bytes(std::string_view bytes) {
  if (bytes.size() <= 2) return 3;
  const std::size_t length = itch_field<2>(bytes.data());
  // Some writers leave every length 0.
  return 2 + (length != 0 ? length : itch_length(bytes[2]));
}

struct ItchSelection {
  std::set<std::string, std::less<>> stocks;  ///< empty takes all; the orders of others are not kept
  std::string prefix;                         ///< goes before each symbol
};

/// What a live feed hears of at once. Each may be empty.
struct ItchAlerts {
  /// There is no symbol if the stock is unknown or unwanted.
  std::function<void(TradeId match, std::string_view stock, std::optional<SymbolId> symbol)> broken;
  /// Trades in this range of time, ends included, had no price or no name.
  std::function<void(SymbolId symbol, Nanos from, Nanos to)> missed;
  /// `reason` is the exchange's code, and may be empty.
  std::function<void(std::string_view stock, bool is_halted, std::string_view reason)> halt;
};

/// Turns Nasdaq TotalView-ITCH 5.0 messages into printable trades. It knows no framing.
class ItchDecoder {
 public:
  /// `midnight` is the time from which the messages count.
  ItchDecoder(Nanos midnight, SymbolTable& symbols, InputCounts& counts, ItchSelection selection = {},
              ItchAlerts alerts = {})
      : midnight_(midnight),
        symbols_(symbols),
        counts_(counts),
        selection_(std::move(selection)),
        alerts_(std::move(alerts)) {}

  void set_midnight(Nanos midnight) { midnight_ = midnight; }
  /// The time from which the latest message counts.
  Nanos midnight() const { return midnight_ + days_.latest.midnights * day; }
  const ItchDays& days() const { return days_; }
  void set_days(const ItchDays& days) { days_ = days; }

  /// Returns whether `message` is a trade, and then sets the fields that ITCH has in `trade`. Throws
  /// Malformed.
  bool decode(std::string_view message, Event& trade);

  /// Starts to load what a coming message will look up. Any bytes will do.
  [[gnu::always_inline]] void prefetch(std::string_view message) const {
    if (message.size() < 19) return;
    // Types come in no order, so asking twice for one order is cheaper than a branch on U, which names two.
    const std::size_t second_order = 11 + 8 * static_cast<std::size_t>(message.size() == 35);
    if (const std::size_t locate = itch_field<2>(message.data() + 1); locate < stocks_.size()) {
      __builtin_prefetch(&stocks_[locate]);
    }
    orders_.prefetch(itch_field<8>(message.data() + 11));
    orders_.prefetch(itch_field<8>(message.data() + second_order));
  }

  /// Drops the numbers of idle stocks, which get one again at their next trade.
  void let_go(const IdleSymbols& idle) {
    for (Stock& stock : stocks_) {
      if (stock.symbol && idle.has(*stock.symbol)) stock.symbol.reset();
    }
  }

  std::size_t resting_orders() const { return orders_.size(); }
  const Incidents& incidents() const { return incidents_; }

  // The state is the resting orders and the stocks' locate codes.

  /// Forgets it, for a new session.
  void clear();
  void save(std::string& out) const;
  void track_changes() { is_tracking_ = true; }
  /// Appends how it has changed since the last call, or since `track_changes`.
  void take_changes(std::string& out);
  /// Reads what `save` or `take_changes` appended.
  void apply(PackedReader& in);

 private:
  /// Past this many, the whole state stands in for its changes.
  static constexpr std::size_t max_changes = std::size_t{1} << 20;

  using StockName = std::array<char, 8>;
  struct Stock {
    StockName name{};
    std::optional<SymbolId> symbol;  ///< from its first trade on
    bool is_unwanted = false;
    bool is_halted = false;
  };

  Stock& stock_of(const char* message);
  Stock stock_named(const char* name) const;
  void list_stock(const char* message, const char* name);
  void note_change(OrderTable::Order order);
  bool has_room_for_change();
  void put_stock(std::string& out, std::size_t locate) const;
  void add_order(const char* message);
  void rest(std::uint64_t reference, std::uint32_t price, std::uint32_t shares, std::uint32_t aggressor);
  void reduce(OrderTable::Order& order, std::uint32_t shares);
  void replace(const char* message);
  bool execute(const char* message, Event& trade);
  bool print_off_book(const char* message, const char* name, std::uint64_t shares, Event& trade);
  bool print(const char* message, Stock& stock, std::uint32_t price, std::uint64_t shares, Event& trade);
  bool skip();
  bool lose_trade(const char* message);
  void break_trade(const char* message);
  void change_trading(const char* message, bool is_halted, std::string_view reason);
  void move_days(std::uint16_t upper);
  Nanos time_of(const char* message) const;
  SymbolId symbol_of(Stock& stock);

  Nanos midnight_;
  SymbolTable& symbols_;
  InputCounts& counts_;
  ItchSelection selection_;
  ItchAlerts alerts_;
  ItchDays days_;
  OrderTable orders_;
  std::vector<Stock> stocks_;  ///< by locate code
  Incidents incidents_;
  /// By locate code: the first and last time of the lost trades of a stock whose name is still to come.
  std::map<std::uint16_t, std::pair<Nanos, Nanos>> nameless_losses_;

  bool is_tracking_ = false;
  bool has_all_changed_ = false;
  bool is_last_change_new_ = false;                ///< an order that was not there before
  std::vector<OrderTable::Order> changed_orders_;  ///< as they became, in turn; with no shares once gone
  std::vector<std::uint16_t> changed_stocks_;
};

}  // namespace tapewarp
