#include "engine/risk/members.hpp"

#include <algorithm>
#include <utility>

namespace tapewarp {

MatrixMembers::MatrixMembers(const Frame& frame, const SymbolTable& table, std::span<const std::string> saved)
    : frame_(frame), table_(table) {
  for (const std::string& name : saved) add(name);
  for (const Portfolio& portfolio : frame.risk.portfolios) {
    for (const std::string& name : portfolio.symbols) add(name);
  }
}

void MatrixMembers::look_among(std::uint32_t symbols) {
  new_names_.visit(symbols, [&](SymbolId symbol, std::string_view name) {
    if (symbol == is_settled_.size()) {
      is_settled_.push_back(0);
      is_copied_ = false;
    }
    unsettle(symbol);
    if (places_.contains(name) || name == market_symbol) settle(symbol, name);
  });
}

void MatrixMembers::admit(std::vector<Candidate> candidates) {
  std::erase_if(candidates, [](const Candidate& candidate) { return candidate.symbol == no_symbol; });
  std::ranges::sort(candidates, {}, [&](const Candidate& candidate) {
    return std::pair(candidate.step, table_.name(candidate.symbol));
  });
  for (const Candidate& candidate : candidates) {
    if (size() >= frame_.risk.max_symbols) {
      left_out_ = candidate.symbol + 1;
      return;
    }
    add(table_.name(candidate.symbol));
    settle(candidate.symbol, table_.name(candidate.symbol));
  }
}

MatrixMembers::View MatrixMembers::view(Memory& memory) {
  if (!std::exchange(is_copied_, true)) {
    symbols_copy_.assign(memory, symbols_);
    is_settled_copy_.assign(memory, is_settled_);
  }
  return {symbols_copy_.data(), is_settled_copy_.data()};
}

void MatrixMembers::add(std::string_view name) {
  if (!places_.emplace(name, size()).second) return;
  names_.emplace_back(name);
  symbols_.push_back(no_symbol);
}

void MatrixMembers::unsettle(SymbolId symbol) {
  if (std::exchange(is_settled_[symbol], 0) == 0) return;
  // The member may already have been found under another number.
  if (const auto place = place_by_number_.extract(symbol); place && symbols_[place.mapped()] == symbol)
    symbols_[place.mapped()] = no_symbol;
  --settled_count_;
  is_copied_ = false;
}

void MatrixMembers::settle(SymbolId symbol, std::string_view name) {
  if (const auto member = places_.find(name); member != places_.end()) {
    symbols_[member->second] = symbol;
    place_by_number_[symbol] = member->second;
  }
  is_settled_[symbol] = 1;
  ++settled_count_;
  is_copied_ = false;
}

}  // namespace tapewarp
