#pragma once

#include <memory>
#include <string>
#include <vector>

#include "events/csv_text.hpp"
#include "sinks/prefix_set.hpp"

namespace tapewarp {

/// What at least one subscriber wants, in the terms of a plan.
class Subscriptions {
 public:
  /// `plan` lasts until `set_plan`, and `symbols` outlives this.
  Subscriptions(const Plan& plan, const SymbolTable& symbols);
  void set_plan(const Plan& plan);

  /// Changes take effect at `refresh`, so that thousands of them cost one pass over the plan.
  void add(const std::string& prefix);
  void remove(const std::string& prefix);
  void refresh();

  /// A new one only if a subscription to values or tables has changed.
  const std::shared_ptr<const Demand>& demand() const { return demand_; }

  bool wants_table(FrameId frame) const { return frames_[frame].table; }
  bool wants_values(FrameId frame, SymbolId symbol);
  bool wants_signal(FrameId frame, std::size_t signal, SymbolId symbol);
  /// Their numbers may go to other symbols.
  void forget(std::span<const SymbolId> symbols);

 private:
  /// The topics of one frame's values or one signal, which differ only in the symbol.
  struct SymbolTopics {
    std::string stem;
    Interest interest = Interest::none;
  };
  enum class Answer : std::uint8_t { unknown, no, yes };
  struct FrameTopics {
    SymbolTopics values;
    std::vector<Answer> values_by_symbol;  ///< spares a search for each row
    bool table = false;
    std::vector<SymbolTopics> signals;
  };

  void refresh_rows();
  bool matches(const PrefixSet& prefixes, const SymbolTopics& topics, SymbolId symbol);

  const Plan* plan_ = nullptr;
  SymbolTexts topic_symbols_;
  PrefixSet row_prefixes_;  ///< those that can match values or tables
  PrefixSet signal_prefixes_;
  bool rows_changed_ = true;
  bool signals_changed_ = false;
  std::vector<FrameTopics> frames_;
  std::shared_ptr<const Demand> demand_;
  std::string topic_;
};

}  // namespace tapewarp
