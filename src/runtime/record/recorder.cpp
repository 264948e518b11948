#include "runtime/record/recorder.hpp"

#include <fcntl.h>

#include <chrono>
#include <filesystem>

#include "core/steady_clock.hpp"

namespace tapewarp {

Recorder::Recorder(const RecordFolder& folder, const RecordSettings& settings, const SymbolTable& symbols,
                   std::uint64_t run, std::uint32_t last_part)
    : folder_(folder),
      settings_(settings),
      symbols_(symbols),
      run_(run),
      part_(last_part),
      syncer_([this](const std::stop_token& stop) { sync_periodically(stop); }) {}

void Recorder::begin(const Opening& opening) {
  begin_with(opening, {});
}

void Recorder::begin(Opening opening, Onset onset, std::string_view state) {
  begin_with({opening.formulas, opening.warm_up, onset, state.size()}, state);
  opening_ = std::move(opening);
}

void Recorder::begin_with(const Opening& opening, std::string_view state) {
  constexpr std::size_t note_bytes = std::size_t{1} << 20;
  const std::string delivery = mirror_ != nullptr ? mirror_->begin(opening, state) : "";
  if (file_) end_part();
  open_part(opening, "");
  for (std::size_t at = 0; at < state.size(); at += note_bytes) {
    encoder_->add_note(static_cast<std::uint16_t>(NoteKind::state), state.substr(at, note_bytes));
    write();
  }
  opening_bytes_ = encoder_->offset();
  if (delivery.empty()) return;
  encoder_->add_note(static_cast<std::uint16_t>(NoteKind::delivery), delivery);
  write();
}

void Recorder::begin_tentative(const Opening& opening) {
  open_part(opening, unfinished_ending);
  tentative_ = true;
}

void Recorder::commit() {
  close();
  std::filesystem::rename(file_->path(), std::filesystem::path(file_->path()).replace_extension());
  tentative_ = false;
  open_part(opening_, "");
}

void Recorder::add(std::string_view delivery, EventSpan ticks) {
  std::string mirrored;
  if (mirror_ != nullptr) delivery = mirrored = mirror_->add(delivery, ticks);
  const bool full = encoder_->offset() - opening_bytes_ >= settings_.rotate.bytes ||
                    steady_now() - part_began_ >= settings_.rotate.age;
  // A tape names each of its numbers once, and so its reader holds no more symbols than the daemon did.
  if ((full || releases_ != symbols_.releases()) && !tentative_) {
    end_part();
    open_part(opening_, "");
  }
  if (!delivery.empty()) encoder_->add_note(static_cast<std::uint16_t>(NoteKind::delivery), delivery);
  encoder_->add_events(ticks);
  if (ticks.count > 0) taped.add(ticks);
  write();
}

void Recorder::add_feed_event(std::string_view text) {
  if (mirror_ != nullptr) mirror_->add_feed_event(text);
  encoder_->add_note(static_cast<std::uint16_t>(NoteKind::feed_event), text);
  write();
}

void Recorder::close() {
  end_part();
  sync();
}

void Recorder::sync() {
  const std::scoped_lock one_at_a_time(syncing_);
  std::unique_lock lock(mutex_);
  if (sync_failure_) std::rethrow_exception(sync_failure_);
  if (unsynced_.empty()) return;
  const auto files = std::exchange(unsynced_, {unsynced_.back()});
  lock.unlock();
  try {
    for (const auto& file : files) file->sync();
    if (std::exchange(last_named_, files.back()) != files.back()) folder_.sync();
  } catch (...) {
    lock.lock();
    sync_failure_ = std::current_exception();
    throw;
  }
}

void Recorder::open_part(const Opening& opening, std::string_view ending) {
  opening_ = opening;
  file_ = std::make_shared<const DiskFile>(folder_.new_tape_path(++part_).append(ending),
                                           O_WRONLY | O_CREAT | O_EXCL);
  // The jumps that are on the tape have been accepted.
  const TapeHeader header{{opening.formulas.grace, never, opening.formulas.late}, run_, part_};
  encoder_ = std::make_unique<TapeEncoder>(symbols_, header);
  encoder_->add_note(static_cast<std::uint16_t>(NoteKind::opening), encode_opening(opening));
  write();
  opening_bytes_ = encoder_->offset();
  part_began_ = steady_now();
  releases_ = symbols_.releases();
  const std::scoped_lock lock(mutex_);
  unsynced_.push_back(file_);
}

void Recorder::end_part() {
  encoder_->add_end();
  write();
}

void Recorder::write() {
  file_->write_at(encoder_->offset() - encoder_->bytes().size(), encoder_->bytes());
  bytes_written_ += encoder_->bytes().size();
  encoder_->clear();
  const std::scoped_lock lock(mutex_);
  if (sync_failure_) std::rethrow_exception(sync_failure_);
}

void Recorder::sync_periodically(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  const std::chrono::nanoseconds interval(settings_.sync);
  try {
    while (!stopped.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) sync();
  } catch (const Error&) {
    // The next write throws it.
    return;
  }
}

}  // namespace tapewarp
