#include "runtime/reload/records.hpp"

#include <algorithm>
#include <set>

namespace tapewarp {

FrameRecords::FrameRecords(const SavedFrame* frame) : frame_(frame) {
  if (frame == nullptr) return;
  for (std::size_t place = 0; place < frame->fields.size(); ++place)
    places_.emplace(frame->fields[place], place);
  for (std::uint64_t next : record_starts(*frame)) {
    for (std::size_t place = 0; place < frame->fields.size(); ++place)
      starts_.push_back(std::exchange(next, next + 1 + frame->words[next]));
  }
}

Record FrameRecords::get(SymbolId symbol, std::uint64_t field) const {
  const auto place = places_.find(field);
  if (place == places_.end() || symbol >= frame_->symbols) return {};
  const std::uint64_t* record = &frame_->words[starts_[symbol * frame_->fields.size() + place->second]];
  return {record + 1, record[0]};
}

SavedState decode_into(std::string_view encoded, SymbolTable& table, std::span<const std::string> only) {
  SymbolTable saved;
  std::vector<SymbolId> ids;
  SavedState state = decode_state(encoded, saved, ids);
  const std::set<std::string_view> wanted(only.begin(), only.end());
  for (SymbolId& id : ids) {
    const std::string_view name = saved.name(id);
    id = wanted.empty() || wanted.contains(name) || name == market_symbol ? table.intern(name)
                                                                          : dropped_symbol;
  }
  return renumbered(std::move(state), ids, table.size());
}

}  // namespace tapewarp
