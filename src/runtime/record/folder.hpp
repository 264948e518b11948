#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/record/disk_file.hpp"
#include "runtime/record/settings.hpp"

namespace tapewarp {

/// A place between two blocks of a recording. Parts count from 1.
struct TapePosition {
  std::uint32_t part = 0;
  std::uint64_t offset = 0;

  bool operator==(const TapePosition&) const = default;
};

/// A tape or a checkpoint, and the part that its name gives.
struct RecordFile {
  std::uint32_t part = 0;
  std::string path;
};

/// 0 if it is gone: users move old tapes away while the daemon runs.
std::uint64_t size_of(const RecordFile& file);

/// The newest, and one to fall back on.
inline constexpr std::size_t checkpoints_for_restart = 2;

/// Oldest first. This takes no lock, so they may be removed at any moment.
std::vector<RecordFile> list_checkpoints(const std::string& folder);

/// The folder of one recording, locked against other processes. Files with names that are not of its making
/// are left alone. Any thread may use it.
class RecordFolder {
 public:
  /// The files that say how far the outputs have come.
  static constexpr std::string_view sent = "sent";
  static constexpr std::string_view written = "written";
  static constexpr std::string_view alerted = "alerted";
  static constexpr std::array progress_files{sent, written, alerted};

  /// Creates it, and removes what an earlier process left unfinished. Throws Error if it is in use.
  explicit RecordFolder(const std::string& path);

  const std::string& path() const { return folder_.path(); }
  std::string path_of(std::string_view name) const { return (path() + '/').append(name); }
  /// Both are oldest first.
  std::vector<RecordFile> tapes() const;
  std::vector<RecordFile> checkpoints() const;

  std::string new_tape_path(std::uint32_t part) const;
  std::string checkpoint_path(TapePosition position) const;
  /// Makes new names last.
  void sync() const { folder_.sync(); }

  /// Removes the oldest tapes and checkpoints beyond `keep`, but for those that a restart needs, and the
  /// checkpoints that are older than every tape.
  void prune(const SizeOrAge& keep) const;
  /// Removes the oldest tapes before `part` that are beyond `keep`.
  void prune_tapes(const SizeOrAge& keep, std::uint32_t part) const;

 private:
  DiskFile folder_;
};

}  // namespace tapewarp
