#include "daemon/webhook/webhook_target.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

const unsigned char* as_octets(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string_view webhook_variable(const char* name) {
  const char* found = std::getenv(name);
  const std::string_view value = found != nullptr ? found : "";
  // Such as the carriage return of a file that was saved on Windows.
  if (std::ranges::any_of(value, [](unsigned char c) { return c < ' ' || c == 0x7f; }))
    throw UsageError(fmt::format("{} has a line break or another control character", name));
  return value;
}

std::string_view choose_webhook_url(const WebhookConfig& config) {
  if (!config.url.empty()) return config.url;
  const std::string_view url = webhook_variable(webhook_url_variable);
  if (url.empty())
    throw UsageError(fmt::format("[webhook] needs a url, there or in {}", webhook_url_variable));
  return url;
}

/// The key behind `whsec_` is in Base64. Any other secret is the key itself.
std::string signing_key_of(std::string_view secret) {
  constexpr std::string_view prefix = "whsec_";
  if (!secret.starts_with(prefix)) return std::string(secret);
  std::string text(secret.substr(prefix.size()));
  text.erase(text.find_last_not_of('=') + 1);
  const std::size_t bytes = text.size() * 3 / 4;
  text.resize((text.size() + 3) / 4 * 4, '=');
  std::string key(text.size(), '\0');
  if (bytes == 0 || EVP_DecodeBlock(reinterpret_cast<unsigned char*>(key.data()), as_octets(text),
                                    static_cast<int>(text.size())) < 0)
    throw UsageError(
        fmt::format("{} starts with whsec_, and the rest is not Base64", webhook_secret_variable));
  key.resize(bytes);
  return key;
}

std::string signature_of(std::string_view key, std::string_view text) {
  std::array<unsigned char, 32> digest{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), as_octets(text), text.size(),
           digest.data(), nullptr) == nullptr)
    throw Error("cannot sign an alert");
  std::array<char, 45> encoded{};
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()), digest.data(), digest.size());
  return fmt::format("v1,{}", encoded.data());
}

}  // namespace

WebUrl parse_webhook_url(std::string_view text, std::string_view key) {
  WebUrl url(text, "http", key);
  if (!url.secure && !url.is_loopback())
    throw UsageError(fmt::format("'{}' must start with https://, unless the receiver is on loopback", key));
  return url;
}

WebhookTarget::WebhookTarget(const WebhookConfig& config)
    : WebhookTarget(choose_webhook_url(config), config.url.empty()) {}

WebhookTarget::WebhookTarget(std::string_view url, bool is_secret)
    : url_(parse_webhook_url(url, is_secret ? webhook_url_variable : "url")),
      signing_key_(signing_key_of(webhook_variable(webhook_secret_variable))),
      token_(webhook_variable(webhook_token_variable)) {
  // Not `url_.path`, which has lost its closing slash.
  url = url.substr(0, url.find('#'));
  path_ = url.substr(url.find("://") + 3 + url_.authority.size());
  if (!path_.starts_with('/')) path_.insert(path_.begin(), '/');
  if (!is_secret && signing_key_.empty() && token_.empty()) {
    throw UsageError(fmt::format("[webhook] needs a secret in {} to sign alerts with, or a token in {}",
                                 webhook_secret_variable, webhook_token_variable));
  }
}

HttpHeaders WebhookTarget::headers(const std::string& id, std::string_view body, std::int64_t seconds) const {
  HttpHeaders headers{
      {"webhook-id", id}, {"webhook-timestamp", std::to_string(seconds)}, {"Idempotency-Key", id}};
  if (!signing_key_.empty())
    headers.emplace_back("webhook-signature",
                         signature_of(signing_key_, fmt::format("{}.{}.{}", id, seconds, body)));
  if (!token_.empty()) headers.emplace_back("Authorization", "Bearer " + token_);
  return headers;
}

}  // namespace tapewarp
