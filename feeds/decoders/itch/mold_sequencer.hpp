#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "feeds/decoders/itch/mold_packet.hpp"
#include "feeds/decoders/itch/mold_requests.hpp"

namespace tapewarp {

struct MoldOptions {
  /// How many requests may be unanswered; 0 where there is no request server.
  std::size_t request_window = 0;
  /// How long a new gap waits for the other line before it is asked for.
  Nanos request_delay = 0;
  /// How long a gap may go without being filled any further.
  Nanos gap_timeout = 50 * millisecond;
  /// The most that waits behind gaps, but for answers. Further packets are asked for later, or else end the
  /// wait.
  std::size_t held_bytes = std::size_t{256} << 20;
};

/// Puts the MoldUDP64 packets of any number of lines in order, and decides what to ask for again and what to
/// give up. It does no I/O and reads no clock: `now` is any steady time.
class MoldSequencer {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    /// The next packet. It may begin with messages that were given before. One without messages follows each
    /// gap that is given up, and ends a session.
    virtual void packet(std::string_view datagram) = 0;
    virtual void gap(const MoldSession& session, MoldRange lost) = 0;
    virtual void warning(const std::string& text) = 0;
  };

  /// What became of a datagram.
  enum class Verdict : std::uint8_t { taken, duplicate, other_session, malformed };

  /// `listener` outlives the sequencer.
  MoldSequencer(const MoldOptions& options, const MoldPosition& start, Listener& listener);

  /// `is_answer` tells the request server from the lines.
  Verdict receive(std::string_view datagram, bool is_answer, Nanos now);
  /// Gives up what is overdue, and returns the requests to send, which are valid until the next call.
  /// Call it after receiving, and every few milliseconds while it `is_waiting`.
  const std::vector<MoldRange>& poll(Nanos now);
  /// For the end of a recording: gives up every gap, and passes on all that is held.
  void flush();

  bool is_waiting() const { return !holes_.empty() || !successor_.empty(); }
  const MoldPosition& position() const { return position_; }

 private:
  /// Messages before `end` were found missing at `time`.
  struct Hole {
    std::uint64_t end;
    Nanos time;
  };
  struct Held {
    std::uint64_t end;
    std::string datagram;
  };

  Verdict set_aside(const MoldPacket& packet, std::string_view datagram);
  void begin_successor(Nanos now);
  void watch_for_rewind(const MoldPacket& packet, Nanos now);
  void note_missing(std::uint64_t end, Nanos now);
  Verdict hold(const MoldPacket& packet, std::string_view datagram, bool was_asked_for, Nanos now);
  void release();
  void give_up();
  void pass_header(std::uint16_t count);
  MoldRange first_missing(MoldRange within) const;

  MoldOptions options_;
  Listener& listener_;
  MoldPosition position_;
  std::uint64_t known_end_;  ///< all before it has been sent
  bool end_announced_ = false;
  std::deque<Hole> holes_;
  std::map<std::uint64_t, Held> held_;
  std::size_t held_bytes_ = 0;

  MoldRequests requests_;
  std::vector<MoldRange> to_send_;
  Nanos filled_at_ = 0;           ///< when the first hole last shrank
  bool server_answered_ = false;  ///< since then

  std::optional<Nanos> heard_at_;  ///< when a line last showed the session to be alive
  bool warned_of_rewind_ = false;
  std::vector<std::string> successor_;  ///< packets of what may be the next session
  std::size_t successor_bytes_ = 0;
  std::deque<MoldSession> retired_;
};

}  // namespace tapewarp
