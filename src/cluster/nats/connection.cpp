#include "cluster/nats/connection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "cluster/nats/options.hpp"
#include "core/steady_clock.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

constexpr Nanos longest_patience = 4 * second;

void run_handler(natsConnection* connection, natsSubscription*, natsMsg* message, void* handler) {
  const char* reply_to = natsMsg_GetReply(message);
  const std::string subject = reply_to != nullptr ? reply_to : "";
  const auto reply = (*static_cast<NatsConnection::Handler*>(handler))(NatsMessage(message));
  if (reply && !subject.empty())
    natsConnection_Publish(connection, subject.c_str(), reply->data(), static_cast<int>(reply->size()));
}

NatsMessage new_message(const std::string& subject, const std::string& reply, std::string_view data,
                        const std::vector<NatsHeader>& headers) {
  natsMsg* made = nullptr;
  if (natsMsg_Create(&made, subject.c_str(), reply.empty() ? nullptr : reply.c_str(), data.data(),
                     static_cast<int>(data.size())) != NATS_OK)
    throw std::bad_alloc();
  NatsMessage message(made);
  for (const auto& [name, value] : headers) {
    if (natsMsgHeader_Set(made, name, value.c_str()) != NATS_OK) throw std::bad_alloc();
  }
  return message;
}

}  // namespace

std::string_view NatsMessage::header(const char* name) const {
  const char* value = nullptr;
  return natsMsgHeader_Get(message_.get(), name, &value) == NATS_OK ? value : "";
}

NatsConnection::NatsConnection(std::vector<std::string> servers)
    : servers_(std::move(servers)), server_(std::random_device()() % servers_.size()) {
  for (const std::string& url : servers_) options_.push_back(options_for_server(url));
}

void NatsConnection::subscribe(std::string subject, Handler handler) {
  handlers_.emplace_back(std::move(subject), std::move(handler));
}

std::string NatsConnection::new_inbox() {
  std::random_device random;
  return fmt::format("_INBOX.{:08x}{:08x}", random(), random());
}

bool NatsConnection::connect() {
  if (connection_ && !natsConnection_IsClosed(connection_.get())) return true;
  if (connection_) give_up_server("the connection was closed");
  natsConnection* made = nullptr;
  if (const natsStatus status = natsConnection_Connect(&made, options_[server_].get()); status != NATS_OK) {
    const bool is_refusal = status == NATS_CONNECTION_AUTH_FAILED || status == NATS_SSL_ERROR ||
                            status == NATS_SECURE_CONNECTION_WANTED;
    refusals_ = is_refusal ? refusals_ + 1 : 0;
    give_up_server(status == NATS_NO_SERVER || status == NATS_TIMEOUT ? "cannot connect"
                                                                      : nats_cause(status));
    if (was_admitted_ || refusals_ <= servers_.size()) return false;
    const bool needs_tls = status == NATS_SSL_ERROR && !fault_.starts_with("tls://");
    throw Error("cannot log in to " + fault_ + (needs_tls ? ". The server wants TLS, so write tls://" : ""));
  }
  connection_.reset(made);
  was_admitted_ = true;
  max_payload_ = natsConnection_GetMaxPayload(made);
  for (const auto& [subject, handler] : handlers_) {
    auto copy = std::make_unique<Handler>(handler);
    natsSubscription* subscription = nullptr;
    if (natsConnection_Subscribe(&subscription, made, subject.c_str(), run_handler, copy.get()) != NATS_OK) {
      give_up_server("the connection was closed");
      return false;
    }
    subscriptions_.emplace_back(subscription);
    natsSubscription_SetOnCompleteCB(
        subscription, [](void* done) { delete static_cast<Handler*>(done); }, copy.release());
  }
  return true;
}

std::optional<NatsMessage> NatsConnection::request(const std::string& subject, std::string_view data,
                                                   const std::vector<NatsHeader>& headers) {
  if (!connect()) return std::nullopt;
  const NatsMessage question = new_message(subject, "", data, headers);
  natsMsg* reply = nullptr;
  const Nanos began = steady_now();
  const natsStatus status =
      natsConnection_RequestMsg(&reply, connection_.get(), question.get(), patience_ / millisecond);
  if (status == NATS_OK) {
    patience_ = std::clamp(4 * (steady_now() - began), first_patience, longest_patience);
    return NatsMessage(reply);
  }
  if (status == NATS_TIMEOUT) patience_ = std::min(patience_ + first_patience, longest_patience);
  const char* complaint = nullptr;
  const bool is_forbidden = natsConnection_GetLastError(connection_.get(), &complaint) == NATS_NOT_PERMITTED;
  give_up_server(is_forbidden                   ? complaint
                 : status == NATS_NO_RESPONDERS ? "JetStream is off, has no quorum, or lacks the stream"
                 : status == NATS_TIMEOUT       ? "no answer"
                                                : natsStatus_GetText(status));
  return std::nullopt;
}

bool NatsConnection::publish(const std::string& subject, const std::string& reply, std::string_view data,
                             const std::vector<NatsHeader>& headers) {
  if (!connect()) return false;
  const natsStatus status =
      natsConnection_PublishMsg(connection_.get(), new_message(subject, reply, data, headers).get());
  if (status != NATS_OK) give_up_server(natsStatus_GetText(status));
  return status == NATS_OK;
}

void NatsConnection::give_up_server(std::string_view cause) {
  fault_ = fmt::format("{}: {}", servers_[server_], cause);
  subscriptions_.clear();
  connection_.reset();
  server_ = (server_ + 1) % servers_.size();
}

}  // namespace tapewarp
