#include "cluster/nats/stream.hpp"

#include <fmt/format.h>

#include <charconv>

#include "cluster/nats/json_fields.hpp"

namespace tapewarp {
namespace {

constexpr std::int64_t no_suitable_peers = 10005;
constexpr std::int64_t stream_not_found = 10059;
constexpr std::int64_t wrong_last_sequence = 10071;

std::uint64_t leading_number(std::string_view text) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

class JetStream::Reply : public JsonFields {
 public:
  explicit Reply(const std::optional<NatsMessage>& message)
      : JsonFields(message ? message->data() : ""), came(message.has_value()) {}

  std::int64_t error() const { return number("/error/err_code"); }
  std::string cause() const { return text("/error/description"); }

  const bool came;
};

JetStream::Reply JetStream::call(const std::string& subject, std::string_view data,
                                 const std::vector<NatsHeader>& headers) {
  return Reply(connection_.request(subject, data, headers));
}

bool JetStream::accept(const Reply& reply) {
  if (!reply.came) return false;
  if (reply.is_valid() && reply.cause().empty()) return true;
  connection_.give_up_server(
      fmt::format("stream {}: {}", name_, reply.is_valid() ? reply.cause() : "the reply is not JetStream's"));
  return false;
}

bool JetStream::configure(std::string_view verb, const Definition& definition, std::int64_t replicas) {
  const Reply reply = call(
      fmt::format("$JS.API.STREAM.{}.{}", verb, name_),
      fmt::format(
          R"({{"name":"{}","subjects":["{}"],"storage":"file","num_replicas":{},"max_bytes":{},"allow_direct":true{}}})",
          name_, fmt::join(definition.subjects, R"(",")"), replicas, definition.max_bytes,
          definition.more_fields));
  if (reply.error() != no_suitable_peers) return accept(reply);
  connection_.give_up_server(
      fmt::format("stream {}: {}. To create it, all {} servers must be up, and have room for it", name_,
                  reply.cause(), replicas));
  return false;
}

std::optional<bool> JetStream::exists() {
  const Reply found = call("$JS.API.STREAM.INFO." + name_, "");
  if (found.error() == stream_not_found) return false;
  return accept(found) ? std::optional(true) : std::nullopt;
}

bool JetStream::create(const Definition& definition) {
  const std::optional<bool> is_there = exists();
  return is_there &&
         (*is_there || configure("CREATE", definition, static_cast<std::int64_t>(definition.replicas)));
}

bool JetStream::update(const Definition& definition) {
  const Reply found = call("$JS.API.STREAM.INFO." + name_, "");
  if (!accept(found)) return false;
  return (found.number("/config/max_bytes") == definition.max_bytes &&
          found.text("/config/subjects/0") == definition.subjects.front()) ||
         configure("UPDATE", definition, found.number("/config/num_replicas"));
}

std::string JetStream::find_holder(const std::string& subject) {
  return call("$JS.API.STREAM.NAMES", fmt::format(R"({{"subject":"{}"}})", subject)).text("/streams/0");
}

std::optional<JetStream::Range> JetStream::range() {
  const Reply reply = call("$JS.API.STREAM.INFO." + name_, "");
  if (!accept(reply)) return std::nullopt;
  // A replica answers too, once it has been without a leader for a while.
  if (reply.number("/config/num_replicas") > 1 && reply.text("/cluster/leader").empty()) {
    connection_.give_up_server(fmt::format("stream {} has no quorum", name_));
    return std::nullopt;
  }
  return Range{static_cast<std::uint64_t>(reply.number("/state/first_seq")),
               static_cast<std::uint64_t>(reply.number("/state/last_seq")),
               static_cast<std::size_t>(reply.number("/config/num_replicas"))};
}

std::optional<JetStream::Receipt> JetStream::append(const std::string& subject, std::string_view data,
                                                    const std::vector<NatsHeader>& headers) {
  const Reply reply = call(subject, data, headers);
  if (reply.error() == wrong_last_sequence) {
    const std::string cause = reply.cause();
    return Receipt{false, leading_number(std::string_view(cause).substr(cause.rfind(' ') + 1))};
  }
  if (!accept(reply)) return std::nullopt;
  return Receipt{true, static_cast<std::uint64_t>(reply.number("/seq"))};
}

bool JetStream::purge(std::uint64_t sequence) {
  return sequence <= 1 ||
         accept(call("$JS.API.STREAM.PURGE." + name_, fmt::format(R"({{"seq":{}}})", sequence)));
}

std::optional<NatsMessage> JetStream::get(std::uint64_t sequence) {
  return get_directly(fmt::format(R"({{"seq":{}}})", sequence));
}

std::optional<NatsMessage> JetStream::get_next(const std::string& subject, std::uint64_t from) {
  return get_directly(fmt::format(R"({{"seq":{},"next_by_subj":"{}"}})", from, subject));
}

std::optional<NatsMessage> JetStream::get_last(const std::string& subject) {
  return get_directly(fmt::format(R"({{"last_by_subj":"{}"}})", subject));
}

bool JetStream::ask_for(std::uint64_t sequence, const std::string& inbox) {
  return connection_.publish("$JS.API.DIRECT.GET." + name_, inbox, fmt::format(R"({{"seq":{}}})", sequence));
}

std::uint64_t JetStream::sequence_of(const NatsMessage& message) {
  return leading_number(message.header("Nats-Sequence"));
}

std::optional<NatsMessage> JetStream::get_directly(const std::string& query) {
  std::optional<NatsMessage> reply = connection_.request("$JS.API.DIRECT.GET." + name_, query);
  if (!reply || sequence_of(*reply) != 0) return reply;
  connection_.give_up_server(fmt::format("stream {} lacks a message", name_));
  return std::nullopt;
}

}  // namespace tapewarp
