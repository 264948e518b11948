#include "feeds/live/live_feeds.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/limits.hpp"
#include "core/steady_clock.hpp"
#include "feeds/live/feed_line.hpp"
#include "feeds/live/feed_positions.hpp"

namespace tapewarp {
namespace {

/// Bounds a read that meets a flood of messages without ticks.
constexpr std::size_t spare_messages_per_read = 1024;

bool is_about_surplus(const FeedNotice& any) {
  if (const auto* missed = std::get_if<notice::Missed>(&any)) return missed->symbol >= max_symbols;
  const auto* corrected = std::get_if<notice::Corrected>(&any);
  return corrected != nullptr && (corrected->symbol.value_or(0) >= max_symbols ||
                                  (corrected->replacement && corrected->replacement->symbol >= max_symbols));
}

}  // namespace

struct LiveFeeds::Impl {
  Impl(SymbolTable& table, ReadContext& read_context) : symbols(table), context(read_context) {}
  ~Impl() {
    for (const auto& line : lines) line->stop();
  }

  std::unique_ptr<FeedLine> make_line(const FeedConfig& config) {
    const FeedType* type = find_feed_type(config.type);
    if (type == nullptr) throw UsageError("feed " + config.name + ": unknown type " + config.type);
    if (config.stale_after > 0)
      longest_sleep = std::min(longest_sleep, std::max(config.stale_after / 8, millisecond));
    return std::make_unique<FeedLine>(config, *type, hub, symbols, context);
  }

  /// Another reader of stdin would lack its header, and the rows that are queued.
  void check_keeps_stdin(FeedConfig wanted) const {
    for (const auto& line : lines) {
      if (wanted.type != "stdin" || line->config().type != "stdin") continue;
      wanted.symbols = line->config().symbols;
      if (wanted != line->config())
        throw UsageError("feed " + line->config().name + " is reading stdin, so only its symbols can change");
    }
  }

  FeedLine* find(SourceId source) const {
    const auto found = std::ranges::find(lines, source, &FeedLine::source);
    return found != lines.end() ? found->get() : nullptr;
  }

  /// Returns how many events are left, which it moves to the front.
  std::size_t take_surplus(const EventSpan& events) {
    if (symbols.size() < max_symbols) return events.count;
    std::vector<std::uint32_t> kept;
    std::vector<std::uint32_t> surplus;
    for (std::uint32_t row = 0; row < events.count; ++row) {
      (events.kind(row) != EventKind::clock && events.symbol()[row] >= max_symbols ? surplus : kept)
          .push_back(row);
    }
    if (surplus.empty()) return events.count;
    const EventBuffer taken(surplus.size());
    taken.span().gather(events, surplus);
    events.gather(events, kept);
    if (on_surplus) on_surplus(taken.span());
    surplus_ticks += surplus.size();
    return kept.size();
  }

  /// Notes the latest `events` of the line, with its notices in their places.
  void note_arrivals(FeedLine& line, std::size_t events) {
    if (symbols.size() == max_symbols) std::erase_if(line.notices, is_about_surplus);
    std::size_t noted = 0;
    const auto note_events = [&](std::size_t end) {
      if (end > noted) arrivals.push_back({line.source(), line.feed().channel(), arrived_at, end - noted});
      noted = std::max(noted, end);
    };
    for (FeedNotice& notice : line.notices) {
      if (line.overlap) line.overlap->review(notice, arrived_at);
      const auto* corrected = std::get_if<notice::Corrected>(&notice);
      note_events(corrected != nullptr ? std::min(corrected->after_events.value_or(events), events) : events);
      arrivals.push_back({line.source(), 0, arrived_at, 0, notice});
    }
    note_events(events);
    line.notices.clear();
  }

  /// Under a backlog, taking turns would let a quiet feed run ahead and make the ticks of a busy one late.
  FeedLine* line_with_oldest() const {
    FeedLine* oldest = nullptr;
    Nanos earliest = never;
    for (const auto& line : lines) {
      if (line->is_held_back && !line->stopping()) continue;
      if (const auto* header = line->queue().front(); header != nullptr && header->arrival < earliest) {
        earliest = header->arrival;
        oldest = line.get();
      }
    }
    return oldest;
  }

  void decode(const EventSpan& out, Nanos now, std::size_t& count) {
    const SymbolTable::SurplusScope surplus(symbols);
    for (std::size_t budget = out.count + spare_messages_per_read; budget > 0; --budget) {
      if (current == nullptr) {
        current = line_with_oldest();
        if (current == nullptr) return void(read_through = now);
        const MessageQueue::Header& header = *current->queue().front();
        read_through = arrived_at = header.arrival;
        current->feed().accept(header.tag, header.message());
        note_arrivals(*current, 0);
      }
      const EventSpan decoded = out.subspan(count, current->feed().deliver(out.from(count)));
      const bool has_more = count + decoded.count == out.count;
      decoded.fill<&Event::source>(current->source());
      const std::size_t delivered = take_surplus(decoded);
      std::atomic<std::uint64_t>& ticks = current->counts.ticks;
      ticks.store(ticks.load(std::memory_order_relaxed) + delivered, std::memory_order_relaxed);
      count += delivered;
      if (current->overlap &&
          !current->overlap->add_notices({current->source(), current->feed().channel(), arrived_at},
                                         decoded.first(delivered), arrivals))
        current->overlap.reset();
      note_arrivals(*current, delivered);
      if (count == out.count) return;
      if (!has_more) std::exchange(current, nullptr)->queue().pop();
    }
  }

  std::size_t poll(const EventSpan& out, Nanos now) {
    std::size_t count = 0;
    try {
      if (!failure) decode(out, now, count);
    } catch (const Error&) {
      failure = std::current_exception();
    }
    for (const auto& line : lines) {
      line->release();
      if (!failure) failure = line->review(now);
    }
    if (failure && count == 0) std::rethrow_exception(failure);
    return count;
  }

  std::string collect(void (Feed::*append)(std::string&)) {
    std::string all;
    for (const auto& line : lines) {
      position.clear();
      (line->feed().*append)(position);
      if (!position.empty()) add_feed_position(all, {line->config().name, line->config().type, position});
    }
    return all;
  }

  void distribute(std::string_view all, void (Feed::*apply)(std::string_view),
                  const FeedLine* only = nullptr) const {
    const SymbolTable::SurplusScope surplus(symbols);
    each_feed_position(all, [&](const FeedPosition& saved) {
      for (const auto& line : lines) {
        if (only != nullptr && line.get() != only) continue;
        if (line->config().name == saved.name && line->config().type == saved.type)
          (line->feed().*apply)(saved.bytes);
      }
    });
  }

  SymbolTable& symbols;
  ReadContext& context;
  FeedHub hub;
  mutable std::mutex mutex;  ///< keeps other threads from `lines` while a reload changes them
  std::vector<std::unique_ptr<FeedLine>> lines;
  FeedLine* current = nullptr;  ///< whose front message is being delivered
  Nanos arrived_at = 0;         ///< of that message
  Nanos read_through = 0;
  std::vector<Arrival> arrivals;
  std::function<void(EventSpan)> on_surplus;
  std::atomic<std::uint64_t> surplus_ticks{0};
  std::exception_ptr failure;
  Nanos longest_sleep = hour;  ///< between looks for silence
  std::string position;
};

LiveFeeds::LiveFeeds(const std::vector<FeedConfig>& configs, SymbolTable& symbols, ReadContext& context)
    : impl_(std::make_unique<Impl>(symbols, context)) {
  for (const FeedConfig& config : configs) impl_->lines.push_back(impl_->make_line(config));
}

LiveFeeds::~LiveFeeds() = default;

void LiveFeeds::let_go(IdleSymbols& idle) {
  for (const auto& line : impl_->lines) line->feed().let_go(idle);
}

void LiveFeeds::on_surplus(const std::function<void(EventSpan)>& take) {
  impl_->on_surplus = take;
}

std::uint64_t LiveFeeds::surplus_ticks() const {
  return impl_->surplus_ticks;
}

void LiveFeeds::restore(std::string_view snapshot) {
  impl_->distribute(snapshot, &Feed::restore);
}

void LiveFeeds::advance(std::string_view cursor) {
  impl_->distribute(cursor, &Feed::advance);
}

bool LiveFeeds::listen_ahead() {
  bool are_up = true;
  for (const auto& line : impl_->lines) {
    if (!line->feed().vouches()) continue;
    if (!line->has_started()) {
      line->feed().open();
      line->start();
    }
    are_up = are_up && line->stats().state == FeedState::up;
  }
  return are_up;
}

void LiveFeeds::cover_until(Nanos time) {
  for (const auto& line : impl_->lines) {
    if (line->has_started() && time > 0) line->overlap.emplace(time, steady_now());
  }
}

void LiveFeeds::start() {
  impl_->read_through = steady_now();
  for (const auto& line : impl_->lines) {
    if (!line->has_started()) line->feed().open();
  }
  for (const auto& line : impl_->lines) {
    if (!line->has_started()) line->start();
  }
}

std::vector<SourceId> LiveFeeds::reconfigure(const std::vector<FeedConfig>& wanted) {
  std::vector<FeedConfig> configs = wanted;
  const auto running = [&](const FeedConfig& config) {
    return std::ranges::find(impl_->lines, config.name, [](const auto& line) { return line->config().name; });
  };
  // What follows from the rest of the configuration is not worth a new connection.
  for (FeedConfig& config : configs) {
    const auto old = running(config);
    if (old == impl_->lines.end()) continue;
    config.max_wait = (*old)->config().max_wait;
    config.extra_columns = (*old)->config().extra_columns;
    config.session = (*old)->config().session;
    config.demand = (*old)->config().demand;
  }
  // Whatever can be refused comes first.
  std::vector<std::unique_ptr<FeedLine>> lines;
  for (const FeedConfig& config : configs) {
    impl_->check_keeps_stdin(config);
    const auto old = running(config);
    lines.push_back(old != impl_->lines.end() && (*old)->config() == config ? nullptr
                                                                            : impl_->make_line(config));
  }

  const std::string positions = snapshot();
  std::vector<SourceId> replaced;
  for (std::size_t i = 0; i < configs.size(); ++i) {
    const auto old = running(configs[i]);
    if (lines[i] && old != impl_->lines.end()) {
      FeedConfig but_symbols = configs[i];
      but_symbols.symbols = (*old)->config().symbols;
      if (but_symbols == (*old)->config() && (*old)->change_symbols(configs[i].symbols)) lines[i].reset();
    }
    if (lines[i]) replaced.push_back(lines[i]->source());
  }
  {
    const std::scoped_lock lock(impl_->mutex);
    for (std::size_t i = 0; i < configs.size(); ++i) {
      if (lines[i]) continue;
      const auto old = running(configs[i]);
      lines[i] = std::move(*old);
      impl_->lines.erase(old);
    }
    lines.swap(impl_->lines);
  }
  if (std::ranges::count(lines, impl_->current, &std::unique_ptr<FeedLine>::get) > 0)
    impl_->current = nullptr;
  lines.clear();
  for (std::size_t i = 0; i < wanted.size(); ++i) impl_->lines[i]->change_demand(wanted[i].demand);

  for (const SourceId source : replaced) {
    FeedLine& line = *impl_->find(source);
    try {
      impl_->distribute(positions, &Feed::restore, &line);
      line.feed().open();
      line.start();
    } catch (const Error& error) {
      line.fail_to_start(error.what());
    }
  }
  return replaced;
}

std::vector<FeedTraits> LiveFeeds::traits() const {
  std::vector<FeedTraits> all;
  all.reserve(impl_->lines.size());
  for (const auto& line : impl_->lines) {
    all.push_back({line->source(), line->feed().vouches(), line->feed().corrects(), line->config().prefix,
                   line->config().symbols});
  }
  return all;
}

std::size_t LiveFeeds::read(EventSpan out, Nanos patience) {
  FeedHub& hub = impl_->hub;
  impl_->arrivals.clear();
  const Nanos start = steady_now();
  for (Nanos now = start;; now = steady_now()) {
    if (const std::size_t count = impl_->poll(out, now); !impl_->arrivals.empty()) return count;
    const Nanos left = patience - (now - start);
    if (hub.woken.exchange(false) || left <= 0 || ended()) return 0;
    hub.reader.wait(std::min(left, impl_->longest_sleep),
                    [&] { return hub.woken || impl_->line_with_oldest() != nullptr; });
  }
}

std::span<const Arrival> LiveFeeds::arrivals() const {
  return impl_->arrivals;
}

Nanos LiveFeeds::read_through() const {
  return impl_->read_through;
}

Nanos LiveFeeds::wall_time() const {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void LiveFeeds::set_standing(SourceId source, const Standing& standing) {
  FeedLine* line = impl_->find(source);
  if (line == nullptr) return;
  line->lag.store(standing.lag, std::memory_order_relaxed);
  line->is_given_up.store(standing.is_given_up, std::memory_order_relaxed);
  line->is_held_back = standing.is_held_back;
  if (standing.skipped > 0) line->counts.skipped += standing.skipped;
  if (standing.late == 0) return;
  line->counts.late += standing.late;
  line->late_at = steady_now();
}

void LiveFeeds::warn(SourceId source, std::string_view detail) {
  if (FeedLine* line = impl_->find(source)) line->report(FeedEvent::Kind::warning, detail);
}

std::string LiveFeeds::take_cursor() {
  return impl_->collect(&Feed::take_cursor);
}

std::string LiveFeeds::snapshot() {
  return impl_->collect(&Feed::snapshot);
}

std::vector<FeedEvent> LiveFeeds::take_events() {
  FeedHub& hub = impl_->hub;
  if (!hub.has_events) return {};
  const std::lock_guard lock(hub.events_mutex);
  hub.has_events = false;
  return std::exchange(hub.events, {});
}

bool LiveFeeds::ended() const {
  return !impl_->failure && std::ranges::all_of(impl_->lines, &FeedLine::ended);
}

void LiveFeeds::stop() {
  const std::scoped_lock lock(impl_->mutex);
  for (const auto& line : impl_->lines) line->stop();
  impl_->hub.wake();
}

void LiveFeeds::wake() {
  impl_->hub.wake();
}

std::vector<FeedStats> LiveFeeds::stats() const {
  const std::scoped_lock lock(impl_->mutex);
  std::vector<FeedStats> all;
  all.reserve(impl_->lines.size());
  for (const auto& line : impl_->lines) all.push_back(line->stats());
  return all;
}

}  // namespace tapewarp
