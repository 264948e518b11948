#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "replay/tape/encoder.hpp"
#include "runtime/record/folder.hpp"
#include "runtime/record/notes.hpp"
#include "runtime/record/tape_mirror.hpp"
#include "runtime/record/taped_so_far.hpp"

namespace tapewarp {

/// Writes the parts of a recording. What a call adds is with the kernel when it returns, so it outlives the
/// process, and a thread of the recorder's own takes it to the disk. One thread at a time uses it.
class Recorder {
 public:
  /// Goes on after `last_part`. The references outlive it.
  Recorder(const RecordFolder& folder, const RecordSettings& settings, const SymbolTable& symbols,
           std::uint64_t run, std::uint32_t last_part);

  /// It outlives the recorder.
  void set_mirror(TapeMirror* mirror) { mirror_ = mirror; }

  /// Ends the part in hand, if any, and starts the next.
  void begin(const Opening& opening);
  /// The same for a part that begins with another state.
  void begin(Opening opening, Onset onset, std::string_view state);
  /// Starts a part that is no part of the recording until `commit`, so that a crash leaves all of it or none.
  /// The symbol table must release no number meanwhile.
  void begin_tentative(const Opening& opening);
  void commit();

  /// `delivery` is an encoded Delivery, or empty.
  void add(std::string_view delivery, EventSpan ticks);
  void add_feed_event(std::string_view text);
  /// Ends the part in hand, and syncs.
  void close();

  /// Of the part in hand, or null before the first.
  const Opening* opening() const { return file_ ? &opening_ : nullptr; }
  std::uint64_t run() const { return run_; }
  TapePosition position() const { return {part_, encoder_->offset()}; }
  /// Of the part in hand.
  const std::vector<std::uint64_t>& name_blocks() const { return encoder_->name_blocks(); }
  /// For any thread. Returns once all that was added before the call is on the disk.
  void sync();
  /// For any thread.
  std::uint64_t bytes_written() const { return bytes_written_; }

  /// A recovery brings it up to the end of the earlier parts.
  TapedSoFar taped;

 private:
  void begin_with(const Opening& opening, std::string_view state);
  void open_part(const Opening& opening, std::string_view ending);
  void end_part();
  void write();
  void sync_periodically(const std::stop_token& stop);

  const RecordFolder& folder_;
  const RecordSettings& settings_;
  const SymbolTable& symbols_;
  const std::uint64_t run_;
  TapeMirror* mirror_ = nullptr;
  std::uint32_t part_;
  Opening opening_;
  bool tentative_ = false;
  Nanos part_began_ = 0;
  std::uint64_t opening_bytes_ = 0;
  std::uint32_t releases_ = 0;  // of the symbol table, when the part began
  std::unique_ptr<TapeEncoder> encoder_;
  std::shared_ptr<const DiskFile> file_;
  std::atomic<std::uint64_t> bytes_written_{0};

  std::mutex mutex_;                                       // for the two below
  std::vector<std::shared_ptr<const DiskFile>> unsynced_;  // the last is `file_`
  /// The kernel reports a failed sync once, and a later one would seem to succeed.
  std::exception_ptr sync_failure_;
  std::mutex syncing_;  // held for a whole sync, and for the member below
  std::shared_ptr<const DiskFile> last_named_;
  std::jthread syncer_;
};

}  // namespace tapewarp
