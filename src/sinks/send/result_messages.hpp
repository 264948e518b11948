#pragma once

#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "sinks/send/reader_event.hpp"
#include "sinks/send/sequences.hpp"
#include "sinks/send/subscriptions.hpp"
#include "sinks/step_order.hpp"
#include "sinks/wire/message_encoder.hpp"

namespace tapewarp {

/// Where a publisher takes its messages.
class MessageSender {
 public:
  virtual ~MessageSender() = default;
  virtual void send(Message message) = 0;
  /// Gets each signal, subscribed or not, without `position` and `repeat`.
  virtual void keep(Message /*signal*/, std::uint64_t /*seq*/) {}
  /// Called every few hundred rows, because a large batch can take seconds to send.
  virtual void between_rows() = 0;
};

/// Numbers results, and makes messages of those that somebody subscribes to, alike in a replay and live.
class ResultMessages {
 public:
  /// `plan` lasts until `set_plan`, and `symbols` outlives this. Only if it `keeps` is `MessageSender::keep`
  /// called.
  ResultMessages(const Plan& plan, const SymbolTable& symbols, std::string run, Sequences sequences,
                 bool keeps);

  void set_plan(const Plan& plan);
  /// As in LivePublisher.
  void mark_repeats(std::uint64_t count) { repeats_ = count; }
  void mark_repeats_until(Nanos time) { repeats_until_ = time; }
  void set_signals_only(bool on) { signals_only_ = on; }
  bool signals_only() const { return signals_only_; }

  /// Takes effect at `refresh`.
  void note(const ReaderEvent& event);
  void refresh() { subscriptions_.refresh(); }
  const std::shared_ptr<const Demand>& demand() const { return subscriptions_.demand(); }

  void write(const Results& results, MessageSender& sender);
  /// Their topics count from 1 again.
  void forget(std::span<const SymbolId> symbols) {
    sequences_.forget(symbols);
    subscriptions_.forget(symbols);
  }
  /// The next message of `status/`, valid until the next call. `fields` is empty or starts with a comma.
  Message status(std::string_view state, std::string_view fields = {});

  const std::string& run() const { return run_; }
  const Sequences& sequences() const { return sequences_; }

 private:
  bool sends_values(FrameId frame, const FrameRows& rows, std::size_t row);
  bool sends_table(FrameId frame, const FrameRows& rows, std::size_t row) const;
  void send_row(FrameId frame, const FrameRows& rows, std::size_t row, MessageSender& sender);

  const SymbolTable& symbols_;
  std::string run_;
  Sequences sequences_;
  Subscriptions subscriptions_;
  bool keeps_;
  bool signals_only_ = false;
  std::uint64_t repeats_ = 0;
  Nanos repeats_until_ = std::numeric_limits<Nanos>::min();

  const Plan* plan_ = nullptr;
  std::unique_ptr<MessageEncoder> encoder_;
  std::unique_ptr<StepOrder> order_;
  std::vector<bool> sends_tables_;  ///< by frame, for the batch in hand
};

}  // namespace tapewarp
