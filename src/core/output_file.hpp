#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tapewarp/error.hpp"

namespace tapewarp {

/// Whoever read stdout has gone, as `head` does. Only a process that ignores SIGPIPE lives to see it.
class StdoutClosed : public Error {
 public:
  using Error::Error;
};

/// A buffered file that has its name only once it is complete. Each failure is an Error with path and cause.
class OutputFile {
 public:
  /// Starts `path`.part and removes an older `path`. Stdout, which is `-`, and whatever else is no regular
  /// file, such as /dev/null or a FIFO, is written in place. A symbolic link stays, and its target is
  /// replaced. A terminal gets `?` for control characters, since symbols come from outside.
  explicit OutputFile(const std::string& path, std::size_t buffer_bytes = std::size_t{1} << 18);
  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&&) = delete;
  /// Drops what is still buffered, since it could not report a failure.
  ~OutputFile();

  /// Room for `bytes`, valid until the next call. Fill some of it, and pass the end to `advance`.
  char* reserve(std::size_t bytes) {
    if (buffer_.size() - used_ < bytes) make_room(bytes);
    return buffer_.data() + used_;
  }
  void advance(const char* end) { used_ = end - buffer_.data(); }
  void write(std::string_view bytes);
  void flush();
  /// For a caller that draws on the terminal, and masks what it quotes.
  void pass_controls() { masks_controls_ = false; }

  /// Ends an incomplete file: flushes and closes it, and leaves it named `.part`. Harmless when repeated.
  void close();
  /// Ends a complete file: closes it and gives it its name. Refuses if a write has ever failed.
  void commit();

  /// What is being written, for messages: `NAME.part`, the name of a device, or `stdout`.
  const std::string& name() const { return name_; }

 private:
  void open_part(const std::string& path);
  void make_room(std::size_t bytes);
  void reserve_disk(std::size_t bytes);
  void write_through(std::string_view bytes);
  [[noreturn]] void fail(std::string_view action);

  std::string name_;
  std::string final_name_;  ///< empty if written in place
  int descriptor_ = -1;
  bool is_stdout_ = false;
  bool masks_controls_ = false;
  bool failed_ = false;
  std::vector<char> buffer_;
  std::size_t used_ = 0;
  bool reserves_disk_ = false;
  std::size_t written_ = 0;
  std::size_t reserved_ = 0;  ///< up to where the disk has room set aside, or 0
};

}  // namespace tapewarp
