#pragma once

#include "cluster/config.hpp"
#include "events/event_source.hpp"
#include "formula/plan.hpp"

namespace tapewarp {

/// Why a symbol's rows under this plan depend on other symbols, or empty if they do not.
std::string why_not_shared(const Plan& plan);

/// Keeps the events of a share of the symbols. Those of the others move the clock as they would have, so bars
/// close and trades are late just as for the whole market.
class ShareFilter {
 public:
  /// `own` outlives this. It gains only the share's symbols, so that the others take no state.
  ShareFilter(Share share, SymbolTable& own) : share_(share), own_(own) {}

  /// What events are to be read with.
  SymbolTable& market() { return market_; }
  /// In place. What is left has the numbers of `own`, and is empty only if there were just marks.
  EventSpan filter(EventSpan events);
  /// As `EventSource::let_go`, while nobody holds a number of `market`.
  void let_go(IdleSymbols& idle);

 private:
  SymbolId own_id(SymbolId id);

  Share share_;
  SymbolTable& own_;
  SymbolTable market_;
  std::vector<SymbolId> own_ids_;
  std::vector<std::uint32_t> kept_;
};

/// The same for a source that reads with `filter.market()`. The filter outlives it.
class SharedSource final : public EventSource {
 public:
  SharedSource(std::unique_ptr<EventSource> source, ShareFilter& filter)
      : source_(std::move(source)), filter_(filter) {}

  std::size_t read(EventSpan out) override;
  ClockRules clock_rules() const override { return source_->clock_rules(); }

 private:
  std::unique_ptr<EventSource> source_;
  ShareFilter& filter_;
};

}  // namespace tapewarp
