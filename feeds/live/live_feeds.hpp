#pragma once

#include <memory>

#include "feeds/live/feed_set.hpp"

namespace tapewarp {

/// Each feed receives on a thread of its own into a bounded queue. The ingest thread decodes, drops
/// duplicates and interns symbols.
class LiveFeeds final : public FeedSet {
 public:
  /// Opens nothing yet. `symbols` and `context` must outlive it. Throws UsageError for missing credentials.
  LiveFeeds(const std::vector<FeedConfig>& configs, SymbolTable& symbols, ReadContext& context);
  ~LiveFeeds() override;

  void restore(std::string_view snapshot) override;
  void advance(std::string_view cursor) override;
  bool listen_ahead() override;
  void cover_until(Nanos time) override;
  void start() override;
  std::vector<SourceId> reconfigure(const std::vector<FeedConfig>& wanted) override;
  std::vector<FeedTraits> traits() const override;
  std::size_t read(EventSpan out, Nanos patience) override;
  std::span<const Arrival> arrivals() const override;
  Nanos read_through() const override;
  Nanos wall_time() const override;
  void set_standing(SourceId source, const Standing& standing) override;
  void warn(SourceId source, std::string_view detail) override;
  std::string take_cursor() override;
  std::string snapshot() override;
  void let_go(IdleSymbols& idle) override;
  std::vector<FeedEvent> take_events() override;
  bool ended() const override;
  void stop() override;
  void wake() override;
  std::vector<FeedStats> stats() const override;
  void on_surplus(const std::function<void(EventSpan)>& take) override;
  std::uint64_t surplus_ticks() const override;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tapewarp
