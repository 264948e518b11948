#include "replay/filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "replay/read_buffer.hpp"

namespace tapewarp {
namespace {

constexpr SymbolId unwanted = ~SymbolId{0};
constexpr SymbolId not_yet_kept = unwanted - 1;
constexpr std::size_t most_names_listed = 20;

class FilteredSource final : public EventSource {
 public:
  FilteredSource(std::unique_ptr<EventSource> source, std::shared_ptr<EventFilter> filter,
                 const ReadContext& context)
      : filter_(std::move(filter)),
        source_(std::move(source)),
        rules_(source_->clock_rules()),
        context_(context) {
    filter_->inputs.push_back(source_.get());
  }
  FilteredSource(const FilteredSource&) = delete;
  ~FilteredSource() override {
    if (filter_) std::erase(filter_->inputs, source_.get());
  }

  std::size_t read(EventSpan out) override {
    if (!source_) return 0;
    // Near the end of a batch `out` is tiny, and would make a long run of unwanted events slow to pass.
    const bool direct = out.count >= buffer_rows;
    while (kept_.count == 0) {
      const EventSpan read = direct ? out.first(source_->read(out)) : buffer_.read(*source_);
      if (read.count == 0) return end();
      const std::size_t kept = filter_->apply(read);
      if (direct && kept != 0) return kept;
      kept_ = read.first(kept);
    }
    return move_rows(kept_, out);
  }

  ClockRules clock_rules() const override { return rules_; }
  void let_go(IdleSymbols& idle) override {
    idle.keep(kept_);
    if (filter_) filter_->release_unread();
  }

 private:
  static constexpr std::size_t buffer_rows = 4096;

  std::size_t end() {
    std::erase(filter_->inputs, source_.get());
    source_.reset();
    if (filter_.use_count() == 1 && !context_.stop) filter_->report(context_);
    filter_.reset();
    return 0;
  }

  std::shared_ptr<EventFilter> filter_;  // first, because the source uses its symbols
  std::unique_ptr<EventSource> source_;
  ClockRules rules_;
  const ReadContext& context_;
  ReadBuffer buffer_{buffer_rows};
  EventSpan kept_;
};

}  // namespace

EventFilter::EventFilter(std::optional<Nanos> from, std::optional<Nanos> to, std::vector<std::string> names,
                         SymbolTable& symbols)
    : from_(from.value_or(min_time)), to_(to.value_or(never)), names_(std::move(names)), symbols_(symbols) {
  std::ranges::sort(names_);
}

std::size_t EventFilter::apply(EventSpan events) {
  if (std::exchange(releases_, symbols_.releases()) != symbols_.releases())
    std::ranges::replace_if(
        ids_, [](SymbolId id) { return id != unwanted; }, not_yet_kept);
  ids_.resize(input_symbols_.size());
  unjudged_.visit(static_cast<std::uint32_t>(ids_.size()), [&](SymbolId id, std::string_view name) {
    const bool wanted = names_.empty() || std::binary_search(names_.begin(), names_.end(), name);
    ids_[id] = wanted ? not_yet_kept : unwanted;
  });
  const Nanos* const times = events.time();
  const Nanos* const periods = events.column<&Event::period>();
  SymbolId* const symbols = events.symbol();
  kept_rows_.clear();
  for (std::uint32_t i = 0; i < events.count; ++i) {
    const bool has_start = periods != nullptr && events.kind(i) == EventKind::bar && periods[i] != 0;
    const Nanos time = has_start ? events.cell<&Event::start>(i) : times[i];
    earliest_ = std::min(earliest_, time);
    latest_ = std::max(latest_, time);
    if (time < from_ || time >= to_) continue;
    any_in_range_ = true;
    if (events.kind(i) != EventKind::clock) {
      SymbolId& id = ids_[symbols[i]];
      if (id == unwanted) continue;
      if (id == not_yet_kept) {
        id = symbols_.intern(input_symbols_.name(symbols[i]));
        if (!names_.empty()) seen_.emplace(symbols_.name(id));
      }
      symbols[i] = id;
    }
    kept_rows_.push_back(i);
  }
  if (kept_rows_.size() != events.count) events.gather(events, kept_rows_);
  if (SourceId* const sources = events.column<&Event::source>()) {
    for (SourceId& source : std::span(sources, kept_rows_.size())) {
      while (sources_.size() <= source)
        sources_.push_back(symbols_.intern_source(input_symbols_.source_name(sources_.size())));
      source = sources_[source];
    }
  }
  return kept_rows_.size();
}

void EventFilter::release_unread() {
  IdleSymbols unread(input_symbols_);
  for (EventSource* input : inputs) input->let_go(unread);
  unread.release();
}

void EventFilter::report(const ReadContext& context) const {
  if (earliest_ != never && !any_in_range_) {
    context.warn(
        fmt::format("--from and --to leave no ticks: the input runs from {} to {}. "
                    "A time with no zone is in --timezone, else the session's, else UTC",
                    format_time(earliest_), format_time(latest_)));
    return;
  }
  std::set<std::string_view> missing(names_.begin(), names_.end());
  for (const std::string& name : seen_) missing.erase(name);
  if (missing.empty()) return;
  const std::size_t listed = std::min(missing.size(), most_names_listed);
  context.warn(
      fmt::format("--symbols: no tick{} for {}{}",
                  from_ != min_time || to_ != never ? " within --from and --to" : " in the input",
                  fmt::join(missing.begin(), std::next(missing.begin(), listed), ", "),
                  listed < missing.size() ? fmt::format(" and {} more", missing.size() - listed) : ""));
}

std::unique_ptr<EventSource> filter_ticks(std::unique_ptr<EventSource> source,
                                          std::shared_ptr<EventFilter> filter, const ReadContext& context) {
  return std::make_unique<FilteredSource>(std::move(source), std::move(filter), context);
}

}  // namespace tapewarp
