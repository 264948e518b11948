#pragma once

#include <fcntl.h>

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>

#include "runtime/record/folder.hpp"

namespace tapewarp {

/// The recording's file `alerted`: how many of a run's signals need no alert any more. A power cut may leave
/// it too low, which only repeats alerts.
class SettledCount {
 public:
  SettledCount(const RecordFolder& folder, std::uint64_t run)
      : file_(folder.path_of(RecordFolder::alerted), O_RDWR | O_CREAT), run_(run) {}

  /// Nothing if no earlier process of this run had a webhook.
  std::optional<std::uint64_t> read() const {
    Stored found{};
    const std::size_t bytes =
        file_.read(sizeof found).copy(reinterpret_cast<char*>(found.data()), sizeof found);
    return bytes == sizeof found && found[0] == run_ ? std::optional(found[1]) : std::nullopt;
  }

  /// For any thread. `count` is asked under a lock, so that no older number replaces a newer one.
  template <class Count>
  void write(Count count) {
    const std::scoped_lock lock(mutex_);
    const Stored stored{run_, count()};
    file_.write_at(0, {reinterpret_cast<const char*>(stored.data()), sizeof stored});
  }

  void sync() const { file_.sync(); }

 private:
  using Stored = std::array<std::uint64_t, 2>;

  DiskFile file_;
  std::uint64_t run_;
  std::mutex mutex_;
};

}  // namespace tapewarp
