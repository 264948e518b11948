#pragma once

#include <algorithm>

#include "core/thread_pool.hpp"
#include "runtime/pipeline/pipeline.hpp"

namespace tapewarp::bench {

class MemorySource final : public EventSource {
 public:
  MemorySource(EventSpan ticks, unsigned threads) : left_(ticks), pool_(threads) {}

  std::size_t read(EventSpan out) override {
    constexpr std::size_t share = 32'768;
    const std::size_t count = std::min(out.count, left_.count);
    out.add_columns_of(left_);
    pool_.run((count + share - 1) / share, [&](std::size_t i, unsigned) {
      out.from(i * share).copy(left_.subspan(i * share, std::min(share, count - i * share)));
    });
    left_ = left_.from(count);
    return count;
  }
  ClockRules clock_rules() const override { return ClockRules::table(); }

 private:
  EventSpan left_;
  ThreadPool pool_;
};

/// One core cannot copy as fast as a card computes.
inline unsigned copiers_for(const PipelineOptions& options) {
  return options.backend == BackendChoice::cuda ? std::clamp(available_cores() * 3 / 4, 1U, 12U) : 1;
}

}  // namespace tapewarp::bench
