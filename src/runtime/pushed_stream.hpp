#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "replay/jump_guard.hpp"
#include "runtime/options.hpp"
#include "runtime/runtime.hpp"

namespace tapewarp {

/// A stream whose events the caller brings, some at a time, as the users of the C++ library and of Python's
/// `Engine` do. It gives what a replay of them all from stdin gives.
class PushedStream {
 public:
  /// The options' grace and max_jump override the configuration's. `context` outlives this.
  PushedStream(const Config& config, const RunOptions& options, ReadContext& context);
  ~PushedStream();

  /// Throws UsageError in a child process that has inherited this.
  Runtime& runtime();
  const Plan& plan() const { return runtime_->plan(); }
  /// A symbol's number holds until the next flush.
  SymbolTable& symbols() { return symbols_; }
  /// For a caller who keeps anything by those numbers. It is called within a flush.
  using OnRelease = std::function<void(const IdleSymbols&)>;
  OnRelease on_release = [](const IdleSymbols&) {};

  /// Throws UsageError if it has finished or failed, is in the middle of computing, or was inherited.
  void check_ready() const {
    if (phase_ != Phase::ready || is_inherited()) refuse();
  }

  // The queue. Nothing in it counts before a flush.

  /// Returns its row, which has a cell for each further column of the plan, until the next call.
  EventSpan push(const Event& event) {
    if (end_ == queue_.span().count) grow();
    const EventSpan row = queue_.span().subspan(end_++, 1);
    row.set(0, event);
    return row;
  }
  /// Queues all of `source`, or nothing if that throws.
  void push_all(EventSource& source);
  /// Moves the clock as an event at `time` would. Throws UsageError if that is out of range.
  void push_clock(Nanos time);
  std::size_t queued() const { return end_ - first_row; }

  /// Computes the queue. `sink` gets all results, on this thread, before it returns.
  void flush(Sink& sink) { compute(sink, Phase::ready); }
  /// The same, and ends the input, which closes the last bars.
  void finish(Sink& sink) { compute(sink, Phase::finished); }

  /// All that was flushed, in the form of saved_stream.hpp.
  std::string save();
  /// Takes that up, from any back end, before anything is pushed. Other formulas take it as in a reload with
  /// no tape; it warns of the frames that lack a past, and returns their names. Damage is an Error that
  /// changes nothing.
  std::vector<std::string> restore(std::string_view saved);

 private:
  enum class Phase : std::uint8_t { ready, computing, failed, finished };
  /// Row 0 is left free for an event that the guard holds.
  static constexpr std::size_t first_row = 1;

  bool is_inherited() const { return forks != forks_at_start_; }
  [[noreturn]] void refuse() const;
  EventBuffer make_queue(std::size_t rows) const;
  void grow();
  void compute(Sink& sink, Phase next);
  /// Empties the queue, and returns the rows that the guard accepts.
  EventSpan take_accepted(bool is_last);

  /// Counts up in each child process. Each push looks at it, for which `getpid` would be too slow.
  static inline unsigned forks = 0;

  unsigned forks_at_start_ = forks;
  ReadContext& context_;
  Nanos grace_;
  Nanos max_jump_;
  JumpGuard guard_{grace_, max_jump_};
  SymbolTable symbols_;
  std::unique_ptr<Runtime> runtime_;
  EventBuffer queue_;
  std::size_t end_ = first_row;
  Phase phase_ = Phase::ready;
  bool has_state_ = false;
};

}  // namespace tapewarp
