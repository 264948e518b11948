#include "runtime/pipeline/gap_book.hpp"

#include <algorithm>

namespace tapewarp {
namespace {

/// Past this, a symbol's two oldest count as one.
constexpr std::size_t most_gaps_of_a_symbol = 16;
constexpr std::size_t numbers_of_a_gap = 4;

}  // namespace

void GapBook::add(const Gap& gap, Nanos clock) {
  if (gap.until <= gap.from) return;
  all_.reset();
  std::vector<Gap>& gaps = by_symbol_[gap.symbol];
  gaps.insert(std::ranges::upper_bound(gaps, gap.until, {}, &Gap::until), gap);
  // Every open bar ends after the clock, so of the gaps behind it only the last can matter.
  while (gaps.size() > 1 && (gaps[1].until <= clock || gaps.size() > most_gaps_of_a_symbol)) {
    gaps[1].from = std::min(gaps[0].from, gaps[1].from);
    gaps.erase(gaps.begin());
  }
}

void GapBook::resume(SymbolId symbol) {
  const auto found = by_symbol_.find(symbol);
  if (found == by_symbol_.end()) return;
  all_.reset();
  std::erase_if(found->second, [](const Gap& gap) { return gap.until == never; });
  if (found->second.empty()) by_symbol_.erase(found);
}

void GapBook::forget(std::span<const SymbolId> symbols) {
  for (const SymbolId symbol : symbols) {
    if (by_symbol_.erase(symbol) > 0) all_.reset();
  }
}

Nanos GapBook::missing_until(SymbolId symbol) const {
  const auto found = by_symbol_.find(symbol);
  if (found == by_symbol_.end()) return -never;
  const std::vector<Gap>& gaps = found->second;
  // Its feed may have been down when it left, and nothing ends that gap.
  if (std::ranges::any_of(gaps, &Gap::is_retirement)) return -never;
  return gaps.back().until;
}

const std::shared_ptr<const std::vector<Gap>>& GapBook::gaps() {
  if (all_ != nullptr || is_empty()) return all_;
  std::vector<Gap> all;
  latest_end_ = -never;
  for (const auto& [symbol, gaps] : by_symbol_) {
    all.insert(all.end(), gaps.begin(), gaps.end());
    latest_end_ = std::max(latest_end_, gaps.back().until);
  }
  all_ = std::make_shared<const std::vector<Gap>>(std::move(all));
  return all_;
}

std::deque<Nanos> GapBook::save() const {
  std::deque<Nanos> saved;
  for (const auto& [symbol, gaps] : by_symbol_) {
    for (const Gap& gap : gaps)
      saved.insert(saved.end(), {symbol, gap.from, gap.until, gap.is_retirement ? 1 : 0});
  }
  return saved;
}

bool GapBook::restore(const std::deque<Nanos>& saved, std::span<const SymbolId> ids) {
  if (saved.size() % numbers_of_a_gap != 0) return false;
  for (std::size_t at = 0; at < saved.size(); at += numbers_of_a_gap) {
    if (static_cast<std::uint64_t>(saved[at]) >= ids.size()) return false;
    add({saved[at + 1], saved[at + 2], ids[saved[at]], saved[at + 3] != 0}, -never);
  }
  return true;
}

}  // namespace tapewarp
