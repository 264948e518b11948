#include "replay/spilled_runs.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/affordable_threads.hpp"
#include "replay/merge.hpp"

namespace tapewarp {
namespace {

constexpr std::size_t spill_block_rows = std::size_t{1} << 16;

/// Most descriptors are left to the inputs.
unsigned most_stripes() {
  return static_cast<unsigned>(std::clamp(sysconf(_SC_OPEN_MAX) / 32, 1L, 8L));
}

}  // namespace

class SpilledRuns::Reader final : public EventSource {
 public:
  Reader(SpilledRuns& runs, std::size_t begin, std::size_t end) : runs_(runs), next_(begin), end_(end) {}

  std::size_t read(EventSpan out) override {
    std::vector<std::pair<std::shared_ptr<EventSource>, EventSpan>> parts;
    std::size_t filled = 0;
    while (filled < out.count && (left_ != 0 || next_ != end_)) {
      if (left_ == 0) open_next();
      const std::size_t count = std::min(out.count - filled, left_);
      parts.emplace_back(block_, out.subspan(filled, count));
      filled += count;
      left_ -= count;
    }
    if (filled > spill_block_rows && runs_.pool_.size() > 1) {
      out.add_columns_of(runs_.columns_.span());
      runs_.pool_.run(parts.size(),
                      [&](std::size_t i, unsigned /*worker*/) { parts[i].first->read(parts[i].second); });
    } else {
      for (const auto& [block, to] : parts) block->read(to);
    }
    return filled;
  }

  ClockRules clock_rules() const override { return ClockRules::table(); }

 private:
  void open_next() {
    const std::size_t stripes = runs_.pool_.size();
    block_ = runs_.stripes_[next_ % stripes]->file.read({next_ / stripes, next_ / stripes + 1});
    left_ = runs_.sizes_[next_++];
  }

  SpilledRuns& runs_;
  std::size_t next_;
  std::size_t end_;
  std::shared_ptr<EventSource> block_;
  std::size_t left_ = 0;  ///< of its rows
};

SpilledRuns::SpilledRuns(unsigned threads) : pool_(affordable_threads(threads, most_stripes())) {}

/// To close a file is to free its pages one by one.
SpilledRuns::~SpilledRuns() {
  const auto close = [this](std::size_t stripe, unsigned /*worker*/) { stripes_[stripe].reset(); };
  pool_.run(stripes_.size(), std::cref(close));
}

void SpilledRuns::add(const EventSpan& rows, std::span<const std::uint32_t> order) {
  if (rows.count == 0) return;
  const auto time_of = [&](std::size_t i) { return rows.time()[order.empty() ? i : order[i]]; };
  const std::size_t first_block = sizes_.size();
  if (time_of(0) < latest_) starts_.push_back(first_block);
  latest_ = time_of(rows.count - 1);
  columns_.span().add_columns_of(rows);

  const std::size_t block_rows = std::max<std::size_t>(rows_that_fit(spill_block_rows, rows), 1);
  for (std::size_t at = 0; at < rows.count; at += block_rows) {
    sizes_.push_back(std::min(block_rows, rows.count - at));
    if (stripes_.size() < pool_.size()) stripes_.push_back(std::make_unique<Stripe>());
  }
  const std::size_t tasks = std::min<std::size_t>(sizes_.size() - first_block, pool_.size());
  pool_.run(tasks, [&](std::size_t task, unsigned /*worker*/) {
    Stripe& stripe = *stripes_[(first_block + task) % pool_.size()];
    for (std::size_t block = first_block + task; block < sizes_.size(); block += pool_.size()) {
      const std::size_t at = (block - first_block) * block_rows;
      const std::size_t count = sizes_[block];
      if (order.empty()) {
        stripe.file.append(rows.subspan(at, count));
        continue;
      }
      if (stripe.gathered.span().count < count) stripe.gathered = EventBuffer(count);
      stripe.gathered.span().gather(rows, order.subspan(at, count));
      stripe.file.append(stripe.gathered.span().first(count));
    }
  });
}

void SpilledRuns::add(EventSource& sorted) {
  ReadBuffer buffer(spill_block_rows);
  for (EventSpan rows; (rows = buffer.read(sorted)).count != 0;) add(rows, {});
}

std::unique_ptr<EventSource> SpilledRuns::merged(std::size_t first, std::size_t most,
                                                 const ReadContext& context) {
  for (const auto& stripe : stripes_) stripe->gathered = EventBuffer(0);
  std::vector<MergeInput> inputs;
  for (std::size_t i = first; i < std::min(first + most, count()); ++i)
    inputs.push_back(
        {std::make_unique<Reader>(*this, starts_[i], i + 1 < count() ? starts_[i + 1] : sizes_.size())});
  return merge_by_time(std::move(inputs), context);
}

}  // namespace tapewarp
