#pragma once

#include <cstdint>

#include "cluster/nats/connection.hpp"

namespace tapewarp {

/// One stream of JetStream. Each call is one attempt, and after a failure the connection has the fault.
class JetStream {
 public:
  struct Definition {
    std::vector<std::string> subjects;
    std::size_t replicas = 1;
    std::int64_t max_bytes = -1;
    std::string more_fields;  ///< of its JSON, each after a comma
  };

  /// It is empty if `first` is past `last`, or both are 0.
  struct Range {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::size_t replicas = 0;
  };

  struct Receipt {
    /// False if the stream did not end at the sequence that was expected.
    bool is_stored = false;
    /// Of the message, or else of the stream's last.
    std::uint64_t sequence = 0;
  };

  /// `connection` outlives this.
  JetStream(NatsConnection& connection, std::string name) : connection_(connection), name_(std::move(name)) {}

  std::optional<bool> exists();
  /// A stream that exists is left as it is.
  bool create(const Definition& definition);
  /// Changes only the size and the subjects.
  bool update(const Definition& definition);
  /// The name of a stream that takes messages of `subject`, or empty.
  std::string find_holder(const std::string& subject);
  /// As its leader has it.
  std::optional<Range> range();
  /// Without a receipt, the message may have been stored or not.
  std::optional<Receipt> append(const std::string& subject, std::string_view data,
                                const std::vector<NatsHeader>& headers = {});
  /// Removes the messages before `sequence`.
  bool purge(std::uint64_t sequence);

  // Any replica answers these, so one that lags may lack the message.
  std::optional<NatsMessage> get(std::uint64_t sequence);
  std::optional<NatsMessage> get_next(const std::string& subject, std::uint64_t from);
  std::optional<NatsMessage> get_last(const std::string& subject);
  /// The message goes to `inbox`, if it is found.
  bool ask_for(std::uint64_t sequence, const std::string& inbox);
  /// Of a message that one of these gave, or 0 for a reply without one.
  static std::uint64_t sequence_of(const NatsMessage& message);

 private:
  class Reply;
  Reply call(const std::string& subject, std::string_view data, const std::vector<NatsHeader>& headers = {});
  bool accept(const Reply& reply);
  bool configure(std::string_view verb, const Definition& definition, std::int64_t replicas);
  std::optional<NatsMessage> get_directly(const std::string& query);

  NatsConnection& connection_;
  std::string name_;
};

}  // namespace tapewarp
