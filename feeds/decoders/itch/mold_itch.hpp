#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "feeds/decoders/itch/itch_decoder.hpp"
#include "feeds/decoders/itch/mold_packet.hpp"

namespace tapewarp {

/// The trades in the packets that a MoldSequencer passes on, and a position from which they resume exactly.
class MoldItch {
 public:
  struct Options {
    ItchSelection selection;
    /// Wins over the session's name. Like `date_of`, it is that date's midnight in UTC.
    std::optional<Nanos> date;
    /// The date of a session that has no other, from the stamp of its first message.
    std::function<Nanos(Nanos stamp)> date_of;
    /// Gets the cause of each message that is passed over.
    std::function<void(std::string_view)> malformed;
    ItchAlerts alerts;
  };

  /// `symbols` and `counts` outlive it.
  MoldItch(Options options, SymbolTable& symbols, InputCounts& counts);

  /// `datagram` stays valid until `deliver` leaves room in `out`.
  void accept(std::string_view datagram);
  std::size_t deliver(EventSpan out);
  void let_go(const IdleSymbols& idle) { decoder_.let_go(idle); }

  const MoldPosition& position() const { return position_; }
  const ItchDecoder& decoder() const { return decoder_; }
  /// How many it has decoded.
  std::uint64_t messages() const { return messages_; }
  /// The trades that the running or the latest `deliver` has written.
  std::size_t delivered() const { return delivered_; }

  /// Appends what has changed since the last call, if anything: the sequence number, and the orders and
  /// stocks that later executions depend on.
  void take_cursor(std::string& out);
  void snapshot(std::string& out) const;
  /// Takes a snapshot or the next cursor. Throws Error for damage.
  void apply(std::string_view saved);

 private:
  void set_date(Nanos date);
  void put_position(std::string& out, const ItchDays& known) const;

  Options options_;
  ItchDecoder decoder_;
  MoldPosition position_;
  std::optional<Nanos> date_;
  std::string_view blocks_;
  std::uint64_t messages_ = 0;
  std::size_t delivered_ = 0;
  MoldPosition saved_position_;  ///< as of the last cursor
  ItchDays saved_days_;
};

}  // namespace tapewarp
