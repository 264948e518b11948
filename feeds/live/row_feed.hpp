#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "feeds/decoders/csv/csv_block.hpp"
#include "feeds/live/feed_types.hpp"
#include "feeds/tables/bars/bar_placer.hpp"
#include "feeds/tables/bars/repeated_bars.hpp"
#include "feeds/tables/row_reader.hpp"

namespace tapewarp {

/// The decoding side of the feeds whose messages are whole rows of tick CSV, one a line.
class RowFeed : public Feed {
 public:
  void accept(std::uint32_t tag, std::string_view message) final;
  std::size_t deliver(EventSpan out) final;
  bool change_symbols() final;
  void let_go(IdleSymbols& idle) override;

 protected:
  /// Whether a header from an earlier message still names the columns.
  enum Tag : std::uint32_t { continues, stands_alone };

  explicit RowFeed(const FeedSetup& setup);

  /// From either thread: counts a row or message as malformed.
  void reject(std::string_view cause) const;
  FeedPort& port() const { return setup_.port; }
  const FeedConfig& config() const { return setup_.config; }

 private:
  bool split_block();
  void read_block(const EventSpan& out, std::size_t& count);
  bool pass_over_furniture(std::string_view line);
  void adopt(TableLayout layout, char separator);
  void refuse_long_bars(const EventSpan& events);
  std::size_t drop_repeats(const EventSpan& events);
  std::size_t keep_wanted(const EventSpan& events);
  SymbolId intern(std::string_view written);

  FeedSetup setup_;
  boost::unordered_flat_set<std::string_view> wanted_;
  std::vector<std::uint32_t> wanted_rows_;
  ColumnNames names_;
  TableLayout usual_layout_;
  TableLayout layout_;
  bool has_header_ = false;
  ReadOptions options_;
  RowReader reader_;
  BarPlacer bars_;
  RepeatedBars repeats_{RepeatedBars::Input::live};
  bool has_warned_of_repeats_ = false;
  bool has_refused_ = false;  ///< a bar of the last block
  bool has_had_trades_ = false;
  bool has_taken_mids_ = false;

  std::string_view rest_;  ///< of the message, after the block
  CsvSplitter splitter_{','};
  CsvBlock block_;
  RowReader::Range range_;  ///< of the block
};

FeedKey bar_time_key();
FeedKey bar_length_key();
FeedType stdin_feed_type();
FeedType zeromq_feed_type();

}  // namespace tapewarp
