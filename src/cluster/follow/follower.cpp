#include "cluster/follow/follower.hpp"

#include <fmt/core.h>

#include <fstream>

#include "tapewarp/error.hpp"

namespace tapewarp {

Follower::Follower(const RecordFolder& folder, Share share, SymbolTable& symbols)
    : path_(folder.path() + "/.follower"),
      share_text_(fmt::format("{}/{}", share.number, share.count)),
      symbols_(symbols) {
  if (share.count > 1) filter_.emplace(share, symbols);
  if (folder.tapes().empty()) {
    store();
    return;
  }
  std::string recorded;
  if (std::ifstream(path_) >> recorded >> lost_until_ && recorded == share_text_) return;
  throw UsageError(
      fmt::format("the folder '{}' holds {}. Give this follower a folder of its own", folder.path(),
                  recorded.empty() ? "a recording that is no follower's" : "the share " + recorded));
}

void Follower::note_loss() {
  lost_until_ = never;
  store();
}

EventSpan Follower::take(EventSpan events, Nanos spread) {
  if (lost_until_ == never && events.count > 0) {
    lost_until_ = std::min(*std::max_element(events.time(), events.time() + events.count) + spread, max_time);
    unmarked_ = NewNames(symbols_);
    store();
  }
  if (filter_) events = filter_->filter(events);
  if (lost_until_ == min_time || events.count == 0) return events;
  std::vector<SymbolId> untold;
  unmarked_.visit(symbols_.size(), [&](SymbolId id, std::string_view name) {
    if (!name.empty()) untold.push_back(id);
  });
  if (untold.empty()) return events;

  const std::size_t marks = untold.size();
  with_marks_ = EventBuffer(marks + events.count);
  const EventSpan all = with_marks_.span();
  for (std::size_t row = 0; row < marks; ++row) {
    all.set(row, {.time = events.time()[0],
                  .symbol = untold[row],
                  .kind = EventKind::coverage,
                  .coverage = Coverage::gap,
                  .from = min_time,
                  .until = lost_until_});
  }
  all.from(marks).copy(events);
  return all;
}

void Follower::store() const {
  replace_file(path_, {fmt::format("{} {}\n", share_text_, lost_until_)});
}

}  // namespace tapewarp
