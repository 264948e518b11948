#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/webhook/webhook.hpp"
#include "runtime/observer.hpp"
#include "runtime/record/recording.hpp"
#include "runtime/record/written_files.hpp"
#include "runtime/sink_list.hpp"
#include "sinks/files/csv_sinks.hpp"
#include "sinks/files/live_printer.hpp"
#include "sinks/send/live_publisher.hpp"

namespace tapewarp {

/// Where the daemon's results go: the publisher, the webhook, the `--out` files or stdout, and the
/// `SinkList`. It knows which signals an earlier process may have sent. Methods are for the sinks' thread
/// unless they say otherwise.
class Outputs {
 public:
  /// Binds the sockets, and touches no file. `saved` is from a checkpoint made under `plan`, or empty.
  /// `recording` may be null; it and `symbols` outlive this.
  Outputs(const Plan& plan, SymbolTable& symbols, std::optional<LivePublisherOptions> publish,
          Recording* recording, std::string_view saved);
  /// Comes before `open`, and before other threads ask. It too touches no file.
  void add_webhook(const std::optional<WebhookConfig>& config);
  /// Opens the files and the other sinks. `context` outlives this.
  void open(OutputOptions options, ReadContext& context);

  /// Null if there is none.
  LivePublisher* publisher() const { return publisher_.get(); }
  Webhook* webhook() const { return webhook_.get(); }
  /// For any thread.
  PrinterStats printer_stats() const;
  /// A warm-up gives no rows, and only keeps `status/` alive.
  std::vector<Sink*> sinks(bool warm_up);
  void set_plan(const Plan& plan);
  /// As `Sink::forget`.
  void forget(std::span<const SymbolId> symbols);

  /// These two enclose the replay of a tape's tail. `counts_on` is false if the signals' count starts anew.
  void begin_recovery(bool counts_on);
  void caught_up();
  /// For a recovery that could not compute all of the tape: the files keep the rows that they have.
  void keep_written_rows();
  /// Waits a moment after the bind, for subscribers that were there before this process.
  void let_readers_connect();

  /// In a cluster, nothing but `status/` leaves between these two. Signals from `position` on are then sent.
  void stand_by();
  void lead(std::uint64_t position);
  /// The run's signals before the checkpoint that this began at.
  std::uint64_t signals_at_start() const { return signals_at_start_; }
  /// What another daemon can take up of `saved`.
  static std::string without_files(std::string_view saved);

  /// For any thread.
  void announce(std::string_view state, std::string_view feed, std::string_view detail);
  SinkState save();
  /// Finishes every sink, and then throws the first failure.
  void finish(bool complete);

 private:
  void count_signals(const Results& results);
  void reopen_if_wanted();

  const Plan* plan_;
  SymbolTable& symbols_;
  Recording* recording_;
  SentCount* sent_;
  bool rows_go_on_;            // false if the recording has lost its beginning
  std::uint64_t signals_ = 0;  // of the whole run
  std::uint64_t signals_at_start_ = 0;
  // An output that this process lacks keeps its state for a later one.
  std::string saved_files_;
  std::string saved_publisher_;
  std::string saved_webhook_;
  std::uint64_t run_;  // unless the saved state has another
  std::unique_ptr<LivePublisher> publisher_;
  std::unique_ptr<Webhook> webhook_;
  std::optional<WrittenFiles> ledger_;
  std::unique_ptr<AppendingSink> files_;
  std::atomic<bool>* reopen_wanted_ = nullptr;
  std::unique_ptr<LivePrinter> printer_;
  std::atomic<bool> prints_{false};  // for other threads, once `printer_` is there
  SinkList others_;
  bool recovering_ = false;
  bool has_caught_up_ = false;
  Observer counter_;
  Observer heartbeat_;
};

}  // namespace tapewarp
