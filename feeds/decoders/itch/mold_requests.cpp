#include "feeds/decoders/itch/mold_requests.hpp"

#include <algorithm>

namespace tapewarp {

void MoldRequests::plan(MoldRange wanted, const FindMissing& find_missing, Nanos now,
                        std::vector<MoldRange>& out) {
  while (!sent_.empty() && sent_.front().end <= wanted.first) sent_.pop_front();
  // A server that is only slow must not get every request again. The answer to the last shows which are lost.
  if (!sent_.empty() && now - waiting_since_ >= patience_) {
    out.push_back(sent_.back());
    waiting_since_ = now;
    patience_ = std::min(2 * patience_, most_patience);
  }
  if (sent_.empty()) waiting_since_ = now;

  // A little less than fits, since what is left over costs a whole request.
  const auto most = static_cast<std::uint64_t>(std::max(0.95 * answer_bytes_ / message_bytes_, 1.0));
  // Returns how far it has dealt with the range.
  const auto ask = [&](MoldRange within) {
    MoldRange range = find_missing(within);
    if (range.empty()) return std::max(within.first, within.end);
    range.end = std::min(range.end, range.first + most);
    sent_.push_back(range);
    out.push_back(range);
    return range.end;
  };
  while (sent_.size() < window_ && !again_.empty()) {
    again_.front().first = ask(again_.front());
    if (again_.front().empty()) again_.pop_front();
  }
  while (sent_.size() < window_ && asked_to_ < wanted.end) asked_to_ = ask({asked_to_, wanted.end});
}

bool MoldRequests::answered(const MoldPacket& answer, Nanos now) {
  const auto request = std::ranges::find(sent_, answer.sequence, &MoldRange::first);
  if (request == sent_.end() || answer.blocks.empty()) return false;
  waiting_since_ = now;
  patience_ = least_patience;
  const auto bytes = static_cast<double>(answer.blocks.size());
  message_bytes_ += (bytes / answer.count - message_bytes_) / 8;
  // Answers come in the order of the requests, so those before this one are lost.
  again_.insert(again_.end(), sent_.begin(), request);
  if (answer.end() < request->end) {
    again_.push_back({answer.end(), request->end});
    answer_bytes_ = bytes;
  } else if (answer_bytes_ < full_answer) {
    ++answer_bytes_;
  }
  sent_.erase(sent_.begin(), request + 1);
  return true;
}

}  // namespace tapewarp
