#include "feeds/decoders/itch/mold_sequencer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tapewarp {
namespace {

/// Twice the protocol's interval of heartbeats.
constexpr Nanos session_silence = 2 * second;
/// How many messages ahead requests may go, so that answers do not pile up behind one that never comes.
constexpr std::uint64_t request_horizon = 1 << 18;
constexpr std::size_t remembered_sessions = 16;

/// With the bookkeeping, which outweighs a small packet.
std::size_t cost_of(std::string_view datagram) {
  return datagram.size() + 96;
}

}  // namespace

MoldSequencer::MoldSequencer(const MoldOptions& options, const MoldPosition& start, Listener& listener)
    : options_(options),
      listener_(listener),
      position_(start),
      known_end_(start.next),
      requests_(options.request_window) {}

MoldSequencer::Verdict MoldSequencer::receive(std::string_view datagram, bool is_answer, Nanos now) {
  const std::optional<MoldPacket> parsed = MoldPacket::parse(datagram);
  if (!parsed) return Verdict::malformed;
  const MoldPacket& packet = *parsed;
  if (!position_.session) position_.session = packet.session;
  if (packet.session != position_.session) return set_aside(packet, datagram);

  const bool was_asked_for = is_answer && requests_.answered(packet, now);
  server_answered_ = server_answered_ || is_answer;
  if (!is_answer) watch_for_rewind(packet, now);
  end_announced_ = end_announced_ || (packet.ends_session() && packet.sequence >= position_.next);
  note_missing(packet.sequence, now);

  Verdict verdict = Verdict::taken;
  if (packet.blocks.empty()) {
    if (packet.count == 0 && packet.sequence == position_.next) listener_.packet(datagram);
  } else if (packet.end() <= position_.next) {
    verdict = Verdict::duplicate;
  } else if (packet.sequence > position_.next) {
    verdict = hold(packet, datagram, was_asked_for, now);
  } else {
    listener_.packet(datagram);
    position_.next = packet.end();
    position_.ended = false;
    filled_at_ = now;
    server_answered_ = is_answer;
  }
  known_end_ = std::max(known_end_, packet.end());
  release();
  return verdict;
}

/// A stray packet must not end a session that is alive, so another takes over only in `poll`.
MoldSequencer::Verdict MoldSequencer::set_aside(const MoldPacket& packet, std::string_view datagram) {
  if (std::ranges::find(retired_, packet.session) != retired_.end()) return Verdict::other_session;
  if (!successor_.empty() && MoldHeader::read(successor_[0].data()).session != packet.session) {
    successor_.clear();
  }
  if (successor_.empty()) successor_bytes_ = 0;
  if (successor_bytes_ <= options_.held_bytes) {
    successor_.emplace_back(datagram);
    successor_bytes_ += cost_of(datagram);
  }
  return Verdict::other_session;
}

void MoldSequencer::begin_successor(Nanos now) {
  const MoldSession old = position_.session.value_or(MoldSession{});
  if (!position_.ended) {
    listener_.warning(
        fmt::format("session {} was replaced without an end; anything from message {} on is lost",
                    quote_session(old), position_.next));
  }
  retired_.push_back(old);
  if (retired_.size() > remembered_sessions) retired_.pop_front();
  position_ = {};
  known_end_ = 1;
  end_announced_ = false;
  heard_at_ = now;
  requests_ = MoldRequests(options_.request_window);
  for (const std::string& datagram : std::exchange(successor_, {})) receive(datagram, false, now);
}

void MoldSequencer::watch_for_rewind(const MoldPacket& packet, Nanos now) {
  if (packet.end() >= position_.next) {
    heard_at_ = now;
    warned_of_rewind_ = false;
    if (packet.end() >= known_end_ && !packet.ends_session() && !end_announced_) successor_.clear();
  } else if (now - heard_at_.value_or(now) >= session_silence && !std::exchange(warned_of_rewind_, true)) {
    listener_.warning(fmt::format(
        "session {} is back at message {}, so all before {} counts as repeats. A sender that starts anew "
        "needs a new session name",
        quote_session(packet.session), packet.sequence, position_.next));
  }
}

void MoldSequencer::note_missing(std::uint64_t end, Nanos now) {
  if (end <= known_end_) return;
  if (!holes_.empty() && holes_.back().end == known_end_ &&
      now - holes_.back().time < options_.gap_timeout / 2) {
    holes_.back().end = end;
  } else {
    holes_.push_back({end, now});
  }
  known_end_ = end;
}

MoldSequencer::Verdict MoldSequencer::hold(const MoldPacket& packet, std::string_view datagram,
                                           bool was_asked_for, Nanos now) {
  if (first_missing({packet.sequence, packet.end()}).empty()) return Verdict::duplicate;
  if (options_.request_window > 0 && held_bytes_ > options_.held_bytes && !was_asked_for) {
    note_missing(packet.end(), now);
    return Verdict::taken;
  }
  // No held packet lies within another, so that their ends are in order too.
  auto after = held_.lower_bound(packet.sequence);
  for (; after != held_.end() && after->second.end <= packet.end(); after = held_.erase(after)) {
    held_bytes_ -= cost_of(after->second.datagram);
  }
  held_.emplace_hint(after, packet.sequence, Held{packet.end(), std::string(datagram)});
  held_bytes_ += cost_of(datagram);
  while (options_.request_window == 0 && held_bytes_ > options_.held_bytes) give_up();
  return Verdict::taken;
}

/// Passes on what no longer has a gap before it.
void MoldSequencer::release() {
  for (auto first = held_.begin(); first != held_.end() && first->first <= position_.next;
       first = held_.erase(first)) {
    const Held& held = first->second;
    if (held.end > position_.next) listener_.packet(held.datagram);
    position_.next = std::max(position_.next, held.end);
    held_bytes_ -= cost_of(held.datagram);
  }
  while (!holes_.empty() && holes_.front().end <= position_.next) holes_.pop_front();
  if (end_announced_ && holes_.empty()) {
    end_announced_ = false;
    position_.ended = true;
    pass_header(mold_end_of_session);
  }
}

void MoldSequencer::give_up() {
  const MoldRange lost = first_missing({position_.next, holes_.front().end});
  listener_.gap(position_.session.value_or(MoldSession{}), lost);
  position_.next = lost.end;
  pass_header(0);
  release();
}

void MoldSequencer::pass_header(std::uint16_t count) {
  const auto bytes = MoldHeader{position_.session.value_or(MoldSession{}), position_.next, count}.bytes();
  listener_.packet({bytes.data(), bytes.size()});
}

MoldRange MoldSequencer::first_missing(MoldRange within) const {
  std::uint64_t first = std::max(within.first, position_.next);
  auto after = held_.upper_bound(first);
  if (after != held_.begin()) first = std::max(first, std::prev(after)->second.end);
  for (; first < within.end && after != held_.end() && after->first <= first; ++after)
    first = after->second.end;
  return {first, after == held_.end() ? within.end : std::min(within.end, after->first)};
}

const std::vector<MoldRange>& MoldSequencer::poll(Nanos now) {
  if (!heard_at_) heard_at_ = now;
  const Nanos silence = now - *heard_at_;
  while (!holes_.empty() && now - std::max(holes_.front().time, filled_at_) >= options_.gap_timeout) {
    give_up();
    // A server that lacks one range may have the next. Behind a dead one, waits must not add up.
    if (std::exchange(server_answered_, false)) filled_at_ = now;
  }
  if (!successor_.empty() && holes_.empty() && (position_.ended || silence >= session_silence)) {
    begin_successor(now);
  }

  to_send_.clear();
  if (options_.request_window > 0 && !holes_.empty() && now - holes_.front().time >= options_.request_delay) {
    requests_.plan(
        {position_.next, std::min(known_end_, position_.next + request_horizon)},
        [this](MoldRange within) { return first_missing(within); }, now, to_send_);
  }
  return to_send_;
}

void MoldSequencer::flush() {
  while (is_waiting()) holes_.empty() ? begin_successor(heard_at_.value_or(0)) : give_up();
}

}  // namespace tapewarp
