#include "feeds/live/venue_feed.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <deque>

#include "core/steady_clock.hpp"
#include "feeds/decoders/record_source.hpp"
#include "feeds/live/trade_fetcher.hpp"
#include "feeds/live/venue_channel.hpp"
#include "feeds/live/venue_link.hpp"

namespace tapewarp {
namespace {

WebUrl stream_url(const Venue& venue, const FeedConfig& config) {
  WebUrl url(config.url.empty() ? venue.url : config.url);
  if (url.path.empty() && !(venue.has_routes != nullptr && venue.has_routes(url.host, config.symbols)))
    url.path = venue.path;
  return url;
}

WebUrl rest_url(std::string_view text) {
  WebUrl url(text, "http", "rest_url");
  if (!url.query.empty()) throw UsageError("'rest_url' cannot have a query");
  return url;
}

class VenueFeed final : public Feed, VenueReader::Listener, VenueLinkHost, CatchUpHost {
 public:
  VenueFeed(Venue venue, const FeedSetup& setup)
      : venue_(std::move(venue)),
        config_(setup.config),
        port_(setup.port),
        url_(stream_url(venue_, config_)),
        reader_(venue_, config_.symbols, config_.prefix, setup.symbols, *this),
        tools_{venue_, url_.path, 0, *this, {config_.symbols, reader_.filter()}},
        loop_(config_.option<std::string>("ca_file", "")),
        attempts_(venue_.attempt_spacing, venue_.attempt_burst) {
    reader_.leave_times_open();
    read_credentials();
    prepare_fetching();
    const bool quotes = config_.option("quotes", true);
    const bool has_routes = venue_.has_routes != nullptr && venue_.has_routes(url_.host, config_.symbols);
    for (std::span<const std::string> rest = config_.symbols; !rest.empty();) {
      const auto symbols = rest.first(std::min(venue_.symbols_per_connection, rest.size()));
      rest = rest.subspan(symbols.size());
      add_link(has_routes ? venue_.trade_route : "", {.symbols = symbols, .quotes = quotes && !has_routes});
      if (quotes && has_routes) add_link(venue_.quote_route, {.symbols = symbols, .trades = false});
    }
  }

  bool vouches() const override { return true; }
  Channel channel() const override { return channel_; }
  bool corrects() const override { return venue_.corrects; }

  void receive() override {
    for (VenueLink& link : links_) link.start();
    loop_.run(port_.stop_descriptor());
  }

  void accept(std::uint32_t tag, std::string_view message) override {
    channel_ = channel_of_tag(tag);
    channels_[channel_].accept(kind_of_tag(tag), message);
  }

  std::size_t deliver(EventSpan out) override {
    const std::size_t count = reader_.deliver(out);
    if (count < out.count) channels_[channel_].after_events();
    return count;
  }

  void let_go(IdleSymbols& idle) override { reader_.let_go(idle); }
  void take_cursor(std::string& out) override { reader_.save_changes(out); }
  void snapshot(std::string& out) override { reader_.save_all(out); }
  void advance(std::string_view cursor) override { reader_.load(cursor); }
  void restore(std::string_view snapshot) override { reader_.load(snapshot); }

 private:
  void read_credentials() {
    for (const std::string_view name : venue_.credentials) {
      const char* value = std::getenv(std::string(name).c_str());
      if (value == nullptr || *value == '\0')
        throw UsageError(fmt::format("set {} in the environment", name));
      if (std::string_view(value).find_first_of("\r\n") != std::string_view::npos)
        throw UsageError(fmt::format("{} has a line break in it", name));
      credentials_.emplace_back(value);
    }
    if (!credentials_.empty() && !url_.secure && !url_.is_loopback()) {
      throw UsageError("ws:// would send the credentials in the clear; use wss://");
    }
  }

  void prepare_fetching() {
    const std::string text = rest_url_of(venue_, config_);
    if (text.empty()) return;
    WebUrl url = rest_url(text);
    if (!credentials_.empty() && !url.secure && !url.is_loopback())
      throw UsageError("http:// would send the credentials in the clear; use https://");
    const TradeHistory& history = venue_.history;
    fetcher_.emplace(history, std::move(url),
                     history.authorise != nullptr ? history.authorise(credentials_) : HttpHeaders(), loop_,
                     port_);
    // The events that were held must be out before the clock stops waiting for them.
    tools_.patience = config_.max_wait / 5 * 4;
  }

  void add_link(std::string_view route, const Subscription& wanted) {
    const auto channel = static_cast<Channel>(links_.size());
    VenueLink::Plan plan{
        .channel = channel, .url = url_, .wanted = wanted, .stale_after = config_.stale_after};
    plan.url.path += route;
    if (venue_.login != nullptr) plan.login = venue_.login(credentials_);
    links_.emplace_back(venue_, std::move(plan), loop_, port_, static_cast<VenueLinkHost&>(*this));
    channels_.emplace_back(channel, wanted, reader_, tools_, port_);
  }

  Nanos book_attempt() override { return attempts_.book(steady_now()); }

  /// The feed is as well as its worst connection.
  void review_state() override {
    const std::string where = fmt::format("{}://{}", url_.secure ? "wss" : "ws", url_.authority);
    for (const FeedState state : {FeedState::down, FeedState::stale, FeedState::connecting}) {
      const auto link = std::ranges::find(links_, state, &VenueLink::state);
      if (link == links_.end()) continue;
      const std::string which =
          links_.size() == 1 ? ""
                             : fmt::format(", connection {} of {}", link - links_.begin() + 1, links_.size());
      return port_.set_state(state, fmt::format("{}{}: {}", where, which, link->detail()));
    }
    port_.set_state(FeedState::up, where);
  }

  std::string without_secrets(std::string_view text) const override {
    std::string shown(text);
    const auto hide = [&](std::string_view secret) {
      for (auto at = text.find(secret); at != std::string_view::npos; at = text.find(secret, at + 1)) {
        shown.replace(at, secret.size(), secret.size(), '*');
      }
    };
    for (const std::string& secret : credentials_) hide(secret);
    if (url_.query.size() > 1) hide(std::string_view(url_.query).substr(1));
    const std::string quoted = quote_for_message(shown);
    return quoted.substr(1, quoted.size() - 2);
  }

  void on_duplicate() override { ++port_.counts.duplicates; }
  void on_skipped() override { ++port_.counts.skipped; }

  void on_gap(std::string_view symbol, std::uint64_t missed) override {
    ++port_.counts.gaps;
    port_.counts.missed += missed;
    port_.report(FeedEvent::Kind::gap, fmt::format("missed {} trade{} of {}", missed, missed == 1 ? "" : "s",
                                                   quote_for_message(symbol)));
  }

  void on_malformed(std::string_view cause) override {
    ++port_.counts.malformed;
    port_.report(FeedEvent::Kind::warning, fmt::format("a message is skipped: {}", cause));
  }

  void on_complaint(std::string_view text) override {
    port_.report(FeedEvent::Kind::warning, "the venue says: " + without_secrets(text));
  }

  void on_correction(SymbolId symbol, TradeId id, const std::optional<Event>& replacement) override {
    port_.notify(notice::Corrected{symbol, id, replacement});
  }

  void on_fetched() override { ++port_.counts.fetched; }

  void ask(TradeRequest request) override {
    loop_.post([this, request = std::move(request)] {
      if (fetcher_) fetcher_->ask(request);
    });
  }

  void cancel(std::uint64_t ticket) override {
    loop_.post([this, ticket] {
      if (fetcher_) fetcher_->cancel(ticket);
    });
  }

  void wake_at(Nanos time, Channel channel, std::uint64_t ticket) override {
    loop_.post([=, this] {
      loop_.after(time - steady_now(),
                  [=, this] { push_mark(port_, channel, VenueMessage::deadline, ticket); });
    });
  }

  void on_unfetched(std::string_view symbol, std::size_t others, std::string_view cause) override {
    port_.report(FeedEvent::Kind::warning,
                 fmt::format("cannot fetch the missed trades of {}{}: {}", quote_for_message(symbol),
                             others == 0 ? "" : fmt::format(" and {} more", others), without_secrets(cause)));
  }

  void on_uncounted_gap(std::string_view symbol) override {
    ++port_.counts.gaps;
    port_.report(FeedEvent::Kind::gap,
                 fmt::format("may have missed trades of {}", quote_for_message(symbol)));
  }

  Venue venue_;
  const FeedConfig& config_;
  FeedPort& port_;
  WebUrl url_;
  std::vector<std::string> credentials_;

  // For the ingest thread.
  VenueReader reader_;
  CatchUpTools tools_;
  std::deque<VenueChannel> channels_;
  Channel channel_ = 0;

  // For the feed's own.
  NetworkLoop loop_;
  std::deque<VenueLink> links_;
  std::optional<TradeFetcher> fetcher_;
  RequestRate attempts_;
};

template <class Parse>
auto url_fault(Parse parse) {
  return [parse](const FeedConfig::Value& value) -> std::string {
    try {
      parse(std::get<std::string>(value));
      return "";
    } catch (const UsageError& error) {
      return error.what();
    }
  };
}

}  // namespace

std::string rest_url_of(const Venue& venue, const FeedConfig& config) {
  if (venue.history.request == nullptr || std::ranges::count(config.symbols, "*") > 0) return "";
  return config.option("rest_url", std::string(config.url.empty() ? venue.history.url : ""));
}

FeedType venue_feed_type(const Venue& venue) {
  const auto make = [venue](const FeedSetup& setup) {
    try {
      return std::make_unique<VenueFeed>(venue, setup);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("feed {}: {}", setup.config.name, error.what()));
    }
  };
  return {.name = venue.name,
          .keys = {{.name = "url", .fault = url_fault([](std::string_view text) { return WebUrl(text); })},
                   {.name = "rest_url", .fault = url_fault(rest_url)},
                   {"ca_file", FeedKey::Kind::path},
                   {"quotes", FeedKey::Kind::flag}},
          .needs_symbols = true,
          .stale_after = venue.stale_after,
          .queue_bytes = 8 * max_websocket_message_bytes,
          .make = make};
}

}  // namespace tapewarp
