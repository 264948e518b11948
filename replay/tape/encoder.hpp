#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "replay/tape/event_block.hpp"

namespace tapewarp {

/// Turns events and notes into the bytes of a tape, and does no I/O. Each call adds whole blocks, so the tape
/// may be cut, or read from, at any `offset()`.
class TapeEncoder {
 public:
  /// Begins a tape. `symbols` outlives the encoder, and releases no number before the last `add_events`.
  TapeEncoder(const SymbolTable& symbols, const TapeHeader& header);

  /// Throws Error past `max_further_columns`.
  void add_events(EventSpan events);
  /// The tape gives `kind` and `text` no meaning. Throws Error past `max_block_bytes`.
  void add_note(std::uint16_t kind, std::string_view text);
  /// Marks the tape as complete.
  void add_end();

  /// What was added since the last `clear`, for the caller to write.
  std::string_view bytes() const { return bytes_; }
  void clear();
  /// The length of the whole tape so far.
  std::uint64_t offset() const { return cleared_ + bytes_.size(); }
  /// The offsets of the blocks that name symbols, sources and further columns.
  const std::vector<std::uint64_t>& name_blocks() const { return name_blocks_; }

 private:
  /// The tape's numbers for the symbols or the sources.
  struct Numbering {
    std::vector<std::uint32_t> by_id;
    std::uint32_t count = 0;
  };

  void add_event_block(const EventSpan& events);
  void number_symbols(const EventSpan& events);
  void number_sources(const EventSpan& events);
  void number_further(const EventSpan& events);
  void add_names(BlockType type, std::size_t first, std::size_t end);
  std::size_t begin_block();
  void end_block(std::size_t begin, BlockType type, std::uint16_t detail, std::size_t count);

  const SymbolTable& table_;
  Numbering symbol_numbers_;
  Numbering source_numbers_{{no_source}, 1};
  std::vector<ColumnKey> further_keys_;  // by their numbers
  std::vector<std::uint64_t> name_blocks_;

  // Of the block in hand.
  std::vector<SymbolId> symbols_;
  std::vector<SourceId> sources_;
  std::vector<NumberedColumn> further_;
  std::string names_;

  std::string bytes_;
  std::uint64_t cleared_ = 0;
};

}  // namespace tapewarp
