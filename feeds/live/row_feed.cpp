#include "feeds/live/row_feed.hpp"

#include <utility>

#include "core/steady_clock.hpp"
#include "feeds/decoders/text/ascii.hpp"
#include "feeds/tables/bars/bar_length.hpp"

namespace tapewarp {
namespace {

constexpr SymbolId unwanted = ~SymbolId{0} - 1;

ReadOptions options_of_rows(const FeedConfig& config) {
  return {.timezone = config.session.zone,
          .bar_time = config.option<std::string>("bar_time", ""),
          .bar_length = config.option<std::string>("bar_length", ""),
          .framing = std::make_shared<const Framing>(Framing{config.session, config.demand.frames})};
}

}  // namespace

FeedKey bar_time_key() {
  return {.name = "bar_time", .fault = [](const FeedConfig::Value& value) {
            const auto& word = std::get<std::string>(value);
            return word == "start" || word == "end" ? "" : R"('bar_time' must be "start" or "end")";
          }};
}

FeedKey bar_length_key() {
  return {.name = "bar_length", .fault = [](const FeedConfig::Value& value) {
            return parse_bar_length(std::get<std::string>(value))
                       ? std::string()
                       : "'bar_length' must be " + std::string(bar_length_forms);
          }};
}

RowFeed::RowFeed(const FeedSetup& setup)
    : setup_(setup),
      wanted_(setup.config.symbols.begin(), setup.config.symbols.end()),
      names_(parse_columns_option({.extra_columns = setup.config.extra_columns})),
      options_(options_of_rows(setup.config)),
      reader_(tick_csv(), options_, true, [this](std::string_view written) { return intern(written); }),
      bars_(options_, tick_csv(), {.checks_frames = false}, setup.symbols) {
  splitter_.split("time,symbol,kind,price,size,side,bid,bid_size,ask,ask_size", true);
  usual_layout_ = TableLayout(splitter_.cells(), {});
  adopt(usual_layout_, ',');
}

void RowFeed::accept(std::uint32_t tag, std::string_view message) {
  rest_ = message;
  if (message.empty()) port().notify(notice::Alive{.at = steady_now()});
  if (tag == stands_alone && std::exchange(has_header_, false)) adopt(usual_layout_, ',');
}

std::size_t RowFeed::deliver(EventSpan out) {
  std::size_t count = 0;
  while (count < out.count) {
    const std::size_t first = count;
    if (range_.spare.count != 0) {
      out.from(count++).copy(std::exchange(range_.spare, {}));
    } else if (range_.row < range_.end || split_block()) {
      read_block(out, count);
    } else {
      break;
    }
    if (!wanted_.empty() || std::exchange(has_refused_, false))
      count = first + keep_wanted(out.subspan(first, count - first));
  }
  const bool may_repeat = out.column<&Event::period>() != nullptr && options_.bar_length != "none";
  return may_repeat ? drop_repeats(out.first(count)) : count;
}

std::size_t RowFeed::drop_repeats(const EventSpan& events) {
  const std::size_t kept = repeats_.sift(events, setup_.symbols);
  if (kept == events.count) return kept;
  port().counts.skipped += events.count - kept;
  if (!std::exchange(has_warned_of_repeats_, true)) {
    port().report(FeedEvent::Kind::warning,
                  "a bar came again for the same symbol and period, and counts only once");
  }
  return kept;
}

bool RowFeed::change_symbols() {
  wanted_ = {config().symbols.begin(), config().symbols.end()};
  reader_.forget_symbols();
  return true;
}

void RowFeed::let_go(IdleSymbols& idle) {
  idle.keep(range_.spare);
  reader_.forget_symbols();
  bars_.forget(idle);
  repeats_.forget(idle);
}

/// Takes what the message has, however few rows that is. False if it has no more.
bool RowFeed::split_block() {
  if (rest_.empty()) return false;
  block_.start(splitter_, layout_);
  for (bool has_room = true; has_room && !rest_.empty();) {
    // The splitter is fastest with text to spare, but an open quote must not take later lines along.
    splitter_.split(rest_, true);
    if (splitter_.inner_lines() > 0) splitter_.split(rest_.substr(0, rest_.find_first_of("\r\n")), true);
    const std::string_view line = rest_.substr(0, splitter_.length());
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    has_room = line.empty() || block_.add(line);
  }
  range_ = {0, block_.rows()};
  return block_.rows() != 0;
}

void RowFeed::read_block(const EventSpan& out, std::size_t& count) {
  const std::size_t first = range_.row;
  reader_.preview_dates(block_, first, block_.whole_rows());
  const bool has_trades = layout_.has(Field::price) || layout_.has_bars();
  const bool takes_mids =
      config().demand.takes_mids && !has_had_trades_ && !has_trades && layout_.has_quotes();
  reader_.make_trades_of_mids(takes_mids);
  const bool has_bars = reader_.gives_bars();
  range_.events = range_.skipped = 0;
  try {
    reader_.read(block_, range_, out.from(count));
  } catch (const Malformed& fault) {
    const bool is_data = !pass_over_furniture(block_.line(range_.row++).text);
    if (is_data && dynamic_cast<const IdleRow*>(&fault) == nullptr) reject(fault.what());
  }
  if (has_bars) {
    bars_.learn_from_stream(out.subspan(count, range_.events));
    bars_.place(out.subspan(count, range_.events));
    refuse_long_bars(out.subspan(count, range_.events));
  }
  if (range_.events != 0 && takes_mids) has_taken_mids_ = true;
  if (range_.events != 0 && has_trades && !std::exchange(has_had_trades_, true) && has_taken_mids_)
    port().report(FeedEvent::Kind::warning, trades_after_mids);
  count += range_.events;
  if (range_.skipped != 0) port().counts.skipped += range_.skipped;
  port().counts.messages += range_.row - first;
}

/// One program's slip must not end the daemon, so they count as malformed.
void RowFeed::refuse_long_bars(const EventSpan& events) {
  for (std::size_t i = 0; i < events.count; ++i) {
    SymbolId& symbol = events.symbol()[i];
    if (events.kind(i) != EventKind::bar || symbol == unwanted) continue;
    const std::string fault =
        framing_fault(config().demand.frames, events.cell<&Event::period>(i), setup_.symbols.name(symbol));
    if (fault.empty()) continue;
    reject("its " + fault + ". If the bars are in fact shorter, give the feed their bar_length");
    symbol = unwanted;
    has_refused_ = true;
  }
}

void RowFeed::reject(std::string_view cause) const {
  ++port().counts.malformed;
  port().report(FeedEvent::Kind::warning, cause);
}

/// Whether a line that gives no event is a header or a comment.
bool RowFeed::pass_over_furniture(std::string_view line) {
  ascii::take(line, "\ufeff");
  if (line.starts_with('#')) port().notify(notice::Alive{.at = steady_now()});
  if (line.empty() || line.starts_with('#')) return true;
  for (const char separator : {',', ';', '\t', '|'}) {
    CsvSplitter splitter(separator);
    splitter.split(line, true);
    TableLayout layout(splitter.cells(), names_);
    if (!layout.fault().empty() || !layout.has(Field::symbol)) continue;
    adopt(std::move(layout), separator);
    // The rows after it are split anew.
    if (range_.row < range_.end) rest_ = {block_.line(range_.row).text.data(), rest_.data() + rest_.size()};
    range_.end = range_.row;
    has_header_ = true;
    return true;
  }
  return false;
}

void RowFeed::adopt(TableLayout layout, char separator) {
  layout_ = std::move(layout);
  reader_.adopt(layout_);
  if (separator != splitter_.separator()) splitter_ = CsvSplitter(separator);
}

/// Moves those events to the front, and returns how many they are.
std::size_t RowFeed::keep_wanted(const EventSpan& events) {
  wanted_rows_.clear();
  for (std::uint32_t i = 0; i < events.count; ++i) {
    if (events.symbol()[i] != unwanted) wanted_rows_.push_back(i);
  }
  if (wanted_rows_.size() != events.count) events.gather(events, wanted_rows_);
  return wanted_rows_.size();
}

SymbolId RowFeed::intern(std::string_view written) {
  const std::string_view name = unguarded_symbol(written);
  if (!wanted_.empty() && !wanted_.contains(name)) return unwanted;
  try {
    if (config().prefix.empty() || name.empty()) return setup_.symbols.intern(name);
    return setup_.symbols.intern(config().prefix + std::string(name));
  } catch (const Error& error) {
    throw Malformed(std::string(error.what()) + ": " + quote_for_message(name));
  }
}

}  // namespace tapewarp
