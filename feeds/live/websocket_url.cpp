#include "feeds/live/websocket_url.hpp"

#include <arpa/inet.h>

#include <charconv>

#include "feeds/decoders/text/ascii.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {

WebSocketUrl::WebSocketUrl(std::string_view text) {
  secure = ascii::take(text, "wss://");
  if (!secure && !ascii::take(text, "ws://")) throw UsageError("'url' must start with wss:// or ws://");
  if (std::ranges::any_of(text, [](unsigned char c) { return c <= ' ' || c >= 0x7f; })) {
    throw UsageError("'url' must be ASCII without blanks; percent-encode the rest");
  }
  text = text.substr(0, text.find('#'));
  std::string_view rest = ascii::take_while(text, [](char c) { return c != '/' && c != '?'; });
  authority = rest;
  path = ascii::take_while(text, [](char c) { return c != '?'; });
  query = text;
  if (path.ends_with('/')) path.pop_back();
  if (authority.find('@') != std::string::npos) {
    throw UsageError("'url' cannot hold a user or password; credentials come from the environment");
  }

  const char host_end = ascii::take(rest, "[") ? ']' : ':';
  host = ascii::take_while(rest, [&](char c) { return c != host_end; });
  if (host.empty() || (host_end == ']' && !ascii::take(rest, "]"))) {
    throw UsageError("'url' needs a host, as in ws://127.0.0.1:9000");
  }
  if (rest.empty()) rest = secure ? ":443" : ":80";
  std::uint16_t number = 0;
  if (!ascii::take(rest, ":") || std::from_chars(rest.begin(), rest.end(), number).ptr != rest.end() ||
      number == 0) {
    throw UsageError("the port in 'url' must be from 1 to 65535");
  }
  port = rest;
}

bool WebSocketUrl::is_loopback() const {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  return host == "localhost" || host == "::1";
}

}  // namespace tapewarp
