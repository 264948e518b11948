#include "feeds/tables/row_reader.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/limits.hpp"
#include "feeds/decoders/text/digit_columns.hpp"

namespace tapewarp {
namespace {

constexpr std::array number_fields{Field::price, Field::size,        Field::bid,          Field::bid_size,
                                   Field::ask,   Field::ask_size,    Field::open,         Field::high,
                                   Field::low,   Field::close,       Field::total_volume, Field::notional,
                                   Field::vwap,  Field::milliseconds};

/// A column of conditions may hold anything, and a feed may run for ever.
constexpr std::size_t max_remembered_words = 1 << 14;

/// Whether all these cells have the same text, of at most a word.
bool is_one_short_text(const ColumnCells& cells, std::size_t rows) {
  if (cells.codes != nullptr) return false;
  const std::string_view first = cells.text(0);
  if (first.empty() || first.size() > 8) return false;
  std::uint64_t differences = 0;
  for (std::size_t row = 1; row < rows; ++row) {
    const std::string_view text = cells.text(row);
    if (text.size() != first.size()) return false;
    differences |= words::load(text.data()) ^ words::load(first.data());
  }
  return differences << (64 - 8 * first.size()) == 0;
}

/// Calls `take(row, meaning_at(row))` for each row, but seldom asks twice for a short text. For a column
/// with only a few different ones.
template <class MeaningAt, class Take>
void for_each_of_few_words(const ColumnCells& column, std::size_t rows, const MeaningAt& meaning_at,
                           const Take& take) {
  constexpr int slot_bits = 6;
  std::array<std::uint64_t, 1 << slot_bits> keys{};
  std::array<std::uint32_t, 1 << slot_bits> meanings{};
  const ColumnCells cells = column;  // which no store can change
  for (std::size_t row = 0; row < rows; ++row) {
    const std::string_view text = cells.text(row);
    if (text.empty() || text.size() >= 8) [[unlikely]] {
      take(row, meaning_at(row));
      continue;
    }
    const std::uint64_t key = words::load(text.data()) << (64 - 8 * text.size()) | text.size();
    const std::size_t slot = (key ^ key >> 32) * 0x9e3779b97f4a7c15 >> (64 - slot_bits);
    if (keys[slot] != key) [[unlikely]] {
      meanings[slot] = meaning_at(row);
      keys[slot] = key;
    }
    take(row, meanings[slot]);
  }
}

ColumnUse use_of(Field field, const Dialect& dialect) {
  if (std::ranges::count(number_fields, field) > 0) return ColumnUse::numbers;
  if (field == Field::time) return ColumnUse::times;
  if (field == Field::date) return ColumnUse::dates;
  if (field == Field::trade_id) return ColumnUse::ids;
  const bool is_vendors = (field == Field::side || field == Field::condition) && !dialect.name.empty();
  return is_vendors ? ColumnUse::any_text : ColumnUse::words;
}

/// pandas gives the numbers of the rows no heading.
SmallNumbers small_numbers_under(std::string_view key) {
  if (key.empty()) return SmallNumbers::row_numbers;
  const bool is_date = key.find("date") != std::string_view::npos || key == "\u65e5\u671f";
  return is_date && key.find("update") == std::string_view::npos ? SmallNumbers::spreadsheet_days
                                                                 : SmallNumbers::epochs;
}

/// Blanks the cells that a trade has but for those in `written`, as `EventSpan::set` would.
template <auto... written>
void blank_other_cells(const EventSpan& trades) {
  EventColumns::for_each([&]<class C>(C, std::size_t number) {
    if ((C::kinds & kind_set(EventKind::trade)) != 0 && ((number != column_number<written>)&&...))
      trades.fill<C::member>(C::absent);
  });
  trades.clear_further();
}

}  // namespace

RowReader::RowReader(const Dialect& dialect, const ReadOptions& options, bool is_text, Intern intern)
    : dialect_(dialect),
      is_text_(is_text),
      shows_own_fields_(options.shows_own_fields),
      intern_(std::move(intern)),
      times_(options, dialect.time_form),
      numbers_(options.decimal_mark),
      scale_(dialect),
      session_days_(options.framing) {
  if (options.bar_length == "none") dated_rows_.rule_out();
}

void RowReader::adopt(const TableLayout& layout) {
  layout_ = layout;
  columns_.clear();
  for (std::size_t i = 0; i < field_count; ++i) {
    const auto field = static_cast<Field>(i);
    bind(cells_[i], layout.column(field), use_of(field, dialect_));
  }
  bind(spare_times_, layout.spare_column(Field::time), ColumnUse::times);
  bind(spare_dates_, layout.spare_column(Field::date), ColumnUse::dates);
  const auto bind_named = [&](ColumnCells& to, const std::string& name) {
    const std::size_t place = layout.names().find(name);
    bind(to, place, ColumnUse::numbers);
    return place != TableLayout::absent;
  };
  takes_spare_volumes_ = bind_named(spare_volumes_, dialect_.spare_volume) && has(Field::size) &&
                         layout.column(Field::size) != layout.names().find(dialect_.spare_volume);
  has_orders_ = bind_named(buy_orders_, dialect_.buy_order) && bind_named(sell_orders_, dialect_.sell_order);
  may_hold_closes_ = layout.may_hold_closes();
  wants_stamps_ = layout.has_bars() || has(Field::total_volume);
  if (has(Field::time)) times_.expect(small_numbers_under(layout.names().keys()[layout.column(Field::time)]));
  further_.clear();
  for (const auto& [name, place] : layout.further())
    bind(further_.emplace_back(Further{FurtherColumn::named(name)}).cells, place, ColumnUse::numbers);
  actions_.adopt(layout, columns_);
  const std::size_t untested = columns_.size();
  bind(trade_if_, dialect_.trade_if);
  bind(trade_unless_, dialect_.trade_unless);
  bind(special_if_, dialect_.special_if);
  bind(restated_if_, dialect_.restated_if);
  bind(suffix_unless_, dialect_.suffix_unless);
  has_tests_ = columns_.size() != untested;

  const bool has_plain_prices =
      dialect_.scale == 1 && !dialect_.zero_is_empty && std::isinf(dialect_.empty_from);
  const bool has_plain_times =
      !has(Field::milliseconds) && layout.spare_column(Field::date) == TableLayout::absent;
  may_be_usual_ = has(Field::price) && has(Field::size) && (has(Field::kind) || !layout.has_quotes()) &&
                  further_.empty() && !has_tests_ && !has_orders_ && has_plain_prices && has_plain_times &&
                  layout.spare_column(Field::time) == TableLayout::absent;
}

void RowReader::bind(ColumnCells& cells, std::size_t place, ColumnUse use) {
  cells = {};
  if (place != TableLayout::absent) columns_.push_back({place, use, &cells});
}

/// A test of a column that the table lacks does not apply.
void RowReader::bind(Tests& bound, const std::vector<CellTest>& tests) {
  bound.clear();
  for (const CellTest& test : tests) {
    if (const std::size_t place = layout_.names().find(test.column); place != HeaderNames::absent)
      bind(bound.emplace_back(BoundTest{&test}).cells, place, ColumnUse::any_text);
  }
}

std::size_t RowReader::load(ColumnSource& source, std::size_t first, std::size_t count) {
  const std::size_t rows = source.load(columns_, first, count);
  if (sides_.asked() > max_remembered_words) sides_ = {};
  if (kinds_.asked() > max_remembered_words) kinds_ = {};
  if (conditions_.asked() > max_remembered_words) conditions_ = {};
  // A live feed passes over any number of symbols that it was not asked for.
  if (symbols_.asked() > 2 * max_symbols) symbols_ = {};
  symbols_.start(cells(Field::symbol));
  kinds_.start(cells(Field::kind));
  sides_.start(cells(Field::side));
  conditions_.start(cells(Field::condition));
  return rows;
}

bool RowReader::has_text_numbers() const {
  return std::ranges::any_of(columns_, [](const TableColumn& column) {
    return column.use == ColumnUse::numbers && column.cells->numbers == nullptr;
  });
}

void RowReader::preview(ColumnSource& source, std::size_t rows) {
  preview_spelling(source, rows);
  dated_rows_.be_strict();
  for (std::size_t row = 0; row < rows; ++row) row = preview_dates(source, row, rows);
}

std::size_t RowReader::preview_dates(ColumnSource& source, std::size_t first, std::size_t end) {
  if (!dated_rows_.wants_rows() || !layout_.has_market() || layout_.has_bars()) return end;
  const std::string& heading = layout_.names().keys()[layout_.column(Field::time)];
  const DatedRows::Signs signs{
      heading == "day" || heading == "tradedate" || heading == "date" || heading == "\u65e5\u671f",
      session_days_.shortest_frame() < day};
  // What the times teach must come in the order in which they are read.
  TimeCells times = times_;
  for (std::size_t count = 1; first < end && dated_rows_.wants_rows();
       first += count, count = max_block_rows) {
    count = load(source, first, std::min(count, end - first));
    for (std::size_t row = 0; row < count && dated_rows_.wants_rows(); ++row) {
      try {
        dated_rows_.see(times.read_stamp(cells(Field::time), cells(Field::date), row),
                        cells(Field::symbol).word(row), signs);
      } catch (const Error&) {
        return first + row;
      }
    }
  }
  return end;
}

void RowReader::preview_spelling(ColumnSource& source, std::size_t rows) {
  // One row shows the types, which mostly leave nothing to learn.
  for (std::size_t first = 0, count = 1; first < rows; first += count, count = max_block_rows) {
    count = load(source, first, std::min(count, rows - first));
    times_.preview(cells(Field::time), count);
    times_.preview(cells(Field::date), count);
    const bool wants_mark = !numbers_.knows_mark() && has_text_numbers();
    for (std::size_t row = 0; row < count && (wants_mark || scale_.may_change()); ++row) {
      for (const TableColumn& column : columns_) {
        if (column.use == ColumnUse::numbers) numbers_.preview(column.cells->text(row));
      }
      if (scale_.may_change()) see_scale(row);
    }
    for (std::size_t row = 0; row < count && takes_spare_volumes_; ++row) see_volume(row);
    if (!wants_mark && !scale_.may_change() && !takes_spare_volumes_ &&
        (times_.is_steady(cells(Field::time)) || !times_.wants_preview()))
      return;
  }
}

void RowReader::read(ColumnSource& source, Range& range, const EventSpan& out) {
  range.spare = {};
  for (Further& column : further_) column.out.reset();
  while (range.row < range.end && range.events < out.count) {
    // After a fault the rest of a block was loaded in vain, and more bad rows may follow.
    const std::size_t most = std::exchange(block_rows_, 1);
    const std::size_t rows =
        load(source, range.row, std::min({most, range.end - range.row, out.count - range.events}));
    if (!may_be_usual_ || dated_rows_.are_dated() ||
        !read_usual_trades(range, out.subspan(range.events, rows)))
      read_rows(range, rows, out);
    block_rows_ = std::min(2 * most, max_block_rows);
    if (range.events != 0 && !layout_.has_bars()) dated_rows_.settle();
  }
}

/// What `read_rows` makes of a block of nothing but whole trades, a column at a time. False for any other
/// block, of which it has then only spoilt `out`: what learns or throws comes last, and in the order of rows.
[[gnu::flatten]] bool RowReader::read_usual_trades(Range& range, const EventSpan& out) {
  const std::size_t rows = out.count;
  if (has(Field::kind)) {
    const std::size_t distinct = is_one_short_text(cells(Field::kind), rows) ? 1 : rows;
    for (std::size_t row = 0; row < distinct; ++row) {
      if (kind_at(row) != RowKind::trade) return false;
    }
  }
  double* prices = out.add_column<&Event::price>();
  double* sizes = out.add_column<&Event::size>();
  if (!copy_numbers(Field::price, prices, rows) || !copy_numbers(Field::size, sizes, rows)) return false;
  constexpr double most = std::numeric_limits<double>::max();
  double doubts = 0;  // as wide as the numbers, which lets the loop run in vectors
  for (std::size_t row = 0; row < rows; ++row)
    doubts = (std::abs(prices[row]) <= most) & (sizes[row] > 0) & (sizes[row] <= most) ? doubts : 1;
  if (doubts != 0) return false;

  if (has(Field::side)) {
    std::uint32_t all = 0;
    Side* sides = out.add_column<&Event::side>();
    const auto take = [&](std::size_t row, std::uint32_t side) {
      sides[row] = side_of(side);
      all |= side;
    };
    if (cells(Field::side).codes != nullptr) {
      sides_.for_each(
          cells(Field::side), rows, [&](std::string_view text) { return side_named(text, dialect_); }, take);
    } else {
      for_each_of_few_words(
          cells(Field::side), rows, [&](auto row) { return side_at(row); }, take);
    }
    if ((all & unreadable_side) != 0) return false;
  } else {
    out.fill<&Event::side>(Side::unknown);
  }
  blank_other_cells<&Event::time, &Event::symbol, &Event::price, &Event::size, &Event::side>(out);
  for (std::size_t row = 0; row < rows && has(Field::condition); ++row)
    out.set_cell<&Event::condition>(row, condition_at(row));
  for (std::size_t row = 0; row < rows && has(Field::trade_id); ++row)
    out.set_cell<&Event::trade_id>(row, trade_id_in(cells(Field::trade_id), row));

  Nanos* times = out.time();
  SymbolId* symbols = out.symbol();
  const bool has_times = times_.copy(cells(Field::time), {times, rows});
  std::size_t done = 0;
  const auto count_done = [&] {
    range.row += done;
    range.events += done;
  };
  try {
    const auto intern = [&](std::string_view text) { return intern_(text); };
    symbols_.for_each(
        cells(Field::symbol), rows, intern,
        [&](std::size_t row, SymbolId symbol) {
          symbols[row] = symbol;
          done = row + 1;
        },
        [&](std::size_t row) {
          if (!has_times) times[row] = times_.read(cells(Field::time), cells(Field::date), row);
        });
  } catch (const Error&) {
    count_done();
    throw;
  }
  count_done();
  return true;
}

bool RowReader::copy_numbers(Field field, double* out, std::size_t rows) const {
  const ColumnCells column = cells(field);
  if (column.numbers != nullptr) {
    std::copy_n(column.numbers, rows, out);
    return true;
  }
  // Where the vectors stop soon, they are likely to do so again.
  for (std::size_t row = 0, singly = digit_columns::lanes; row < rows; singly *= 2) {
    row += digit_columns::read_decimals(&column.texts[row * column.stride], column.stride, numbers_.mark(),
                                        {out + row, rows - row});
    for (const std::size_t end = std::min(rows, row + singly); row < end; ++row) {
      if (!numbers_.read_plain(column.text(row), out[row])) return false;
    }
  }
  return true;
}

bool RowReader::can_be_shared() const {
  return times_.is_steady(cells(Field::time)) && (numbers_.knows_mark() || !has_text_numbers()) &&
         !scale_.may_change() && !takes_spare_volumes_ && !compares_rows() && !dated_rows_.are_dated();
}

void RowReader::learn_from(const RowReader& other) {
  times_ = other.times_;
  numbers_ = other.numbers_;
  scale_ = other.scale_;
  takes_spare_volumes_ = other.takes_spare_volumes_;
  dated_rows_ = other.dated_rows_;
}

void RowReader::add_columns(const EventSpan& out) const {
  if (layout_.has_bars()) actions_.add_columns(out);
  const KindSet kinds = (has(Field::price) ? kind_set(EventKind::trade) : 0) |
                        (layout_.has_quotes() ? kind_set(EventKind::quote) : 0) |
                        (layout_.has_bars() ? kind_set(EventKind::bar) : 0);
  EventColumns::for_each([&]<class C>(C, std::size_t) {
    if (std::is_floating_point_v<typename C::Cell> && (C::kinds & kinds) != 0) out.add_column<C::member>();
  });
  if (kinds != kind_set(EventKind::trade) || !further_.empty()) out.add_column<&Event::kind>();
  if (layout_.has_bars()) {
    out.add_column<&Event::period>();
    out.add_column<&Event::start>();
  }
  if (has(Field::side) || has_orders_) out.add_column<&Event::side>();
  if (has(Field::condition) || !special_if_.empty() || !restated_if_.empty())
    out.add_column<&Event::condition>();
  if (has(Field::trade_id)) out.add_column<&Event::trade_id>();
  for (const Further& column : further_) out.add_further(column.column);
  if (has(Field::total_volume)) {
    out.add_further(total_volume_column());
    out.add_further(trading_date_column());
  }
  if (dialect_.unchanged != Dialect::Unchanged::nothing) out.add_further(unchanged_column());
}

}  // namespace tapewarp
