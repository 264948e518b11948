#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "sinks/receive/recovery_link.hpp"
#include "sinks/wire/message_decoder.hpp"

namespace tapewarp {

/// Delivers each message of one run once. It follows each topic's `seq`, fetches the signals that did not
/// come, and warns of what is lost for good. A topic may start anywhere, since a reader may join late.
class GapFiller {
 public:
  struct Duty {
    bool signals = true;      ///< false if others see to them
    bool from_start = false;  ///< or else from the first heartbeat
  };

  /// The references outlive this.
  GapFiller(const SubscriberOptions& options, Inbox& inbox, std::string run, Duty duty);

  /// `link` belongs to the message's publisher.
  void take(const DecodedMessage& message, RecoveryLink& link);
  /// Reports the signals that are still missing, for a reader that waits no longer.
  void report_gaps();

 private:
  /// The signals between two values of `seq` are missing, and may yet be fetched.
  struct Gap {
    std::uint64_t before = 0;
    std::uint64_t after = 0;
    bool reported = false;
  };
  struct Topic {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::uint64_t fetched = 0;  ///< messages up to this may still come by the subscription
    std::string time;           ///< the latest of its messages
    std::string began;          ///< the time of the first that came
    std::vector<Gap> gaps;      ///< in order
  };

  void take_count(std::uint64_t signals);
  /// Returns whether the message is new.
  bool admit(const DecodedMessage& message);
  /// The life of its topic that the message belongs to, and whether that begins with it.
  std::pair<Topic&, bool> topic_of(std::string_view name, std::uint64_t seq, std::string_view json);
  void move_on(std::string_view name, Topic& topic, std::uint64_t seq, bool may_fetch);
  /// Returns whether `seq` was missing.
  static bool fill_gap(Topic& topic, std::uint64_t seq);
  /// Returns whether the message is later than all before it on its topic.
  static bool note_time(Topic& topic, std::string_view json);
  void report(std::string_view name, Gap& gap);

  /// From `checked_` to the position `end`, or to the newest.
  void fetch_signals(std::optional<std::uint64_t> end);
  /// Returns whether it got them all.
  bool fetch_latest();
  std::optional<RecoveryPage> fetch(std::string_view request);
  void take_fetched(const RecoveryPage::Entry& entry);

  const SubscriberOptions& options_;
  Inbox& inbox_;
  bool wants_status_;
  bool wants_signals_;
  bool wants_latest_;
  std::string topics_field_;

  std::string run_;
  /// A topic begins another life, counted from 1, once its symbol has expired. The latest is last.
  std::unordered_map<std::string, std::vector<Topic>> topics_;
  /// Of the signals that the subscription gave since the last heartbeat, and since the one before. A `seq`
  /// cannot tell of them while the start of their life is missing.
  std::unordered_set<std::size_t> recent_;
  std::unordered_set<std::size_t> less_recent_;
  std::string key_;
  /// The position in the run's signals before which nothing is missing, and how many have come since.
  std::optional<std::uint64_t> checked_;
  std::uint64_t came_ = 0;

  RecoveryLink* link_ = nullptr;  ///< of the message in hand
};

}  // namespace tapewarp
