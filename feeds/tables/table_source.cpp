#include "feeds/tables/table_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <mutex>
#include <utility>

#include "core/affordable_threads.hpp"
#include "core/limits.hpp"
#include "core/thread_pool.hpp"
#include "feeds/decoders/dialects/file_names.hpp"
#include "feeds/decoders/text/ascii.hpp"
#include "feeds/decoders/text/csv_rows.hpp"
#include "feeds/tables/bars/bar_length.hpp"
#include "feeds/tables/bars/bar_placer.hpp"
#include "feeds/tables/lacked_headings.hpp"
#include "feeds/tables/newest_first.hpp"
#include "feeds/tables/piece_reader.hpp"
#include "feeds/tables/row_reader.hpp"

namespace tapewarp {
namespace {

/// Past this, memory is the limit.
constexpr unsigned max_table_threads = 8;
constexpr unsigned max_text_threads = 32;
constexpr std::size_t least_shared_rows = std::size_t{1} << 13;
/// One thread reads as many before it looks whether others could help.
constexpr std::size_t rows_alone = 2048;

/// `options` with what they leave open taken from --file-name, and then from the dialect.
ReadOptions settle_options(ReadOptions options, const Table& table, std::string_view inner_path) {
  const Dialect& dialect = *table.header.dialect;
  const auto fill = [](std::string& option, const std::string& value) {
    if (option.empty()) option = value;
  };
  const auto fill_from_name = [&](std::string_view pattern) {
    const NameFacts facts = match_name(pattern, table.name, table.inner_name).value_or(NameFacts());
    fill(options.symbol, facts.symbol);
    fill(options.date, facts.date);
  };
  fill_from_name(options.file_name);
  fill_from_name(dialect.file_name);
  if (!dialect.name.empty()) {
    for (const Dialect& layout : dialects_of(options).layouts) {
      if (layout.name == dialect.name && layout.first_row == dialect.first_row)
        fill_from_name(layout.file_name);
    }
    fill(options.date, date_in_path(table.inner_name));
    fill(options.date, date_in_path(last_parts(table.name, 1)));
  }
  if (!inner_path.empty()) {
    // The folder or archive that was named may itself be a day's, but what lies above it says nothing.
    fill(options.date, date_in_path(last_parts(table.name, std::ranges::count(inner_path, '/') + 2)));
  }
  fill(options.timezone, dialect.timezone);
  if (options.framing) fill(options.timezone, options.framing->session.zone);
  fill(options.date_order, dialect.date_order);
  options.newest_first = options.newest_first || dialect.newest_first;
  return options;
}

class TableSource final : public RecordSource {
 public:
  TableSource(std::unique_ptr<Table> table, const ReadOptions& options, const TableSetting& setting,
              SymbolTable& symbols, ReadContext& context)
      : RecordSource(options.skip_bad, context),
        table_(std::move(table)),
        dialect_(*table_->header.dialect),
        options_(settle_options(options, *table_, setting.inner_path)),
        threads_(std::min(setting.threads != 0 ? setting.threads : available_cores(),
                          table_->is_lengthened || table_->is_text ? 1 : max_table_threads)),
        counts_rows_(setting.counts_rows && !table_->is_lengthened),
        hopeful_inputs_(setting.hopeful_inputs),
        dated_rows_(setting.dated_rows),
        symbols_(symbols),
        ties_(options.newest_first) {
    if (context.stop) return;
    const TableLayout& layout = table_->header.layout;
    if (layout.has(Field::symbol) && !options.symbol.empty() && table_->is_text)
      warn("the file has a symbol column, so --symbol names only the rows in which it is empty");
    if (!layout.has(Field::symbol) && options_.symbol.empty()) {
      options_.symbol =
          setting.is_named_file ? symbol_of_named_file(setting.is_alone) : symbol_in_path(setting.inner_path);
      if (!options_.symbol.empty())
        warn(
            "there is no symbol column, so the file's name is the symbol; --symbol or --file-name gives "
            "another");
    }
    check_layout();
    if (!table_->doubt.empty()) warn(table_->doubt);
    if (options.format.empty() && options.timezone.empty() && !dialect_.timezone.empty() &&
        dialect_.timezone != "UTC" && could_be_anyones()) {
      warn(
          fmt::format("the header is that of {}, so times without a zone are in {}; --timezone names theirs, "
                      "and --format csv reads plain tick CSV",
                      dialect_.name, options_.timezone));
    }
    add_reader();
    if (dated_rows_ && options.bar_length != "none") readers_[0].dated_rows() = *dated_rows_;
    if (TablePieces* pieces = table_->pieces(); pieces != nullptr && !options_.newest_first) {
      if (const unsigned threads = affordable_threads(setting.threads, max_text_threads); threads > 1)
        pieces_ = std::make_unique<PieceReader>(*pieces, dialect_, options_, symbols_, threads);
    }
  }

  /// Whether the events of the last `read` came from rows of bars.
  bool gave_bars() const { return gave_bars_; }

 private:
  using Range = RowReader::Range;
  struct SharedSymbols {
    std::mutex mutex;
    boost::unordered_flat_map<std::string_view, SymbolId> ids;
  };

  void decode(const EventSpan& out, std::size_t& count) override {
    while (count < out.count && !context().stop) {
      if (spare_.count != 0) {
        out.from(count++).copy(std::exchange(spare_, {}));
      } else if (const std::size_t turned = options_.newest_first ? ties_.release(out.from(count)) : 0) {
        count += turned;
      } else if (row_ < rows_ || has_events_of_pieces()) {
        if (count != 0 && gave_bars_ != readers_[0].gives_bars()) break;
        gave_bars_ = readers_[0].gives_bars();
        if (row_ < rows_) {
          read_some(out, count);
        } else {
          count += pieces_->give(out.from(count));
        }
      } else if (!next_batch(count == 0)) {
        if (count != 0 || std::exchange(has_ended_, true)) break;
        ties_.finish();
      }
    }
    has_given_ = has_given_ || count != 0;
    if (dated_rows_ && count != 0) *dated_rows_ = readers_[0].dated_rows();
    if (!has_given_ && !context().stop) check_idle();
    falling_.see(out.first(count));
    if (count == 0 && !context().stop && falling_.take_finding() && !options_.newest_first)
      warn(
          "the newest row comes first, but rows of the same time are kept in order; --newest-first reverses "
          "them");
  }

  std::string place() const override { return fmt::format("{}: {}", table_->name, table_->place(row_)); }
  void warn(std::string_view text) const { context().warn(fmt::format("{}: {}", table_->name, text)); }

  /// Among several files, a name such as `quotes` or `part-2` is no symbol.
  std::string symbol_of_named_file(bool is_alone) const {
    if (table_->header.layout.likely_symbols() != TableLayout::absent) return {};
    const std::string_view name = last_parts(table_->name, 1);
    const std::string symbol = symbol_in_path(name);
    const bool takes_all = symbol.empty() && is_alone && !symbol_fault(bare_name(name));
    return takes_all ? std::string(bare_name(name)) : symbol;
  }

  /// At the end of a table that has given nothing.
  void check_idle() {
    const auto hopeful = std::exchange(hopeful_inputs_, nullptr);
    if (!hopeful || --*hopeful != 0 || data_rows_ == 0) return;
    throw Error(fmt::format("{}: none of its {} row(s) gives a trade, a quote, a bar or a further number. {}",
                            table_->name, data_rows_,
                            bad_rows_ != 0 ? "Without --skip-bad, the error says what is wrong with the first"
                                           : "They lack a price or a size, or are no trades in its dialect"));
  }

  /// Whether the dialect was chosen by names so common that the table may be anyone's.
  bool could_be_anyones() const {
    const auto is_renamed = [&](Field field) { return dialect_.columns[field].has_value(); };
    return !options_.dialects && !table_->header.is_implied && table_->header.layout.has(Field::symbol) &&
           !table_->header.layout.has_bars() && dialect_.time_form.clock_digits == 0 &&
           std::ranges::none_of(std::array{Field::time, Field::symbol, Field::price}, is_renamed);
  }

  void check_layout() {
    const TableLayout& layout = table_->header.layout;
    if (!layout.has(Field::symbol) && options_.symbol.empty()) {
      if (const std::size_t likely = layout.likely_symbols(); likely != TableLayout::absent) {
        throw Error(fmt::format(
            "{0}: there is no symbol column by a usual name. If {1} holds the symbols, pass --columns "
            "symbol={1}; else give the one symbol with --symbol",
            table_->name, layout.names().keys()[likely]));
      }
      throw Error(
          table_->name +
          ": there is no symbol column; give the symbol with --symbol, its place in the file's name with "
          "--file-name '{symbol}.csv', or use --columns symbol=NAME");
    }
    const auto warn_once = [&](std::string_view text) {
      if (std::ranges::count(warned_, text) == 0) warn(warned_.emplace_back(text));
    };
    if (layout.has(Field::price) && !layout.has(Field::size) && !layout.has(Field::total_volume)) {
      warn_once(
          "there is no size column, so trades have no volume; --columns size=NAME names one, and "
          "total_volume=NAME a running total");
    }
    if (layout.has_bars() && !layout.has(Field::size) && dialect_.name.empty() && table_->doubt.empty() &&
        !parse_columns_option(options_)[Field::size])
      warn_once("there is no volume column, so bars have no volume; --columns volume=NAME names one");
    if (!layout.doubt().empty()) warn_once(layout.doubt());
  }

  bool has_events_of_pieces() {
    if (!pieces_ || !has_begun_) return false;
    if (!pieces_->has_events()) {
      const PieceReader::Passed passed = pieces_->advance(readers_[0]);
      if (passed.skipped != 0) context().counts.skipped += passed.skipped;
      data_rows_ += passed.rows;
    }
    return pieces_->has_events();
  }

  bool next_batch(bool may_wait) {
    if (has_ended_) return false;
    row_ = rows_ = 0;
    rows_ = table_->next(
        may_wait, [this](ColumnSource& columns, std::size_t rows) { readers_[0].preview(columns, rows); });
    shares_ = threads_ > 1 && !options_.newest_first;
    if (rows_ != 0 && !std::exchange(has_begun_, true)) settle_scale();
    return rows_ != 0;
  }

  void settle_scale() {
    PriceScale& scale = readers_[0].scale();
    if (!scale.is_in_doubt()) return;
    if (!options_.decimal_mark.empty()) return scale.take_as_written();
    warn(
        fmt::format("the prices are small whole numbers, and are divided by {} as {} writes them; if they "
                    "have only lost their decimals, pass --decimal-mark point",
                    dialect_.scale, dialect_.name));
  }

  void read_some(const EventSpan& out, std::size_t& count) {
    const std::size_t rows = std::min(rows_ - row_, out.count - count);
    if (shares_ && rows >= least_shared_rows && readers_[0].can_be_shared())
      return read_together(rows, out, count);

    Range range{row_, std::min(rows_, row_ + rows_alone)};
    std::vector<std::uint32_t> seconds;
    if (options_.newest_first) range.second_events = &seconds;
    const auto take = [&] {
      if (options_.newest_first) {
        ties_.take(range.events, seconds);
      } else {
        count += range.events;
      }
      pass(range);
      if (const std::string doubt = readers_[0].take_doubt(); !doubt.empty()) warn(doubt);
    };
    try {
      readers_[0].read(table_->columns(0), range,
                       options_.newest_first ? ties_.room(2 * (range.end - row_)) : out.from(count));
      take();
    } catch (const Malformed& fault) {
      take();
      pass_bad_row(fault);
    } catch (const Error& fault) {
      take();
      fail(fault.what());
    }
  }

  void pass_bad_row(const Malformed& fault) {
    const Table::BadRow row = table_->judge(row_);
    const bool is_bad = row == Table::BadRow::data && dynamic_cast<const IdleRow*>(&fault) == nullptr;
    if (is_bad) reject(fault.what());
    pass({row_ + 1});
    is_bad ? ++bad_rows_ : --data_rows_;
    if (row != Table::BadRow::header) return;
    rows_ = row_;
    check_layout();
    for (RowReader& reader : readers_) reader.adopt(table_->header.layout);
  }

  /// Each thread takes an equal part of `rows`, and as much of `out`. If a bad row or a second event stops
  /// one early, the rest of the batch is read by one thread.
  void read_together(std::size_t rows, const EventSpan& out, std::size_t& count) {
    if (!pool_) {
      shared_symbols_ = std::vector<SharedSymbols>(256);
      pool_.emplace(threads_);
    }
    while (readers_.size() < threads_) add_reader();
    std::vector<ColumnSource*> columns(threads_);
    for (unsigned i = 0; i < threads_; ++i) columns[i] = &table_->columns(i);
    for (unsigned i = 1; i < threads_; ++i) readers_[i].learn_from(readers_[0]);
    const EventSpan room = out.from(count);
    readers_[0].add_columns(room);

    const auto begin = [&](std::size_t i) { return rows * i / threads_; };
    std::vector<Range> ranges(threads_);
    pool_->run(threads_, [&](std::size_t i, unsigned /*worker*/) {
      Range range{row_ + begin(i), row_ + begin(i + 1)};
      try {
        readers_[i].read(*columns[i], range, room.subspan(begin(i), begin(i + 1) - begin(i)));
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): that row is read again
      }
      ranges[i] = range;
    });
    for (std::size_t i = 0; i < threads_ && shares_; ++i) {
      const EventSpan events = room.subspan(begin(i), ranges[i].events);
      if (events.time() != out.time() + count) out.from(count).copy(events);
      count += events.count;
      pass(ranges[i]);
      shares_ = ranges[i].row == ranges[i].end && spare_.count == 0;
    }
  }

  void pass(const Range& range) {
    if (range.skipped != 0) context().counts.skipped += range.skipped;
    if (counts_rows_) context().counts.work_done += range.row - row_;
    data_rows_ += range.row - row_;
    row_ = range.row;
    spare_ = range.spare;
  }

  /// Each remembers the long symbols too, so that threads seldom meet at the lock.
  void add_reader() {
    auto find = [this, known = boost::unordered_flat_map<std::string_view, SymbolId>()](
                    std::string_view cell) mutable {
      const std::string_view written = table_->is_text ? unguarded_symbol(cell) : ascii::trim(cell);
      const std::string_view name = written.empty() ? options_.symbol : written;
      if (threads_ == 1) return intern(name);
      if (name.size() <= SymbolCache::longest) return intern_together(name);
      if (const auto found = known.find(name); found != known.end()) return found->second;
      const SymbolId id = intern_together(name);
      return known[symbols_.name(id)] = id;
    };
    readers_.emplace_back(dialect_, options_, table_->is_text, std::move(find)).adopt(table_->header.layout);
  }

  /// All threads meet the same symbols at first, and only one of them needs the table's lock for each.
  SymbolId intern_together(std::string_view name) {
    if (!pool_) return intern(name);
    SharedSymbols& shared = shared_symbols_[std::hash<std::string_view>()(name) % shared_symbols_.size()];
    const std::scoped_lock lock(shared.mutex);
    if (const auto found = shared.ids.find(name); found != shared.ids.end()) return found->second;
    const SymbolId id = intern(name);
    return shared.ids[symbols_.name(id)] = id;
  }

  SymbolId intern(std::string_view name) {
    try {
      const std::scoped_lock lock(interning_);
      return symbols_.intern(name);
    } catch (const Error& error) {
      if (name.empty()) throw Malformed("the symbol is empty or null; --symbol names such rows");
      const std::string cause = fmt::format("{}: {}", error.what(), quote_for_message(name));
      if (name.size() > max_symbol_bytes || !symbol_fault(name)) throw Error(cause);
      throw Malformed(cause + (table_->is_text ? "; name the file's encoding with --encoding"
                                               : "; decode the column 'symbol' to Arrow's type UTF8"));
    }
  }

  std::unique_ptr<Table> table_;
  const Dialect& dialect_;
  ReadOptions options_;  ///< settled for this table; it keeps the dialect alive
  unsigned threads_;
  bool counts_rows_;
  std::shared_ptr<std::size_t> hopeful_inputs_;
  std::shared_ptr<DatedRows> dated_rows_;
  SymbolTable& symbols_;
  std::mutex interning_;
  std::vector<SharedSymbols> shared_symbols_;  ///< by the hash of their names
  std::deque<RowReader> readers_;
  std::optional<ThreadPool> pool_;
  std::unique_ptr<PieceReader> pieces_;
  std::vector<std::string_view> warned_;
  TieReverser ties_;
  FallingTimes falling_;

  std::size_t rows_ = 0;  ///< of the batch
  std::size_t row_ = 0;
  EventSpan spare_;
  std::uint64_t data_rows_ = 0;
  std::uint64_t bad_rows_ = 0;
  bool gave_bars_ = false;
  bool has_given_ = false;
  bool shares_ = false;
  bool has_begun_ = false;
  bool has_ended_ = false;
};

}  // namespace

Decoder read_table(std::unique_ptr<Table> table, const ReadOptions& options, const TableSetting& setting,
                   SymbolTable& symbols, ReadContext& context) {
  if (options.lacked) options.lacked->note(table->name, table->header.layout.lacked());
  // In text, a later header may bring the dialect's totals.
  const bool has_running_values =
      table->header.has_running_values() ||
      (table->is_text && !table->header.dialect->columns[Field::total_volume].value_or("").empty());
  const TableLayout& layout = table->header.layout;
  const bool has_only_quotes = layout.has_quotes() && !layout.has(Field::price) && !layout.has_bars();
  const bool may_have_bars = table->is_text || layout.has_bars() || layout.may_hold_closes();
  const Dialect& dialect = *table->header.dialect;
  BarSetting of_bars{table->name,
                     bar_length_in_name(fmt::format("{} {}", last_parts(table->name, 1), table->inner_name)),
                     !setting.inner_path.empty(), [name = table->name, &context](std::string_view text) {
                       context.warn(fmt::format("{}: {}", name, text));
                     }};
  auto rows = std::make_unique<TableSource>(std::move(table), options, setting, symbols, context);
  const auto gave_bars = [own = rows.get()] { return own->gave_bars(); };
  std::unique_ptr<EventSource> source = std::move(rows);
  if (may_have_bars) {
    source = place_bars(std::move(source), gave_bars,
                        {options, dialect, std::move(of_bars), symbols, setting.bar_spacing},
                        setting.will_be_sorted);
  }
  if (!has_running_values || setting.will_be_sorted)
    return {std::move(source), true, has_running_values, has_only_quotes};
  return {resolve_running_values(std::move(source)), true, false, has_only_quotes};
}

}  // namespace tapewarp
