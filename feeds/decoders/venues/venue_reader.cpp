#include "feeds/decoders/venues/venue_reader.hpp"

#include <utility>

#include "core/spelling.hpp"
#include "events/event_source.hpp"

namespace tapewarp {
namespace {

constexpr std::uint64_t venue_position_version = 1;

}  // namespace

VenueReader::VenueReader(const Venue& venue, std::span<const std::string> wanted, std::string prefix,
                         SymbolTable& symbols, Listener& listener)
    : decoder_(venue), prefix_(std::move(prefix)), symbols_(symbols), listener_(listener) {
  for (const std::string& symbol : wanted) wanted_.insert(lower_case(symbol));
  lists_symbols_ = wanted_.size() > wanted_.count("*");
  if (wanted_.contains("*")) wanted_.clear();
}

std::span<const VenueEvent> VenueReader::accept(std::string_view text) {
  const VenueFrame& frame = decoder_.decode(text);
  offer(frame.events);
  for (std::size_t i = 0; i < frame.skipped; ++i) listener_.on_skipped();
  if (!frame.fault.empty()) listener_.on_malformed(frame.fault);
  if (!frame.complaint.empty()) listener_.on_complaint(frame.complaint);
  return pending_;
}

void VenueReader::offer(std::span<const VenueEvent> events) {
  ++frames_;
  pending_ = events;
}

std::optional<SymbolId> VenueReader::symbol_id(std::string_view name) {
  const DuplicateFilter::Symbol* symbol = resolve(name);
  return symbol == nullptr ? std::nullopt : symbol->id;
}

std::size_t VenueReader::deliver(EventSpan out) {
  std::size_t count = 0;
  for (; count < out.count && !pending_.empty(); pending_ = pending_.subspan(1)) {
    if (Event tick = pending_.front().tick; read(pending_.front(), tick)) out.set(count++, tick);
  }
  return count;
}

bool VenueReader::read(const VenueEvent& event, Event& tick) {
  const bool is_heartbeat = event.id_kind == VenueEvent::Id::reached;
  if (is_heartbeat && filter_.find(event.symbol) == nullptr) return false;
  DuplicateFilter::Symbol* symbol = resolve(event.symbol);
  if (symbol == nullptr || !symbol->id) return false;
  tick.symbol = *symbol->id;
  if (event.id_kind == VenueEvent::Id::corrected) {
    correct(event, tick);
    return false;
  }
  if (event.id_kind == VenueEvent::Id::counted) tick.trade_id = event.id;
  // The first history only says where the ids stand. Later history holds what an outage hid.
  if (event.is_history && symbol->trades.latest == no_time) symbol->history_frame = frames_;
  const bool predates_us = event.is_history && symbol->history_frame == frames_;

  const DuplicateFilter::Verdict verdict = filter_.admit(*symbol, event);
  if (!verdict.is_new) {
    if (!is_heartbeat) listener_.on_duplicate();
    return false;
  }
  if (verdict.missed > 0 && !predates_us) listener_.on_gap(symbols_.name(tick.symbol), verdict.missed);
  if (is_heartbeat) return false;
  const bool lacks_time = tick.time == no_time && borrows_time_ && (latest_ == no_time || after_jump_);
  if (predates_us || lacks_time || (tick.kind == EventKind::trade && tick.size == 0)) {
    listener_.on_skipped();
    return false;
  }
  if (tick.time != no_time) {
    note_time(tick.time);
  } else if (borrows_time_) {
    tick.time = latest_;
  }
  if (event.is_fetched) listener_.on_fetched();
  return true;
}

void VenueReader::correct(const VenueEvent& event, const Event& tick) {
  listener_.on_correction(tick.symbol, event.id, tick.size > 0 ? std::optional(tick) : std::nullopt);
}

/// A jump waits for a second event with a time of its own. A quote that borrowed the time before the jump
/// would refute a true one, and one that borrowed the time after it would confirm a false one.
void VenueReader::note_time(Nanos time) {
  after_jump_ = !after_jump_ && latest_ != no_time && time - latest_ > default_max_jump;
  if (!after_jump_) latest_ = std::max(latest_, time);
}

DuplicateFilter::Symbol* VenueReader::resolve(std::string_view name) {
  DuplicateFilter::Symbol* symbol = filter_.find(name);
  if (symbol != nullptr && symbol->id) return symbol;
  if (!wanted_.empty() && !wanted_.contains(lower_case(name))) {
    listener_.on_skipped();
    return nullptr;
  }
  try {
    const SymbolId id = symbols_.intern(name.empty() ? "" : prefix_ + std::string(name));
    if (symbol == nullptr) symbol = &filter_.add(name);
    symbol->id = id;
    return symbol;
  } catch (const Error& error) {
    listener_.on_malformed(error.what());
    return nullptr;
  }
}

void VenueReader::let_go(const IdleSymbols& idle) {
  filter_.remove_if([&](DuplicateFilter::Symbol& symbol) {
    // One that has not come since a restart has no number here.
    const std::optional<SymbolId> id = symbol.id ? symbol.id : symbols_.find(prefix_ + symbol.name);
    if (id && !idle.has(*id)) return false;
    symbol.id.reset();
    return !lists_symbols_;
  });
}

void VenueReader::save_changes(std::string& out) {
  // Without ids, the time alone is not worth a record on every read.
  if (!filter_.has_changes()) return;
  put_number(out, venue_position_version);
  put_time(out, latest_);
  filter_.save_changes(out);
}

void VenueReader::save_all(std::string& out) const {
  put_number(out, venue_position_version);
  put_time(out, latest_);
  filter_.save_all(out);
}

void VenueReader::load(std::string_view saved) {
  PackedReader reader(saved, "the saved position of a WebSocket feed");
  reader.expect_version(venue_position_version);
  latest_ = take_time(reader);
  filter_.load(reader);
  if (!reader.done()) reader.fail();
}

}  // namespace tapewarp
