#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "feeds/byte_source.hpp"
#include "replay/tape/span.hpp"
#include "replay/tape/version1.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {

class PlainFile;
class ThreadPool;

/// A block that cannot be read, before the end of a tape.
class DamagedTape : public Error {
 public:
  DamagedTape(std::string name, std::uint64_t at, const char* cause);

  std::string path;
  std::uint64_t offset;
  const char* fault;
};

struct TapeReadOptions {
  /// Count damage and go on at the next whole block, rather than throw Error.
  bool skip_bad = false;
  TapeSpan span;
  /// Called within `read`, once all events before the note have been returned and none after it has.
  std::function<void(std::uint16_t kind, std::string_view text)> on_note;
  /// Reads a plain file's blocks in parallel. Readers on one thread may share it.
  std::shared_ptr<ThreadPool> pool;
  /// Whether `read` returns the events that it has before it takes in new names.
  bool pauses_at_names = false;
};

/// Gives all that is whole, and warns if the tape has no end. `symbols` and `context` outlive it.
class TapeReader final : public EventSource {
 public:
  /// Both read the header, and throw Error if it is damaged or of a later version.
  TapeReader(std::unique_ptr<ByteSource> bytes, TapeReadOptions options, SymbolTable& symbols,
             ReadContext& context);
  /// Large blocks can be read in parallel.
  TapeReader(std::unique_ptr<PlainFile> file, TapeReadOptions options, SymbolTable& symbols,
             ReadContext& context);

  std::size_t read(EventSpan out) override;
  ClockRules clock_rules() const override { return header_.rules; }
  void let_go(IdleSymbols& idle) override;

  /// For the parts of one run that are read in order: they share `migration`, which starts as null.
  void follow(std::shared_ptr<version1::Migration>& migration) {
    migration ? migration_ = migration : migration = migration_;
  }

  const TapeHeader& header() const { return header_; }
  const std::string& name() const { return bytes_->name(); }
  /// False if it is known from the start to have no further columns.
  bool may_have_further() const { return may_have_further_; }

 private:
  /// A block of events that was passed over, to be read in parallel with others.
  struct Job {
    BlockHeader header;
    std::uint64_t offset;
    TapeNames::Counts known;
    std::size_t filled_before;
    EventSpan to;
    bool done;
  };

  std::size_t read_round(EventSpan out);
  bool next_block(EventSpan out, std::size_t& filled);
  void seek_next_wanted();
  bool add_job(const BlockHeader& header, EventSpan out, std::size_t& filled);
  const char* take_events(const BlockHeader& header, std::string_view payload, EventSpan out,
                          std::size_t& filled);
  EventSpan place(std::size_t count, EventSpan room);
  bool run_job(const Job& job, std::vector<char>& room) const;
  void run_jobs(std::size_t& filled);
  void take_end();
  void end_torn();
  void pass_damage(const char* fault, std::size_t damaged_bytes);
  void advance(std::size_t bytes);

  std::unique_ptr<ByteSource> bytes_;
  PlainFile* file_ = nullptr;  // the same object, if it is one
  TapeReadOptions options_;
  ReadContext& context_;
  TapeHeader header_;
  TapeNames names_;
  std::shared_ptr<version1::Migration> migration_ = std::make_shared<version1::Migration>();
  std::uint64_t offset_ = 0;
  std::uint64_t whole_ = 0;
  std::uint64_t reported_ = 0;
  std::uint64_t suspect_ = 0;  // the offset of a block whose job failed
  bool may_have_further_ = true;
  bool ended_ = false;
  std::vector<Job> jobs_;
  std::vector<std::vector<char>> payloads_;  // by worker
  std::optional<EventBuffer> overflow_;      // for a block that the caller has no room for
  EventSpan waiting_;                        // what is left of that block
};

}  // namespace tapewarp
