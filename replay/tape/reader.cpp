#include "replay/tape/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/thread_pool.hpp"
#include "replay/read_buffer.hpp"
#include "replay/tape/event_block.hpp"
#include "replay/tape/plain_file.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

/// Smaller blocks are cheaper to take from the file's window than to read with a call each.
constexpr std::size_t min_job_rows = 1024;

bool ends_without_further(PlainFile& file) {
  if (file.size() < tape_header_bytes + sizeof(BlockHeader)) return false;
  const std::uint64_t offset = file.size() - sizeof(BlockHeader);
  std::array<char, sizeof(BlockHeader)> bytes{};
  file.read_at(offset, bytes);
  const std::optional<BlockHeader> last = block_header_in({bytes.data(), bytes.size()}, offset);
  return last && last->type == BlockType::end && last->detail == no_further_columns;
}

/// Returns how many rows are left.
std::size_t drop_lost_symbols(const EventSpan& events) {
  std::vector<std::uint32_t> kept;
  for (std::uint32_t i = 0; i < events.count; ++i) {
    if (events.symbol()[i] != lost_symbol) kept.push_back(i);
  }
  events.gather(events, kept);
  return kept.size();
}

}  // namespace

DamagedTape::DamagedTape(std::string name, std::uint64_t at, const char* cause)
    : Error(fmt::format("{}: offset {}: {}; --skip-bad reads the rest of the tape", name, at, cause)),
      path(std::move(name)),
      offset(at),
      fault(cause) {}

TapeReader::TapeReader(std::unique_ptr<ByteSource> bytes, TapeReadOptions options, SymbolTable& symbols,
                       ReadContext& context)
    : bytes_(std::move(bytes)), options_(std::move(options)), context_(context), names_(symbols) {
  if (const auto header = decode_tape_header(bytes_->peek(tape_header_bytes), name())) {
    header_ = *header;
    advance(tape_header_bytes);
    whole_ = offset_;
  } else {
    end_torn();
  }
}

TapeReader::TapeReader(std::unique_ptr<PlainFile> file, TapeReadOptions options, SymbolTable& symbols,
                       ReadContext& context)
    : TapeReader(std::unique_ptr<ByteSource>(std::move(file)), std::move(options), symbols, context) {
  file_ = static_cast<PlainFile*>(bytes_.get());
  context.counts.work_total += file_->size();
  may_have_further_ = ended_ || !ends_without_further(*file_);
  file_->rest();
}

std::size_t TapeReader::read(EventSpan out) {
  std::size_t filled = 0;
  while (filled == 0 && !context_.stop && (waiting_.count != 0 || !ended_)) filled = read_round(out);
  if (filled == 0 && ended_ && migration_->has_further()) migration_->end_further(out.first(++filled));
  if (file_ != nullptr) {
    const std::uint64_t reached = ended_ ? file_->size() : offset_;
    context_.counts.work_done += reached - std::exchange(reported_, reached);
  }
  return filled;
}

void TapeReader::let_go(IdleSymbols& idle) {
  // The migration may hold numbers of the parts before.
  if (header_.version == 1) idle.keep_all();
  for (const SymbolId symbol : names_.symbols()) {
    if (symbol != lost_symbol) idle.keep(symbol);
  }
}

std::size_t TapeReader::read_round(EventSpan out) {
  std::size_t filled = 0;
  const auto give_waiting = [&] {
    if (waiting_.count != 0) filled += move_rows(waiting_, out.from(filled));
  };
  give_waiting();
  while (filled < out.count && waiting_.count == 0 && !ended_ && !context_.stop && next_block(out, filled)) {
  }
  run_jobs(filled);
  give_waiting();
  return filled;
}

// Whatever is not events or names (a note, damage, a wait, the end) is left until the caller has the events
// before it, and returns false. So nothing depends on how many events are read at a time.
bool TapeReader::next_block(EventSpan out, std::size_t& filled) {
  const bool caught_up = filled == 0;
  const auto cut_short = [&] {
    if (caught_up) end_torn();
    return false;
  };
  const auto damaged = [&](const char* fault, std::size_t bytes) {
    if (caught_up) pass_damage(fault, bytes);
    return false;
  };

  if (offset_ < options_.span.start) seek_next_wanted();
  if (offset_ >= options_.span.end) {
    ended_ = caught_up;
    return false;
  }
  if (!caught_up && bytes_->would_wait(sizeof(BlockHeader))) return false;
  const std::string_view start = bytes_->peek(sizeof(BlockHeader));
  if (start.size() < sizeof(BlockHeader)) return cut_short();
  const std::optional<BlockHeader> found = block_header_in(start, offset_);
  if (!found) return damaged("a block's header is damaged", sizeof(BlockHeader));
  const BlockHeader& header = *found;

  const std::size_t bytes = header.total_bytes();
  const bool wanted = offset_ >= options_.span.start;
  if (!wanted && (offset_ + bytes > options_.span.start || header.type == BlockType::end)) {
    throw Error(fmt::format("{}: no block starts at offset {}", name(), options_.span.start));
  }
  if (file_ != nullptr && header.type == BlockType::events && offset_ + bytes <= file_->size() &&
      (!wanted || add_job(header, out, filled))) {
    advance(bytes);
    whole_ = offset_;
    return true;
  }

  if (!caught_up && bytes_->would_wait(bytes)) return false;
  const std::string_view block = bytes_->peek(bytes);
  if (block.size() < bytes) return cut_short();
  const std::string_view payload = block.substr(sizeof header, header.payload_bytes);
  const char* fault = nullptr;
  if (checksum(payload) != header.payload_checksum) {
    fault = "a block does not match its checksum";
  } else if (header.type == BlockType::events && wanted) {
    // A job that fails is gone back to, and what the migration has seen since could not be taken back.
    if (header_.version == 1 && !jobs_.empty()) return false;
    fault = take_events(header, payload, out, filled);
  } else if (header.type == BlockType::note && wanted && options_.on_note) {
    if (!caught_up) return false;
    options_.on_note(header.detail, payload);
  } else if (header.type == BlockType::end) {
    if (!caught_up) return false;
    advance(bytes);
    take_end();
    return false;
  } else {
    if (!caught_up && options_.pauses_at_names) return false;
    fault = names_.take(header, payload);
  }
  if (fault != nullptr) return damaged(fault, bytes);
  advance(bytes);
  whole_ = offset_;
  return true;
}

void TapeReader::seek_next_wanted() {
  const TapeSpan& span = options_.span;
  if (file_ == nullptr || !span.name_blocks || span.start > file_->size()) return;
  const auto names = std::ranges::lower_bound(*span.name_blocks, offset_);
  whole_ = offset_ = names != span.name_blocks->end() ? std::min(*names, span.start) : span.start;
  file_->seek(offset_);
}

/// Where a block of `count` events goes: to `room` if it fits, else to `waiting_`, whose count the caller
/// sets.
EventSpan TapeReader::place(std::size_t count, EventSpan room) {
  if (count <= room.count) return room.first(count);
  if (!overflow_ || overflow_->span().count < count) overflow_.emplace(count);
  waiting_ = overflow_->span().first(0);
  return overflow_->span().first(count);
}

bool TapeReader::add_job(const BlockHeader& header, EventSpan out, std::size_t& filled) {
  if (header.count < min_job_rows || header.count > max_block_rows || names_.some_lost() ||
      offset_ == suspect_ || migration_->has_seen_parts())
    return false;
  const EventSpan to = place(header.count, out.from(filled));
  if (header_.version == 1) {
    if (!version1::prepare_plain_ticks(header, to)) return false;
  } else {
    const std::string_view start = bytes_->peek(sizeof header + directory_bytes(header));
    add_block_columns(start.substr(std::min(sizeof header, start.size()), directory_bytes(header)), names_,
                      to);
  }
  jobs_.push_back({header, offset_, names_.counts(), filled, to});
  (header.count <= out.count - filled ? filled : waiting_.count) += header.count;
  return true;
}

const char* TapeReader::take_events(const BlockHeader& header, std::string_view payload, EventSpan out,
                                    std::size_t& filled) {
  if (header.count == 0 || header.count > max_block_rows) return "a block has no events, or more than 65536";
  const std::size_t rows = header.count + (header_.version == 1 ? 1 : 0);
  EventSpan events = place(rows, out.from(filled));
  std::uint64_t lost = 0;
  if (header_.version == 1) {
    if (const char* fault = migration_->take_block(header, payload, names_, events, lost)) return fault;
  } else {
    add_block_columns(payload.substr(0, directory_bytes(header)), names_, events);
    if (const char* fault = decode_events(header, payload, names_, names_.counts(), events)) return fault;
    if (names_.some_lost()) events.count = drop_lost_symbols(events);
    lost = rows - events.count;
  }
  context_.counts.malformed += lost;
  (rows <= out.count - filled ? filled : waiting_.count) += events.count;
  return nullptr;
}

bool TapeReader::run_job(const Job& job, std::vector<char>& room) const {
  if (room.size() < job.header.payload_bytes) room.resize(job.header.payload_bytes);
  const std::string_view payload(room.data(), job.header.payload_bytes);
  if (!file_->read_at(job.offset + sizeof(BlockHeader), {room.data(), payload.size()}) ||
      checksum(payload) != job.header.payload_checksum)
    return false;
  if (header_.version == 1) return version1::take_plain_ticks(payload, names_, job.known, job.to);
  return decode_events(job.header, payload, names_, job.known, job.to) == nullptr;
}

void TapeReader::run_jobs(std::size_t& filled) {
  if (jobs_.empty()) return;
  payloads_.resize(options_.pool ? options_.pool->size() : 1);
  const auto run = [this](std::size_t index, unsigned worker) {
    jobs_[index].done = run_job(jobs_[index], payloads_[worker]);
  };
  if (options_.pool) {
    options_.pool->run(jobs_.size(), run);
  } else {
    for (std::size_t index = 0; index < jobs_.size(); ++index) run(index, 0);
  }
  // Go back to a block that failed, and let the serial path find what to say about it.
  if (const auto failed = std::ranges::find(jobs_, false, &Job::done); failed != jobs_.end()) {
    suspect_ = whole_ = offset_ = failed->offset;
    file_->seek(offset_);
    names_.go_back_to(failed->known);
    filled = failed->filled_before;
    waiting_.count = 0;
  }
  jobs_.clear();
}

void TapeReader::take_end() {
  ended_ = true;
  if (bytes_->peek(1).empty()) return;
  const std::string message =
      fmt::format("{}: offset {}: more follows the end of the tape; give each tape as a file of its own",
                  name(), offset_);
  if (!options_.skip_bad) throw Error(message);
  ++context_.counts.malformed;
  context_.warn(message);
}

void TapeReader::end_torn() {
  ended_ = true;
  if (context_.stop) return;
  if (whole_ < options_.span.start) {
    throw Error(fmt::format("{}: the tape ends before offset {}", name(), options_.span.start));
  }
  if (options_.span.may_grow) return;
  context_.warn(
      fmt::format("{}: the tape is cut short or still being written; read all that is whole, to "
                  "offset {}",
                  name(), whole_));
}

/// `damaged_bytes` is the block's length, or only its header's if that cannot be trusted.
void TapeReader::pass_damage(const char* fault, std::size_t damaged_bytes) {
  const std::uint64_t begin = offset_;
  const auto refuse = [&] {
    if (!options_.skip_bad) throw DamagedTape(name(), begin, fault);
  };

  // A crash can leave a file longer than what reached the disk, so damage that runs into zeros up to the end
  // of the file is a torn tail.
  bool zeros = bytes_->peek(damaged_bytes)[damaged_bytes - 1] == 0;
  for (advance(damaged_bytes); !context_.stop; advance(1)) {
    if (!zeros) refuse();
    const std::string_view rest = bytes_->peek(sizeof(BlockHeader));
    ended_ = rest.empty();
    if (ended_ || block_header_in(rest, offset_)) break;
    zeros = zeros && rest[0] == 0;
  }
  if (context_.stop || (ended_ && zeros)) return end_torn();
  refuse();
  names_.note_damage();
  ++context_.counts.malformed;
  context_.warn(fmt::format("{}: offset {}: {}; skipped {} bytes", name(), begin, fault, offset_ - begin));
}

void TapeReader::advance(std::size_t bytes) {
  bytes_->consume(bytes);
  offset_ += bytes;
}

}  // namespace tapewarp
