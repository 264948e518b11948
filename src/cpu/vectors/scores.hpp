#pragma once

// `ScoreJob::add_row`, with a lane for each position of a group.
#include "cpu/vectors/tile.hpp"

namespace tapewarp::cpu {
namespace {

inline Vector or_flat(Vector position) {
  return abs(position) <= ops::largest ? position : Vector{};
}

/// Takes `lanes` positions of the group, from `first` on.
inline void add_score_lanes(const ScoreJob& job, const ScoreChunk& chunk, int first) {
  const Rows rows = job.view.rows;
  const double* moves = job.moves;
  GroupSums* by_step = chunk.sums;
  const std::uint32_t begin = chunk.begin;
  const std::uint32_t end = chunk.end;
  const int used = std::min(lanes, static_cast<int>(chunk.positions) - first);

  std::uint32_t segment = rows.segment[begin];
  std::uint32_t next_segment_at = begin;
  double* held = nullptr;  // null on the market's rows
  Vector before{};
  const auto leave_segment = [&] {
    if (held != nullptr) store_between(held, before, 0, used);
  };
  const auto add_row = [&](std::uint32_t row, Vector now) {
    if (row == next_segment_at) [[unlikely]] {
      leave_segment();
      const SymbolId symbol = rows.symbol[row];
      held = symbol == job.steps.market ? nullptr : job.held(symbol) + chunk.first_position + first;
      if (held != nullptr) {
        before = load_first(held, used);
        // The next groups come to this symbol soon.
        __builtin_prefetch(held + 2 * positions_per_group, 1);
      }
      next_segment_at = rows.first[++segment];
    }
    if (held == nullptr) return;
    now = or_flat(now);
    GroupSums& sums = by_step[rows.step[row]];
    const auto add = [first](double* sum, Vector term) { store(sum + first, load(sum + first) + term); };
    add(sums.gross, before * moves[row]);
    add(sums.traded, abs(now - before));
    add(sums.trades, now != before ? all(1) : Vector{});
    before = now;
  };

  const double* const* columns = chunk.columns.data() + first;
  Tile tile;
  std::uint32_t row = begin;
  for (; row + lanes <= end; row += lanes) {
    tile.read(columns, static_cast<int>(row - begin));
#pragma GCC unroll 8
    for (int i = 0; i < lanes; ++i) add_row(row + i, tile.rows[i]);
  }
  if (row < end) {
    Tile rest;
    rest.read(columns, static_cast<int>(row - begin), static_cast<int>(end - begin));
    for (std::uint32_t i = 0; row + i < end; ++i) add_row(row + i, rest.rows[i]);
  }
  leave_segment();
}

[[gnu::flatten]] inline void add_scores(const ScoreJob& job, const ScoreChunk& chunk) {
  for (int first = 0; first < static_cast<int>(chunk.positions); first += lanes)
    add_score_lanes(job, chunk, first);
}

}  // namespace
}  // namespace tapewarp::cpu
