#include "replay/tape/names.hpp"

#include "core/limits.hpp"
#include "core/packed_bytes.hpp"

namespace tapewarp {
namespace {

/// Only further columns have keys.
using NameList = std::vector<FurtherColumn>;

std::optional<NameList> read_name_list(const BlockHeader& header, std::string_view payload) try {
  PackedReader in(payload, "");
  NameList list;
  in.bytes(sizeof(std::uint32_t));
  while (list.size() < header.count) {
    FurtherColumn& entry = list.emplace_back();
    if (header.type == BlockType::further_columns) in.array(&entry.key, 1);
    entry.name = in.text();
  }
  return in.done() ? std::optional(std::move(list)) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

const char* name_fault(BlockType type, const FurtherColumn& entry) {
  if (type == BlockType::symbols) return symbol_fault(entry.name);
  if (type == BlockType::sources) return entry.name.empty() ? "a source has no name" : nullptr;
  return entry.name.empty() || column_key(entry.name) == entry.key
             ? nullptr
             : "a further column's key does not match its name";
}

}  // namespace

const char* TapeNames::take(const BlockHeader& header, std::string_view payload) {
  std::size_t named = 0;
  std::uint32_t first = 0;
  payload.copy(reinterpret_cast<char*>(&first), sizeof first);
  const std::uint64_t end = std::uint64_t{first} + header.count;
  if (header.type == BlockType::symbols) {
    named = symbols_.size();
    if (end > max_symbols) return "a tape has more symbols than the limit of 2^22";
  } else if (header.type == BlockType::sources) {
    named = sources_.size();
    if (end > max_sources + 1) return "a tape has more sources than the limit of 65535";
  } else if (header.type == BlockType::further_columns) {
    named = further_.size();
    if (end > max_further_columns) return "a tape has more further columns than the limit of 256";
  } else {
    return nullptr;
  }

  const std::optional<NameList> list = read_name_list(header, payload);
  if (!list) return "a block's length does not match its names";
  if (first < named || (first > named && !some_lost_)) return "names are out of sequence";
  for (const FurtherColumn& entry : *list) {
    if (const char* fault = name_fault(header.type, entry)) return fault;
  }
  if (header.type == BlockType::symbols) {
    symbols_.resize(first, lost_symbol);
    for (const FurtherColumn& entry : *list) symbols_.push_back(table_.intern(entry.name));
  } else if (header.type == BlockType::sources) {
    sources_.resize(first, no_source);
    for (const FurtherColumn& entry : *list) sources_.push_back(table_.intern_source(entry.name));
  } else {
    further_.resize(first);
    further_.insert(further_.end(), list->begin(), list->end());
  }
  return nullptr;
}

void TapeNames::go_back_to(const Counts& counts) {
  symbols_.resize(counts.symbols);
  sources_.resize(counts.sources);
  further_.resize(counts.further);
}

std::optional<SymbolId> TapeNames::symbol(std::uint32_t number) const {
  if (number < symbols_.size()) return symbols_[number];
  return some_lost_ ? std::optional(lost_symbol) : std::nullopt;
}

const char* TapeNames::renumber(const EventSpan& events, const Counts& known) const {
  const std::span symbols(events.symbol(), events.count);
  const auto named = static_cast<SymbolId>(known.symbols);
  std::uint32_t strangers = 0;
  for (const SymbolId number : symbols) strangers |= number >= named ? 1 : 0;
  if (strangers == 0 && (events.kinds() & kinds_without_symbol) == 0) {
    for (SymbolId& number : symbols) number = symbols_[number];
  } else {
    for (std::size_t i = 0; i < events.count; ++i) {
      const bool has_symbol = (kind_set(events.kind(i)) & kinds_without_symbol) == 0;
      if (has_symbol && symbols[i] >= named && !some_lost_)
        return "an event has a symbol that the tape has not named";
      symbols[i] = !has_symbol ? 0 : symbols[i] < named ? symbols_[symbols[i]] : lost_symbol;
    }
  }
  if (SourceId* const sources = events.column<&Event::source>()) {
    for (SourceId& number : std::span(sources, events.count)) {
      if (number >= known.sources && !some_lost_) return "an event has a source that the tape has not named";
      number = number < known.sources ? sources_[number] : no_source;
    }
  }
  return nullptr;
}

}  // namespace tapewarp
