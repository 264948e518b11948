#include "python/arrow/batch_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/limits.hpp"
#include "core/tick_parts.hpp"
#include "embed/stated_ticks.hpp"
#include "feeds/decoders/ascii.hpp"
#include "feeds/decoders/record_source.hpp"
#include "feeds/decoders/spare_tick.hpp"
#include "python/arrow/time_column.hpp"
#include "python/arrow/word_column.hpp"

namespace tapewarp::arrow {
namespace {

enum class RowKind : std::uint8_t { unstated, trade, quote };

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::any_of(choices,
                             [&](auto word) { return ascii::equal_ignoring_case(ascii::trim(text), word); });
}

[[noreturn]] void refuse_word(std::string_view field, std::string_view text, std::string_view expected) {
  throw Malformed(fmt::format("the {0} {1} is not {2}; --columns {0}= ignores the column", field,
                              quote_for_message(text), expected));
}

[[gnu::noinline]] RowKind kind_of(std::string_view text) {
  if (is_one_of(text, {"trade", "t"})) return RowKind::trade;
  if (is_one_of(text, {"quote", "q"})) return RowKind::quote;
  if (!is_one_of(text, {""})) refuse_word("kind", text, "trade or quote");
  return RowKind::unstated;
}

[[gnu::noinline]] TickKind side_of(std::string_view text) {
  if (is_one_of(text, {"buy", "b", "1", "+1", "1.0"})) return TickKind::buy;
  if (is_one_of(text, {"sell", "s", "-1", "-1.0"})) return TickKind::sell;
  if (!is_one_of(text, {"", "unknown", "none", "n", "0", "0.0"}))
    refuse_word("side", text, "buy, sell or empty");
  return TickKind::trade;
}

[[gnu::noinline]] Condition condition_named(std::string_view text) {
  if (is_one_of(text, {"special"})) return Condition::special;
  if (is_one_of(text, {"restated"})) return Condition::restated;
  if (!is_one_of(text, {""})) refuse_word("condition", text, "special, restated or empty");
  return Condition::regular;
}

Column column_named(const Batch& batch, std::string_view field) {
  for (std::int64_t i = 0; i < batch.schema.n_children; ++i) {
    if (batch.schema.children[i]->name == field) return {*batch.schema.children[i], *batch.array.children[i]};
  }
  return {};
}

Column numbers_named(const Batch& batch, std::string_view field) {
  const Column column = column_named(batch, field);
  if (column && column.format() != "g")
    throw Error("a column of numbers has an Arrow type that cannot be read");
  return column;
}

class BatchSource final : public RecordSource {
 public:
  BatchSource(std::string table, NextBatch next, const ReadOptions& options, SymbolTable& symbols,
              ReadContext& context)
      : RecordSource(options.skip_bad, context),
        table_(std::move(table)),
        next_(std::move(next)),
        options_(options),
        symbols_(symbols),
        times_(options) {}

 private:
  void decode(const TickSpan& out, std::size_t& count) override {
    spare_.release(out, count);
    while (count < out.count && !context().stop && (row_ < block_end_ || next_block())) {
      try {
        has_only_trades_ ? read_trades(out, count) : read_rows(out, count);
      } catch (const Malformed& fault) {
        reject(fault.what());
        ++row_;
      }
    }
  }

  std::string place() const override { return fmt::format("{}: row {}", table_, rows_before_ + row_); }

  bool next_block() {
    while (row_ == rows_) {
      rows_before_ += std::exchange(rows_, 0);
      row_ = block_end_ = 0;
      batch_.reset();
      if (next_) batch_ = next_();
      if (!batch_) {
        next_ = nullptr;
        return false;
      }
      start_batch();
    }
    const std::size_t count = std::min(block_rows, rows_ - row_);
    block_end_ = row_ + count;
    names_.load(row_, count);
    sides_.load(row_, count);
    kinds_.load(row_, count);
    conditions_.load(row_, count);
    context().counts.work_done += count;
    return true;
  }

  void start_batch() {
    const Batch& batch = *batch_;
    rows_ = batch.array.length;
    times_.start(column_named(batch, "time"), column_named(batch, "date"));
    names_.start(column_named(batch, "symbol"));
    sides_.start(column_named(batch, "side"));
    kinds_.start(column_named(batch, "kind"));
    conditions_.start(column_named(batch, "condition"));
    for (const auto& [column, field] :
         std::initializer_list<std::pair<Column*, std::string_view>>{{&price_, "price"},
                                                                     {&size_, "size"},
                                                                     {&bid_, "bid"},
                                                                     {&bid_size_, "bid_size"},
                                                                     {&ask_, "ask"},
                                                                     {&ask_size_, "ask_size"},
                                                                     {&open_, "open"},
                                                                     {&high_, "high"},
                                                                     {&low_, "low"},
                                                                     {&close_, "close"},
                                                                     {&notional_, "notional"},
                                                                     {&vwap_, "vwap"}}) {
      *column = numbers_named(batch, field);
    }
    further_.clear();
    for (const std::string& name : options_.extra_columns) {
      if (const Column column = numbers_named(batch, "+" + name))
        further_.emplace_back(column_key(name), column);
    }
    has_only_trades_ = price_ && !bid_ && !ask_ && !close_ && further_.empty() &&
                       !column_named(batch, "kind") && !column_named(batch, "condition");
  }

  /// The usual table, in a loop of its own.
  void read_trades(TickSpan out, std::size_t& count) {
    const Column prices = price_;
    const Column sizes = size_;
    for (; row_ < block_end_ && count < out.count; ++row_) {
      Tick trade{.time = times_.read(row_), .kind = sides_.read(row_, side_of)};
      if (make_trade(trade, prices.number(row_), sizes.number(row_))) {
        trade.symbol = read_symbol();
        out.set(count++, trade);
      } else {
        ++context().counts.skipped;
      }
    }
  }

  void read_rows(const TickSpan& out, std::size_t& count) {
    for (; row_ < block_end_ && count < out.count; ++row_) {
      row_ticks_.clear();
      const Nanos time = times_.read(row_);
      for (const auto& [key, column] : further_) {
        if (std::isfinite(column.number(row_)))
          row_ticks_.push_back(column_tick(time, 0, key, column.number(row_)));
      }
      const bool is_whole = close_ ? read_bar(time) : read_quote_and_trade(time);
      const SymbolId symbol = row_ticks_.empty() ? 0 : read_symbol();
      if (!is_whole) ++context().counts.skipped;
      for (Tick& tick : row_ticks_) {
        tick.symbol = symbol;
        spare_.put(tick, out, count);
      }
    }
  }

  // These two return false if they skip something.

  bool read_quote_and_trade(Nanos time) {
    const RowKind kind = kinds_.read(row_, kind_of);
    if (kind == RowKind::quote && !bid_ && !ask_)
      throw Malformed("the kind 'quote' needs a bid or ask column");
    const bool has_price = !std::isnan(price_.number(row_));
    const bool has_quote = !std::isnan(bid_.number(row_)) || !std::isnan(ask_.number(row_));
    const bool is_unstated = kind == RowKind::unstated;
    if (is_unstated && !has_price && !has_quote && !row_ticks_.empty()) return true;
    const bool is_trade = is_unstated ? has_price || (price_ && !has_quote) : kind == RowKind::trade;
    bool is_whole = true;
    const auto give = [&](const Tick& tick, bool is_kept) {
      if (is_kept) row_ticks_.push_back(tick);
      is_whole = is_whole && is_kept;
    };
    if (!is_trade || (is_unstated && has_quote)) {
      Tick quote{time};
      give(quote, make_quote(quote, bid_.number(row_), bid_size_.number(row_), ask_.number(row_),
                             ask_size_.number(row_)));
    }
    if (is_trade) {
      Tick trade{.time = time,
                 .kind = with_condition(sides_.read(row_, side_of), conditions_.read(row_, condition_named))};
      give(trade, make_trade(trade, price_.number(row_), size_.number(row_)));
    }
    return is_whole;
  }

  bool read_bar(Nanos time) {
    ReadyBar bar{open_.number(row_), high_.number(row_), low_.number(row_), close_.number(row_),
                 stated_size(size_.number(row_), "volume")};
    bar.notional = notional_ ? notional_.number(row_) : vwap_.number(row_) * bar.volume;
    for (const double price : {bar.open, bar.high, bar.low, bar.close}) {
      if (!std::isfinite(price) || std::isinf(bar.volume)) return false;
    }
    for (const Tick& tick : bar_ticks(options_.bar_time == "end" ? time - 1 : time, 0, bar))
      row_ticks_.push_back(tick);
    return true;
  }

  SymbolId read_symbol() {
    return names_.read(row_, [this](std::string_view text) { return intern(text); });
  }

  [[gnu::noinline]] SymbolId intern(std::string_view text) {
    const std::string_view name = text.empty() ? options_.symbol : text;
    if (name.empty()) throw Malformed("the symbol is empty or null; --symbol names such rows");
    try {
      return symbols_.intern(name);
    } catch (const Error& error) {
      fail(fmt::format("{}: {}", error.what(), quote_for_message(name)));
    }
  }

  std::string table_;
  NextBatch next_;
  ReadOptions options_;
  SymbolTable& symbols_;

  std::unique_ptr<Batch> batch_;
  std::uint64_t rows_before_ = 0;
  std::size_t rows_ = 0;
  std::size_t row_ = 0;
  std::size_t block_end_ = 0;
  bool has_only_trades_ = false;

  TimeColumn times_;
  WordColumn<SymbolId> names_;
  WordColumn<TickKind> sides_;
  WordColumn<RowKind> kinds_;
  WordColumn<Condition> conditions_;
  Column price_, size_, bid_, bid_size_, ask_, ask_size_, open_, high_, low_, close_, notional_, vwap_;
  std::vector<std::pair<double, Column>> further_;  // by `column_key`

  std::vector<Tick> row_ticks_;
  SpareTick spare_;
};

}  // namespace

std::unique_ptr<TickSource> read_batches(std::string table, NextBatch next, const ReadOptions& options,
                                         SymbolTable& symbols, ReadContext& context) {
  return std::make_unique<BatchSource>(std::move(table), std::move(next), options, symbols, context);
}

}  // namespace tapewarp::arrow
