#include "feeds/live/mold_feed.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cstring>

#include "feeds/decoders/itch/itch_day.hpp"
#include "feeds/decoders/itch/mold_itch.hpp"
#include "feeds/decoders/record_source.hpp"
#include "feeds/decoders/text/date_text.hpp"
#include "feeds/live/mold_receiver.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

std::optional<Nanos> parse_date(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return {};
  const std::string digits = std::string(text.substr(0, 4)).append(text.substr(5, 2)).append(text.substr(8));
  return std::ranges::all_of(digits, ascii::is_digit) ? midnight_of(digits) : std::nullopt;
}

ItchAlerts alerts_to(FeedPort& port, const MoldItch* itch) {
  return {.broken =
              [&port, itch](TradeId match, std::string_view stock, std::optional<SymbolId> symbol) {
                port.notify(notice::Corrected{
                    .symbol = symbol, .trade_id = match, .after_events = itch->delivered()});
                port.report(FeedEvent::Kind::warning, fmt::format("trade {} of {} was broken by the exchange",
                                                                  match, quote_for_message(stock)));
              },
          .missed =
              [&port](SymbolId symbol, Nanos from, Nanos to) {
                port.notify(notice::Missed{symbol, from, to});
              },
          .halt =
              [&port](std::string_view stock, bool is_halted, std::string_view reason) {
                const std::string state = !is_halted ? "has resumed"
                                          : reason.empty()
                                              ? "is halted"
                                              : "is halted, for the reason " + quote_for_message(reason);
                port.report(FeedEvent::Kind::warning,
                            fmt::format("trading in {} {}", quote_for_message(stock), state));
              }};
}

Nanos date_in_new_york(Nanos stamp) {
  return itch_date_of(stamp,
                      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
}

MoldItch::Options decoding_options(const FeedConfig& config, FeedPort& port, const MoldItch* itch) {
  for (const std::string& symbol : config.symbols) {
    if (symbol.size() > 8)
      throw UsageError("feed " + config.name + ": " + symbol + " is longer than ITCH's 8 bytes");
  }
  date_in_new_york(0);  // so that missing zone files stop the start, and not the first message
  return {{{config.symbols.begin(), config.symbols.end()}, config.prefix},
          parse_date(config.option<std::string>("date", "")),
          date_in_new_york,
          [&port](std::string_view cause) {
            ++port.counts.malformed;
            port.report(FeedEvent::Kind::warning, cause);
          },
          alerts_to(port, itch)};
}

class ItchFeed final : public Feed {
 public:
  explicit ItchFeed(const FeedSetup& setup)
      : config_(setup.config),
        port_(setup.port),
        itch_(decoding_options(config_, port_, &itch_), setup.symbols, counts_) {}

  bool vouches() const override { return true; }
  bool corrects() const override { return true; }

  void open() override { receiver_ = std::make_unique<MoldReceiver>(config_, port_, itch_.position()); }
  void receive() override { receiver_->run(); }

  void accept(std::uint32_t number, std::string_view message) override {
    const auto tag = static_cast<MoldTag>(number);
    if (tag == MoldTag::packet) {
      itch_.accept(message);
      // A heartbeat keeps the feed from going stale.
      if (message.size() == mold_header_bytes) ++port_.counts.messages;
    } else if (tag == MoldTag::alive) {
      notice::Alive alive;
      std::memcpy(&alive.at, message.data(), sizeof alive.at);
      alive.is_sequenced = true;
      port_.notify(alive);
    } else if (tag == MoldTag::interrupted) {
      port_.notify(notice::Interrupted{});
    } else {
      port_.notify(notice::Resumed{.is_whole = tag == MoldTag::resumed_whole});
    }
  }

  std::size_t deliver(EventSpan out) override {
    const std::uint64_t messages = itch_.messages();
    const std::uint64_t unpriced = itch_.decoder().incidents().unpriced_executions;
    const std::size_t count = itch_.deliver(out);
    port_.counts.messages += itch_.messages() - messages;
    port_.counts.skipped.store(counts_.skipped + counts_.unknown, std::memory_order_relaxed);
    if (unpriced == 0 && itch_.decoder().incidents().unpriced_executions != 0) {
      port_.report(FeedEvent::Kind::warning,
                   "executions of orders that were missed have no price, and are counted as skipped");
    }
    return count;
  }

  void let_go(IdleSymbols& idle) override { itch_.let_go(idle); }
  void take_cursor(std::string& out) override { itch_.take_cursor(out); }
  void snapshot(std::string& out) override { itch_.snapshot(out); }
  void advance(std::string_view cursor) override { itch_.apply(cursor); }
  void restore(std::string_view snapshot) override { itch_.apply(snapshot); }

 private:
  const FeedConfig& config_;
  FeedPort& port_;
  InputCounts counts_;
  MoldItch itch_;
  std::unique_ptr<MoldReceiver> receiver_;
};

}  // namespace

FeedType itch_feed_type() {
  using Kind = FeedKey::Kind;
  const auto udp = [](const FeedConfig::Value& url) {
    return address_fault(std::get<std::string>(url), "udp", false);
  };
  const auto date = [](const FeedConfig::Value& text) -> std::string {
    return parse_date(std::get<std::string>(text)) ? ""
                                                   : "the date must be one that exists, as \"YYYY-MM-DD\"";
  };
  return {.name = "itch",
          .keys = {{"url", Kind::text, true, udp},
                   {"url_b", Kind::text, false, udp},
                   {"requests", Kind::text, false, udp},
                   {"interface"},
                   {"interface_b"},
                   {"date", Kind::text, false, date},
                   {"gap_timeout", Kind::duration},
                   {"stop_at_end", Kind::flag}},
          .stale_after = 10 * second,
          .queue_bytes = std::size_t{32} << 20,
          .make = [](const FeedSetup& setup) { return std::make_unique<ItchFeed>(setup); }};
}

}  // namespace tapewarp
