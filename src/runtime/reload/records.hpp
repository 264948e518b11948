#pragma once

#include <span>
#include <unordered_map>

#include "runtime/pipeline/snapshot.hpp"

// Reads and writes the records of saved frames on the host. Every state here is numbered as one symbol table.
namespace tapewarp {

/// One field of one symbol, without its length: for each slot a count of items, and those items.
using Record = std::span<const std::uint64_t>;

class FrameRecords {
 public:
  /// `frame` outlives this, or is null for one without any record.
  explicit FrameRecords(const SavedFrame* frame);

  const SavedFrame* frame() const { return frame_; }
  bool has(std::uint64_t field) const { return places_.contains(field); }
  /// Empty where there is none, which stands for a state that is still zero.
  Record get(SymbolId symbol, std::uint64_t field) const;

 private:
  const SavedFrame* frame_;
  std::unordered_map<std::uint64_t, std::size_t> places_;
  std::vector<std::uint64_t> starts_;  // by symbol and then by field
};

inline void append_record(std::vector<std::uint64_t>& words, Record record) {
  words.push_back(record.size());
  words.insert(words.end(), record.begin(), record.end());
}

/// The symbol table gains those of the state's symbols that are among `only`, or all if that is empty.
SavedState decode_into(std::string_view encoded, SymbolTable& table, std::span<const std::string> only = {});

}  // namespace tapewarp
