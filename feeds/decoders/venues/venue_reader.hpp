#pragma once

#include "events/idle_symbols.hpp"
#include "feeds/decoders/venues/duplicate_filter.hpp"
#include "feeds/decoders/venues/frame_decoder.hpp"

namespace tapewarp {

/// Turns a venue's frames, from a socket or a recording, into ticks that each come once.
class VenueReader {
 public:
  /// Hears of all that is not a tick.
  class Listener {
   public:
    virtual ~Listener() = default;

    virtual void on_duplicate() = 0;
    /// An event of another symbol, a size of 0, history from before the start, or one with no time to take.
    virtual void on_skipped() = 0;
    virtual void on_gap(std::string_view symbol, std::uint64_t missed) = 0;
    virtual void on_malformed(std::string_view cause) = 0;
    /// `text` is the venue's, as it came.
    virtual void on_complaint(std::string_view text) = 0;
    /// The trade with this id is taken back.
    virtual void on_correction(SymbolId /*symbol*/, TradeId /*id*/,
                               const std::optional<Event>& /*replacement*/) {}
    /// A trade that `is_fetched` is being delivered.
    virtual void on_fetched() {}
  };

  /// `wanted` ignores ASCII case; none, or `*`, is all. `venue`, `symbols` and `listener` outlive it.
  VenueReader(const Venue& venue, std::span<const std::string> wanted, std::string prefix,
              SymbolTable& symbols, Listener& listener);

  /// An event without a time then keeps `no_time`, and does not borrow that of the latest event.
  void leave_times_open() { borrows_time_ = false; }

  /// Takes the next frame, once `deliver` has left room in its `out`. Returns its events, repeats included.
  std::span<const VenueEvent> accept(std::string_view text);
  /// Puts these, which it borrows, in place of the frame's events.
  void offer(std::span<const VenueEvent> events);
  std::size_t deliver(EventSpan out);

  const DuplicateFilter& filter() const { return filter_; }
  /// That of a name as the venue spells it, if it is wanted.
  std::optional<SymbolId> symbol_id(std::string_view name);

  /// Drops the numbers of idle symbols. A feed that lists none also forgets their positions.
  void let_go(const IdleSymbols& idle);

  /// The position, through exactly the ticks delivered. `save_changes` appends nothing if it has not moved.
  void save_changes(std::string& out);
  void save_all(std::string& out) const;
  /// Takes what either appended. Throws Error for damage.
  void load(std::string_view saved);

 private:
  bool read(const VenueEvent& event, Event& tick);
  void correct(const VenueEvent& event, const Event& tick);
  DuplicateFilter::Symbol* resolve(std::string_view name);
  void note_time(Nanos time);

  FrameDecoder decoder_;
  DuplicateFilter filter_;
  boost::unordered_flat_set<std::string> wanted_;
  bool lists_symbols_ = false;
  std::string prefix_;
  SymbolTable& symbols_;
  Listener& listener_;
  std::span<const VenueEvent> pending_;
  std::uint64_t frames_ = 0;
  Nanos latest_ = no_time;
  bool after_jump_ = false;
  bool borrows_time_ = true;
};

}  // namespace tapewarp
