#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/time.hpp"
#include "engine/saved_state.hpp"
#include "events/symbol_table.hpp"

namespace tapewarp {

/// The second added covariance matrices, and the third keeps state by node, and further columns apart.
inline constexpr std::uint64_t snapshot_version = 3;

/// All of a pipeline's state. docs/architecture.md gives the encoding.
struct SavedState {
  /// The longest that the open bars have been kept under.
  Nanos grace = 0;
  std::string clock;
  std::uint32_t symbols = 0;
  std::vector<SavedFrame> frames;
  std::string outline;                       ///< as in `PipelineOptions`
  std::string actions;                       ///< from `ActionGate`
  std::string bars;                          ///< from `LatestBars`
  std::uint64_t version = snapshot_version;  ///< that it was decoded from
};

inline constexpr SymbolId dropped_symbol = ~SymbolId{0};
/// `state` with its symbol `i` as `ids[i]` of `count`. Those with a higher number are left out.
SavedState renumbered(SavedState state, std::span<const SymbolId> ids, std::uint32_t count);

/// Vacant numbers are left out.
std::string encode_state(const SavedState& state, const SymbolTable& table);
/// Interns the symbols, and leaves their numbers in `ids`. Throws Error for damage or another version.
SavedState decode_state(std::string_view encoded, SymbolTable& table, std::vector<SymbolId>& ids);

/// By its name, or without one by its cadence. Null if there is none.
const SavedFrame* find_frame(const SavedState& state, std::string_view name, std::uint64_t cadence_key);

}  // namespace tapewarp
