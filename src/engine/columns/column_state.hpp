#pragma once

#include "engine/clearing.hpp"
#include "engine/columns/column_layout.hpp"
#include "engine/rows/grouping.hpp"
#include "engine/rows/period_table.hpp"
#include "engine/state_transfer.hpp"
#include "ops/stamp.hpp"

namespace tapewarp {

/// The further columns as the frames of one period read them. It takes in a whole batch first, a thread for
/// each symbol and column, and keeps beside the state whatever the batch displaced from it. So a frame finds
/// what it would have seen at each of its rows in one or the other.
class ColumnState {
 public:
  explicit ColumnState(ColumnLayout layout) : layout_(std::move(layout)) {
    view_.state_bytes = layout_.state_bytes();
  }

  const ColumnLayout& layout() const { return layout_; }

  void make_room_for(Memory& memory, std::size_t symbols) {
    view_.state = state_.reserve_exactly(memory, symbols * view_.state_bytes);
  }

  /// `rows` are the batch's events that have any number, `cells` is by `Plan::columns` and null for those
  /// without, and `periods` is null without a period.
  template <class Device>
  void take(Device& device, const Rows& rows, std::span<const double* const> cells, const Periods* periods) {
    view_.rows = rows;
    if (rows.count == 0) return;
    host_cells_.clear();
    for (const std::int64_t column : layout_.columns) host_cells_.push_back(cells[column]);
    cells_.assign(device, host_cells_);
    periods != nullptr ? add_to_periods(device, *periods) : add_running(device);
  }

  /// Fills the column of a reader's `node`.
  template <class Device>
  void load(Device& device, const Node& node, const Rows& reader, double* out) {
    const std::size_t column =
        std::ranges::lower_bound(layout_.columns, node.length) - layout_.columns.begin();
    layout_.period > 0 ? load_period(device, column, node.statistic, reader, out)
                       : load_running(device, column, node.statistic, reader, out);
  }

  template <class Device>
  void forget(Device& device, const SymbolId* symbols, std::uint32_t count) {
    clear_records(device, view_.state, view_.state_bytes, symbols, count);
  }

  template <class Device>
  SavedFrame save(Device& device, std::uint32_t symbols) {
    SavedFrame saved{.cadence_key = layout_.key, .symbols = symbols};
    pack_state(device, view_, layout_.fields, saved);
    return saved;
  }

  template <class Device>
  void restore(Device& device, const SavedFrame& saved, const SymbolId* ids) {
    unpack_state(device, view_, match_fields(layout_.fields, saved), saved, ids);
  }

  // The rest is public only because nvcc wants that of a function with a body for the card.

  TAPEWARP_SHARED static double read(const RunningColumn& column, ColumnStatistic statistic) {
    if (statistic == ColumnStatistic::latest) return column.has_latest != 0 ? column.latest : ops::undefined;
    if (column.count == 0) return ops::undefined;
    return statistic == ColumnStatistic::sum ? column.sum : column.count;
  }

  /// Leaves each row's state before it in `earlier_`: the latest numbers, then any sums, then any counts.
  template <class Device>
  void add_running(Device& device) {
    const FrameView view = view_;
    const double* const* cells = cells_.data();
    const auto columns = static_cast<std::uint32_t>(layout_.columns.size());
    const std::size_t plane = std::size_t{columns} * view.rows.count;
    const bool sums = layout_.sums;
    double* earlier = earlier_.reserve(device, sums ? 3 * plane : plane);
    device.for_each_cell(
        view.rows.segments, columns, TAPEWARP_BODY(std::uint32_t segment, std::uint32_t column) {
          const std::uint32_t first = view.rows.first[segment];
          auto& stored =
              *view.state_at<RunningColumn>(view.rows.symbol[first], column * sizeof(RunningColumn));
          RunningColumn state = stored;
          for (std::uint32_t row = first; row < view.rows.first[segment + 1]; ++row) {
            double* before = earlier + std::size_t{column} * view.rows.count + row;
            before[0] = read(state, ColumnStatistic::latest);
            if (sums) before[plane] = read(state, ColumnStatistic::sum);
            if (sums) before[2 * plane] = read(state, ColumnStatistic::count);
            const double value =
                cells[column] != nullptr ? cells[column][view.rows.step[row]] : ops::undefined;
            if (ops::is_defined(value)) state = {1, value, state.count + 1, state.sum + value};
          }
          stored = state;
        });
  }

  template <class Device>
  void load_running(Device& device, std::size_t column, ColumnStatistic statistic, const Rows& reader,
                    double* out) {
    const FrameView view = view_;
    const std::size_t plane = statistic == ColumnStatistic::latest ? 0
                              : statistic == ColumnStatistic::sum  ? 1
                                                                   : 2;
    const double* earlier = earlier_.data() + (plane * layout_.columns.size() + column) * view.rows.count;
    const SymbolId* symbol = reader.symbol;
    const std::uint32_t* event = reader.step;
    device.for_each(
        reader.count, TAPEWARP_BODY(std::uint32_t row) {
          if (const std::uint32_t segment = view.rows.find(symbol[row]); segment != Rows::no_segment) {
            const std::uint32_t end = view.rows.first[segment + 1];
            const std::uint32_t next = first_not(view.rows.first[segment], end, [&](std::uint32_t j) {
              return view.rows.step[j] <= event[row];
            });
            if (next < end) return void(out[row] = earlier[next]);
          }
          out[row] =
              read(*view.state_at<RunningColumn>(symbol[row], column * sizeof(RunningColumn)), statistic);
        });
  }

  /// A number displaces at most one period, so those of a symbol have room in `displaced_` by its rows.
  template <class Device>
  void add_to_periods(Device& device, const Periods& periods) {
    const FrameView view = view_;
    periods_.assign(device, periods);
    const PeriodTable::View table = periods_.view();
    PeriodTable::Booked* booked = booked_.reserve(device, view.rows.count);
    device.for_each(
        view.rows.count, TAPEWARP_BODY(std::uint32_t row) {
          booked[row] = table.book(view.rows.step[row], view.rows.time(row));
        });

    const double* const* cells = cells_.data();
    const auto columns = static_cast<std::uint32_t>(layout_.columns.size());
    const std::uint32_t capacity = layout_.capacity;
    const std::size_t bytes = layout_.column_bytes;
    ColumnPeriods::Entry* displaced = displaced_.reserve(device, std::size_t{columns} * view.rows.count);
    std::uint32_t* counts = displaced_counts_.reserve(device, std::size_t{columns} * view.rows.segments);
    device.for_each_cell(
        view.rows.segments, columns, TAPEWARP_BODY(std::uint32_t segment, std::uint32_t column) {
          const std::uint32_t first = view.rows.first[segment];
          auto& ring = *view.state_at<ColumnPeriods>(view.rows.symbol[first], column * bytes);
          ColumnPeriods::Entry* own = displaced + std::size_t{column} * view.rows.count + first;
          std::uint32_t count = 0;
          auto displace = [&](const ColumnPeriods::Entry& oldest) { own[count++] = oldest; };
          for (std::uint32_t row = first; cells[column] != nullptr && row < view.rows.first[segment + 1];
               ++row) {
            const ops::ColumnBar::Entry number{booked[row].stamp, cells[column][view.rows.step[row]]};
            // Only a damaged checkpoint can fill the ring with later periods.
            const bool fits = ring.count < capacity || ring.at(0, capacity).end < booked[row].end;
            if (ops::is_defined(number.value) && booked[row].end != never && fits)
              ring.find(booked[row].end, number, capacity, displace).add(number, booked[row].is_summed);
          }
          counts[std::size_t{column} * view.rows.segments + segment] = count;
        });
  }

  template <class Device>
  void load_period(Device& device, std::size_t column, ColumnStatistic statistic, const Rows& reader,
                   double* out) {
    const FrameView view = view_;
    const std::uint32_t capacity = layout_.capacity;
    const std::size_t offset = column * layout_.column_bytes;
    const ColumnPeriods::Entry* displaced = displaced_.data() + column * view.rows.count;
    const std::uint32_t* counts =
        displaced_counts_.data() + (view.rows.count > 0 ? column * view.rows.segments : 0);
    device.for_each(
        reader.count, TAPEWARP_BODY(std::uint32_t row) {
          const Nanos now = reader.time(row);
          auto& ring = *view.state_at<ColumnPeriods>(reader.symbol[row], offset);
          const ColumnPeriods::Entry* found = nullptr;
          if (const std::uint32_t ended = first_not(
                  0, ring.count, [&](std::uint32_t j) { return ring.at(j, capacity).end <= now; })) {
            found = &ring.at(ended - 1, capacity);
          } else if (const std::uint32_t segment = view.rows.find(reader.symbol[row]);
                     segment != Rows::no_segment) {
            const ColumnPeriods::Entry* own = displaced + view.rows.first[segment];
            const std::uint32_t before =
                first_not(0, counts[segment], [&](std::uint32_t j) { return own[j].end <= now; });
            if (before > 0) found = own + before - 1;
          }
          out[row] = found == nullptr                       ? ops::undefined
                     : statistic == ColumnStatistic::latest ? found->bar.latest.value
                     : statistic == ColumnStatistic::sum    ? found->bar.sum
                                                            : ops::to_stamp(found->end);
        });
  }

 private:
  ColumnLayout layout_;
  Array<std::byte, Place::state> state_;
  FrameView view_;  // the state, and the batch's rows
  std::vector<const double*> host_cells_;
  Array<const double*> cells_;  // by `ColumnLayout::columns`
  Array<double> earlier_;
  PeriodTable periods_;
  Array<PeriodTable::Booked> booked_;
  Array<ColumnPeriods::Entry> displaced_;
  Array<std::uint32_t> displaced_counts_;  // by column and segment
};

}  // namespace tapewarp
