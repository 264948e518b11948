#include "core/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "core/printable.hpp"

namespace tapewarp {
namespace {

/// The name that the finished file takes, or empty if `path` is to be written in place.
std::string replaceable_name(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return path;
  if (!S_ISREG(status.st_mode)) return {};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISLNK(status.st_mode)) return path;
  // Such as /dev/stdout: the file behind it is open in another process, which would not follow a rename.
  if (path.starts_with("/dev/") || path.starts_with("/proc/")) return {};
  std::array<char, PATH_MAX> target{};
  return ::realpath(path.c_str(), target.data()) != nullptr ? target.data() : path;
}

}  // namespace

OutputFile::OutputFile(const std::string& path, std::size_t buffer_bytes)
    : name_(path), is_stdout_(path == "-"), buffer_(buffer_bytes) {
  if (is_stdout_) {
    name_ = "stdout";
    descriptor_ = STDOUT_FILENO;
  } else if (const std::string target = replaceable_name(path); target.empty()) {
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) fail("open");
  } else {
    try {
      open_part(target);
    } catch (const Error&) {
      if (descriptor_ >= 0) ::close(descriptor_);
      throw;
    }
  }
  masks_controls_ = ::isatty(descriptor_) != 0;
}

void OutputFile::open_part(const std::string& path) {
  // A daemon appends to the file itself.
  if (const int earlier = ::open(path.c_str(), O_RDONLY | O_CLOEXEC); earlier >= 0) {
    const bool is_busy = ::flock(earlier, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    ::close(earlier);
    if (is_busy) throw Error(fmt::format("cannot replace {}: another run is writing it", path));
  }
  final_name_ = path;
  name_ = path + ".part";
  // Not O_TRUNC: the file may be that of a run which is still going.
  descriptor_ = ::open(name_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail("create");
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(fmt::format("cannot create {}: another run is writing it", name_));
  }
  // Only if need be: on ext4, closing a file that was truncated waits for the disk to take its bytes.
  if (::lseek(descriptor_, 0, SEEK_END) > 0 &&
      (::ftruncate(descriptor_, 0) != 0 || ::lseek(descriptor_, 0, SEEK_SET) != 0) && errno != EINVAL)
    fail("empty");
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) fail(fmt::format("replace {} with", path));
  struct statfs system {};
  reserves_disk_ = ::fstatfs(descriptor_, &system) == 0 && system.f_type == EXT4_SUPER_MAGIC;
}

OutputFile::OutputFile(OutputFile&& other) noexcept
    : name_(std::move(other.name_)),
      final_name_(std::move(other.final_name_)),
      descriptor_(std::exchange(other.descriptor_, -1)),
      is_stdout_(other.is_stdout_),
      masks_controls_(other.masks_controls_),
      failed_(other.failed_),
      buffer_(std::move(other.buffer_)),
      used_(std::exchange(other.used_, 0)),
      reserves_disk_(other.reserves_disk_),
      written_(other.written_),
      reserved_(other.reserved_) {}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0 && !is_stdout_) ::close(descriptor_);
}

void OutputFile::write(std::string_view bytes) {
  if (bytes.size() >= buffer_.size()) {
    flush();
    write_through(bytes);
  } else {
    char* out = reserve(bytes.size());
    advance(out + bytes.copy(out, bytes.size()));
  }
}

void OutputFile::flush() {
  write_through({buffer_.data(), std::exchange(used_, 0)});
}

void OutputFile::close() {
  if (descriptor_ < 0) return;
  flush();
  if (reserved_ > written_ && ::ftruncate(descriptor_, static_cast<off_t>(written_)) != 0) fail("write");
  const int descriptor = std::exchange(descriptor_, -1);
  if (!is_stdout_ && ::close(descriptor) != 0) fail("write");
}

void OutputFile::commit() {
  if (failed_) throw Error(fmt::format("{} is incomplete: a write failed", name_));
  close();
  if (final_name_.empty()) return;
  if (std::rename(name_.c_str(), final_name_.c_str()) != 0) fail("rename");
  name_ = std::exchange(final_name_, {});
}

void OutputFile::make_room(std::size_t bytes) {
  flush();
  if (buffer_.size() < bytes) buffer_.resize(2 * bytes);
}

/// ext4 takes bytes a fifth sooner into room that is set aside. Other file systems would cease to compress
/// them.
void OutputFile::reserve_disk(std::size_t bytes) {
  constexpr std::size_t step = std::size_t{16} << 20;
  if (!reserves_disk_ || written_ < 4 * step || written_ + bytes <= reserved_) return;
  reserved_ = written_ + bytes + step;
  reserves_disk_ = ::fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, static_cast<off_t>(written_),
                               static_cast<off_t>(bytes + step)) == 0;
}

void OutputFile::write_through(std::string_view bytes) {
  reserve_disk(bytes.size());
  std::string masked;
  if (masks_controls_) bytes = masked = printable(bytes, layout_controls);
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
      written_ += written;
    } else if (errno == EAGAIN) {
      // Stdout is inherited, and its other users may have made it non-blocking.
      pollfd writable{descriptor_, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      fail("write");
    }
  }
}

void OutputFile::fail(std::string_view action) {
  const int cause = errno;
  failed_ = true;
  const std::string message =
      fmt::format("cannot {} {}: {}", action, name_, std::generic_category().message(cause));
  if (is_stdout_ && cause == EPIPE) throw StdoutClosed(message);
  throw Error(message);
}

}  // namespace tapewarp
