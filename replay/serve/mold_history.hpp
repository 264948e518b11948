#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>

#include "feeds/decoders/itch/mold_packet.hpp"
#include "replay/descriptor.hpp"

namespace tapewarp {

/// The latest messages of a session, in a ring in a nameless file under TMPDIR. Any thread may call it.
class MoldHistory {
 public:
  /// Nearly four minutes at a million ticks a second.
  static constexpr std::uint64_t default_capacity = std::uint64_t{16} << 30;

  explicit MoldHistory(std::uint64_t capacity = default_capacity);

  /// Adds whole blocks, of no more bytes than the capacity.
  void append(std::string_view blocks);
  /// Appends to `out` a packet with as many of the requested messages as fit. Nothing if the first is not
  /// here.
  void answer(MoldHeader request, std::string& out);

 private:
  static constexpr std::uint64_t group = 64;  ///< messages for each entry of `offsets_`

  std::uint64_t capacity_;
  std::string name_;
  Descriptor file_;
  std::mutex mutex_;
  std::deque<std::uint64_t> offsets_;  ///< as if the file had no end
  std::uint64_t first_ = 1;            ///< the message at `offsets_[0]`
  std::uint64_t next_ = 1;
  std::uint64_t size_ = 0;
  // The bytes last read, from `cached_at_` on: a catch-up asks for one range after another.
  std::string cached_;
  std::uint64_t cached_at_ = 0;
};

}  // namespace tapewarp
