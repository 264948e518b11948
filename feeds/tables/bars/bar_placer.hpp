#pragma once

#include <functional>
#include <memory>
#include <string>

#include "feeds/decoders/dialects/dialect.hpp"
#include "feeds/decoders/text/time_zone.hpp"
#include "feeds/tables/bars/bar_fit.hpp"
#include "feeds/tables/bars/bar_spacing.hpp"

// A row reader gives the events of a table of bars at the times that are written. This gives each bar its
// period, and moves it to the last nanosecond of that, where it can first be known.
namespace tapewarp {

/// Keeps a stamp in the cells of any event from a row of bars, until the event is placed.
inline void keep_stamp(const EventSpan& events, std::size_t i, const BarStamp& stamp) {
  events.add_column<&Event::start>()[i] = stamp.wall;
  events.add_column<&Event::period>()[i] = stamp.is_date ? 1 : 0;
}

struct BarSetting {
  std::string name;           ///< of the table
  Nanos length_in_name = 0;   ///< stands in where the bars are too few to tell
  bool is_in_folder = false;  ///< where some files may be sparse
  std::function<void(std::string_view)> warn = [](std::string_view) {};
  bool checks_frames = true;
};

class BarPlacer {
 public:
  /// `options` are as the user gave them. `symbols` outlives it. `spacing` may be null.
  BarPlacer(const ReadOptions& options, const Dialect& dialect, BarSetting setting,
            const SymbolTable& symbols, std::shared_ptr<BarSpacing> spacing = nullptr);

  /// Settles the length by the first events of a file, in any order. False if it wants more, and `has_more`.
  /// Throws Error if they seem to be those of several instruments under one symbol.
  bool learn_from_file(const EventSpan& sample, bool has_more);
  /// Goes by these events of a stream and those before them.
  void learn_from_stream(const EventSpan& events);
  /// Throws Error if it `checks_frames`, and one is shorter than the bars.
  void place(const EventSpan& events);
  void forget(const IdleSymbols& idle) { spacing_->forget(idle); }

 private:
  struct Row {
    SymbolId symbol;
    BarStamp stamp;
    double open;
  };
  struct Span {
    Nanos start, last;
  };

  void refuse_mixed_instruments(const std::vector<Row>& rows) const;
  Nanos length_of_file(const BarSpacing::Guess& guess) const;
  bool fits_session_by_ends(const std::vector<Row>& rows);
  Span span_of(const BarStamp& stamp);
  Nanos date_of(const BarStamp& stamp, bool is_end);
  Nanos end_of_days(Nanos date, bool is_end) const;

  BarSetting setting_;
  const SymbolTable& symbols_;
  std::shared_ptr<BarSpacing> spacing_;
  BarFit fit_;
  std::optional<Nanos> stated_length_;
  std::optional<TimeZone> zone_;  ///< the user's or the session's
  bool has_zone_of_dialect_;
  bool is_time_stated_;
  bool days_end_;   ///< whether bars of days are stamped at their ends
  bool parts_end_;  ///< and shorter ones

  Nanos length_ = 0;
  bool is_on_grid_ = false;
};

/// `rows` with its bars placed. `gave_bars` says whether its last events came from rows of bars. With
/// `looks_ahead`, none is given before their length is settled.
std::unique_ptr<EventSource> place_bars(std::unique_ptr<EventSource> rows, std::function<bool()> gave_bars,
                                        BarPlacer placer, bool looks_ahead);

}  // namespace tapewarp
