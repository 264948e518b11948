#pragma once

#include <memory>
#include <string>

#include "events/event_source.hpp"
#include "feeds/byte_source.hpp"

namespace tapewarp {

class BarSpacing;
class DatedRows;

struct Decoder {
  /// Gives ticks in the order of the file.
  std::unique_ptr<EventSource> source;
  /// Whether the format is a table, whose rows may come in any order of time.
  bool is_table = false;
  /// Whether the caller must pass the ticks, once sorted, through `resolve_running_values`.
  bool has_running_values = false;
  /// Whether it is a table with no column for trades, so that its quotes yield to other tables' trades of the
  /// same time.
  bool has_only_quotes = false;
};

/// What the caller knows of an input that may be a table.
struct TableSetting {
  bool will_be_sorted = false;  ///< without it, running values are resolved in the order of the file
  /// Below the folder or archive that it was found in. This may stand in for a symbol or date that it lacks.
  std::string inner_path;
  std::unique_ptr<ByteSource> beside;  ///< the second file, where its dialect has one
  unsigned threads = 1;                ///< that read it; 0 is every core
  bool counts_rows = false;            ///< as the work done, where no bytes are counted
  /// Whether it is a file that the user has named, and whether the run has no other input.
  bool is_named_file = false;
  bool is_alone = false;
  /// How many of the run's inputs may yet give an event. If null, a table may give none.
  std::shared_ptr<std::size_t> hopeful_inputs;
  /// For a stream that comes as many tables: what its rows have shown so far.
  std::shared_ptr<BarSpacing> bar_spacing;
  std::shared_ptr<DatedRows> dated_rows;
  /// Of text, how much a thread reads at a time. At most a quarter of `max_line_bytes`.
  std::size_t piece_bytes = std::size_t{64} << 10;
};

}  // namespace tapewarp
