#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "feeds/decoders/itch/mold_packet.hpp"

namespace tapewarp {

/// The sequence numbers from `first` up to, but not, `end`.
struct MoldRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;

  bool empty() const { return first >= end; }
};

/// Decides what to ask a request server for. An answer is one packet, so a long gap is cut into ranges that
/// should each just fit, and many are asked for at once.
class MoldRequests {
 public:
  /// Returns the first run of missing messages within a range, or an empty one.
  using FindMissing = std::function<MoldRange(MoldRange)>;

  /// `window` is how many answers may be on their way.
  explicit MoldRequests(std::size_t window) : window_(window) {}

  /// Appends what to ask for now, of what is missing in `wanted`.
  void plan(MoldRange wanted, const FindMissing& find_missing, Nanos now, std::vector<MoldRange>& out);
  /// Returns whether it was waited for.
  bool answered(const MoldPacket& answer, Nanos now);

 private:
  static constexpr Nanos least_patience = 20 * millisecond;
  static constexpr Nanos most_patience = 320 * millisecond;
  static constexpr double full_answer = mold_packet_bytes - mold_header_bytes;

  std::size_t window_;
  std::deque<MoldRange> sent_;   ///< unanswered, oldest first
  std::deque<MoldRange> again_;  ///< lost, or left over by a short answer
  std::uint64_t asked_to_ = 0;
  Nanos waiting_since_ = 0;
  Nanos patience_ = least_patience;
  // Estimates.
  double answer_bytes_ = full_answer;
  double message_bytes_ = 36;
};

}  // namespace tapewarp
