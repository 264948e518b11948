#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/results.hpp"
#include "engine/schedule/schedule.hpp"
#include "events/symbol_table.hpp"
#include "ops/series.hpp"

namespace tapewarp {

/// A frame's rows in one batch. Each symbol's are together and in order, and make a segment.
struct Rows {
  static constexpr std::uint32_t no_segment = ~std::uint32_t{0};

  std::uint32_t count = 0;
  const SymbolId* symbol = nullptr;
  const std::uint32_t* step = nullptr;  ///< the index of the row's tick, or in a time frame of its period
  const std::uint32_t* segment = nullptr;

  std::uint32_t segments = 0;
  const std::uint32_t* first = nullptr;       ///< by segment, and then `count`
  const std::uint32_t* segment_of = nullptr;  ///< by symbol, and stale for those with no rows

  std::uint32_t steps = 0;
  const Nanos* step_time = nullptr;
  const std::uint32_t* closes_at = nullptr;  ///< by step; null unless this is a time frame

  TAPEWARP_SHARED Nanos time(std::uint32_t row) const { return step_time[step[row]]; }
  TAPEWARP_SHARED std::uint32_t event(std::uint32_t row) const {
    return closes_at != nullptr ? closes_at[step[row]] : step[row];
  }
  TAPEWARP_SHARED std::uint32_t find(SymbolId wanted) const {
    if (count == 0) return no_segment;
    const std::uint32_t found = segment_of[wanted];
    return found < segments && symbol[first[found]] == wanted ? found : no_segment;
  }
};

inline constexpr SymbolId no_symbol = ~SymbolId{0};

/// The rows of a time frame, step by step. The lists are null where there is just one step.
struct StepRows {
  const std::uint32_t* rows = nullptr;
  const std::uint32_t* first = nullptr;  ///< by step, and then the count
  SymbolId market = no_symbol;

  TAPEWARP_SHARED std::uint32_t row(std::uint32_t i) const { return rows != nullptr ? rows[i] : i; }
  TAPEWARP_SHARED std::uint32_t begin(std::uint32_t step) const { return first != nullptr ? first[step] : 0; }
  TAPEWARP_SHARED std::uint32_t end(std::uint32_t step, const Rows& all) const {
    return first != nullptr ? first[step + 1] : all.count;
  }
};

/// Some of one symbol's rows, with its state.
struct Segment {
  std::byte* state;
  std::byte* cache;
  std::uint64_t steps;  ///< taken before `first`
  std::uint32_t first;
  std::uint32_t count;
  SymbolId symbol;

  template <class T>
  TAPEWARP_SHARED T* state_at(std::size_t offset) const {
    return reinterpret_cast<T*>(state + offset);
  }
};

/// Columns of the results on the host, for a program to fill as it goes where each symbol has one row.
struct ResultColumns {
  double* values = nullptr;    ///< null if it is not to
  SymbolId* symbol = nullptr;  ///< null if every symbol has a row, so that the host knows them
  std::uint64_t* step = nullptr;
};

/// All that the back end sees of a frame.
struct FrameView {
  Rows rows;
  double* columns = nullptr;
  std::size_t column_stride = 0;
  std::byte* state = nullptr;
  std::size_t state_bytes = 0;
  std::byte* cache = nullptr;
  std::size_t cache_bytes = 0;
  Capped* capped = nullptr;
  ResultColumns host_results;
  /// Where rows are regrouped by key, each segment's record stands in for its symbol's state.
  std::byte* const* segment_states = nullptr;

  TAPEWARP_SHARED double* column(ColumnId id) const { return columns + id * column_stride; }
  template <class T>
  TAPEWARP_SHARED T* state_at(SymbolId symbol, std::size_t offset) const {
    return reinterpret_cast<T*>(state + symbol * state_bytes + offset);
  }
  /// Before this batch, until it is committed.
  TAPEWARP_SHARED std::uint64_t& steps(SymbolId symbol) const { return *state_at<std::uint64_t>(symbol, 0); }
  /// The steps that `FrameRows::step` counts. A reload keeps them, and a warm-up adds none.
  TAPEWARP_SHARED std::uint64_t& rows_counted(SymbolId symbol) const {
    return *state_at<std::uint64_t>(symbol, sizeof(std::uint64_t));
  }

  TAPEWARP_SHARED Segment segment(std::uint32_t index) const {
    const std::uint32_t first = rows.first[index];
    const SymbolId symbol = rows.symbol[first];
    return {segment_states != nullptr ? segment_states[index] : state + symbol * state_bytes,
            cache + symbol * cache_bytes,
            steps(symbol),
            first,
            rows.first[index + 1] - first,
            symbol};
  }
};

}  // namespace tapewarp
