#include "replay/merge.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "replay/clock_rules.hpp"
#include "replay/read_buffer.hpp"

namespace tapewarp {
namespace {

/// The inputs share this much buffer, down to a floor that keeps reads efficient.
constexpr std::size_t shared_buffer_rows = std::size_t{1} << 19;
constexpr std::size_t min_buffer_rows = 256;
constexpr std::size_t max_buffer_rows = std::size_t{1} << 16;
/// Rows that are interleaved at once: they stay in the cache meanwhile.
constexpr std::size_t round_rows = 8192;

/// A round first settles the order of its rows. Each input's rows are then copied to `staged_` in one piece,
/// and gathered from there, so that no column is looked up for a single row.
class MergedSource final : public EventSource {
 public:
  MergedSource(std::vector<MergeInput> inputs, const ReadContext& context, Ties ties) : context_(context) {
    const std::size_t rows = std::clamp(shared_buffer_rows / inputs.size(), min_buffer_rows, max_buffer_rows);
    std::vector<ClockRules> rules;
    for (MergeInput& input : inputs) {
      rules.push_back(input.source->clock_rules());
      lanes_.push_back({std::move(input), ReadBuffer(rows)});
      lanes_.back().has_only_quotes = ties == Ties::quotes_last;
    }
    rules_ = largest_rules(rules);
  }

  std::size_t read(EventSpan out) override {
    if (!std::exchange(started_, true)) start();
    std::size_t filled = 0;  // the round has taken the rows after these
    // An input that ended for a stop may have had earlier events than the others', so a stop ends them all.
    while (filled + taken_ < out.count && !heap_.empty() && !context_.stop.load(std::memory_order_relaxed)) {
      Lane& lane = lanes_[heap_[0].lane];
      if (lane.next == lane.rows.count) {
        const bool has_some = filled + taken_ != 0;
        if (has_some && (heap_.size() == 1 || lane.input.may_wait)) break;
        if (heap_.size() == 1) return lane.input.source->read(out);
        if (lane.piece != no_piece) stage(pieces_[lane.piece]);
        if (!lane.refill()) {
          heap_[0] = heap_.back();
          heap_.pop_back();
          sink_top();
          continue;
        }
      } else {
        take_run(lane, std::min(out.count - filled, round_rows) - taken_);
        if (taken_ == round_rows) filled += end_round(out.from(filled));
        if (lane.next == lane.rows.count) continue;  // it stays on top until its next time is known
      }
      heap_[0] = lane.head(lane.next, heap_[0].lane);
      sink_top();
    }
    return filled + end_round(out.from(filled));
  }

  ClockRules clock_rules() const override { return rules_; }
  void let_go(IdleSymbols& idle) override {
    for (Lane& lane : lanes_) {
      idle.keep(lane.rows.from(lane.next));
      if (lane.input.source) lane.input.source->let_go(idle);
    }
  }

 private:
  static constexpr std::uint32_t no_piece = ~std::uint32_t{0};

  struct Head {
    Nanos time;
    std::uint32_t lane;
    std::uint32_t rank;  ///< among equal times
    bool operator<(const Head& other) const { return time < other.time + (rank < other.rank ? 1 : 0); }
  };

  struct Lane {
    MergeInput input;
    ReadBuffer buffer;
    EventSpan rows;
    const Nanos* times = nullptr;
    std::size_t next = 0;
    std::uint32_t piece = no_piece;  ///< of the rows that this round has taken and not yet staged
    bool has_only_quotes = false;    ///< so far, where that decides ties
    std::size_t yielding = 0;        ///< the rows at the front that are such quotes

    Head head(std::size_t row, std::uint32_t lane) const {
      return {times[row], lane, lane | (row < yielding ? 1U << 31 : 0)};
    }

    bool refill() {
      next = 0;
      rows = buffer.read(*input.source);
      times = rows.time();
      for (yielding = 0; has_only_quotes && yielding < rows.count && rows.kind(yielding) == EventKind::quote;)
        ++yielding;
      has_only_quotes = has_only_quotes && yielding == rows.count;
      if (rows.count == 0) input.source.reset();
      return rows.count != 0;
    }
  };

  /// Consecutive rows of one lane.
  struct Piece {
    Lane* lane;         ///< null once staged
    std::size_t first;  ///< in the lane
    std::uint32_t staged_at = 0;
  };

  void start() {
    for (std::uint32_t lane = 0; lane < lanes_.size(); ++lane) {
      if (const std::optional<Nanos> earliest = lanes_[lane].input.earliest) {
        heap_.push_back({*earliest, lane, lane});
      } else if (lanes_[lane].refill()) {
        heap_.push_back(lanes_[lane].head(0, lane));
      }
    }
    std::sort(heap_.begin(), heap_.end());
  }

  /// Takes the top lane's rows for as long as they come before every other lane's next one.
  void take_run(Lane& lane, std::size_t room) {
    const std::size_t most = std::min(lane.rows.count - lane.next, room);
    std::size_t count = most;
    if (heap_.size() > 1) {
      const Head rival = heap_[earlier_child(0)];
      count = 1;
      while (count < most && lane.head(lane.next + count, heap_[0].lane) < rival) ++count;
    }
    if (lane.piece == no_piece) {
      lane.piece = static_cast<std::uint32_t>(pieces_.size());
      pieces_.push_back({&lane, lane.next});
    }
    const std::uint32_t entry = lane.piece * round_rows + (lane.next - pieces_[lane.piece].first);
    order_[taken_] = entry;
    for (std::uint32_t i = 1; i < count; ++i) order_[taken_ + i] = entry + i;
    taken_ += count;
    lane.next += count;
  }

  static EventSpan close(Piece& piece) {
    Lane& lane = *std::exchange(piece.lane, nullptr);
    lane.piece = no_piece;
    return lane.rows.subspan(piece.first, lane.next - piece.first);
  }

  void stage(Piece& piece) {
    const EventSpan rows = close(piece);
    staged_.span().from(staged_rows_).copy(rows);
    piece.staged_at = staged_rows_;
    staged_rows_ += rows.count;
  }

  std::size_t end_round(const EventSpan& out) {
    if (pieces_.size() == 1 && pieces_[0].lane != nullptr) {
      out.copy(close(pieces_[0]));
    } else {
      for (Piece& piece : pieces_) {
        if (piece.lane != nullptr) stage(piece);
      }
      const std::span order(order_.data(), taken_);
      for (std::uint32_t& entry : order) entry = pieces_[entry / round_rows].staged_at + entry % round_rows;
      out.gather(staged_.span(), order);
    }
    pieces_.clear();
    staged_rows_ = 0;
    return std::exchange(taken_, 0);
  }

  std::size_t earlier_child(std::size_t parent) const {
    const std::size_t left = 2 * parent + 1;
    return left + (left + 1 < heap_.size() && heap_[left + 1] < heap_[left] ? 1 : 0);
  }

  /// Half the work of a pop and a push, and none while one lane stays ahead.
  void sink_top() {
    for (std::size_t at = 0; 2 * at + 1 < heap_.size();) {
      const std::size_t child = earlier_child(at);
      if (heap_[at] < heap_[child]) break;
      std::swap(heap_[at], heap_[child]);
      at = child;
    }
  }

  const ReadContext& context_;
  std::vector<Lane> lanes_;
  std::vector<Head> heap_;  // earliest first
  std::vector<Piece> pieces_;
  std::array<std::uint32_t, round_rows> order_{};  // for each row, its piece and its place in that
  std::size_t taken_ = 0;
  EventBuffer staged_{round_rows};
  std::uint32_t staged_rows_ = 0;
  ClockRules rules_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<EventSource> merge_by_time(std::vector<MergeInput> inputs, const ReadContext& context,
                                           Ties ties) {
  if (inputs.size() == 1) return std::move(inputs[0].source);
  return std::make_unique<MergedSource>(std::move(inputs), context, ties);
}

}  // namespace tapewarp
