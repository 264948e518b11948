#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/packed_bytes.hpp"
#include "events/symbol_table.hpp"
#include "formula/plan.hpp"

namespace tapewarp {

/// The last `seq` of each topic, subscribed or not. That of a values topic is the engine's count of steps.
/// It goes by names, so a signal that a reload removes counts on if it comes back.
class Sequences {
 public:
  /// Comes before any call with a FrameId.
  void set_plan(const Plan& plan);

  std::uint64_t next_status() { return ++status_; }
  void skip_status(std::uint64_t count) { status_ += count; }

  std::uint64_t next_signal(FrameId frame, std::size_t signal, SymbolId symbol) {
    ++all_signals_;
    return ++signals_[frames_[frame].signals[signal]][symbol];
  }
  void forget(std::span<const SymbolId> symbols);
  /// The firings of all signals and symbols so far.
  std::uint64_t all_signals() const { return all_signals_; }

  std::uint64_t next_table(FrameId frame) { return ++tables_[frames_[frame].table]; }
  /// Counts steps whose tables are not sent.
  void skip_tables(FrameId frame, std::uint64_t steps) { tables_[frames_[frame].table] += steps; }

  void encode(std::string& out, const SymbolTable& symbols) const;
  void restore(PackedReader& in, SymbolTable& symbols);

 private:
  /// A map, because with many signals and symbols most pairs never fire.
  using BySymbol = boost::unordered_flat_map<SymbolId, std::uint64_t>;
  struct FrameSlots {
    std::size_t table = 0;
    std::vector<std::size_t> signals;
  };

  std::size_t table_slot(const std::string& frame);
  std::size_t signal_slot(const std::string& signal);

  std::uint64_t status_ = 0;
  std::uint64_t all_signals_ = 0;
  std::vector<std::uint64_t> tables_;
  std::vector<BySymbol> signals_;
  std::map<std::string, std::size_t> table_slots_;
  std::map<std::string, std::size_t> signal_slots_;
  std::vector<FrameSlots> frames_;
};

}  // namespace tapewarp
