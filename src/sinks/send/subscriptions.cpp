#include "sinks/send/subscriptions.hpp"

#include <utility>

#include "sinks/wire/wire_text.hpp"

namespace tapewarp {
namespace {

class SubscribedDemand final : public Demand {
 public:
  struct Rows {
    std::string stem;
    Interest interest;
  };

  SubscribedDemand(PrefixSet prefixes, std::vector<Rows> frames)
      : prefixes_(std::move(prefixes)), frames_(std::move(frames)) {}

  Interest interest(FrameId frame) const override { return frames_[frame].interest; }

  bool wants(FrameId frame, std::string_view symbol) const override {
    const Rows& rows = frames_[frame];
    if (rows.interest != Interest::some) return rows.interest == Interest::all;
    return prefixes_.matches(rows.stem + topic_level(symbol));
  }

 private:
  PrefixSet prefixes_;
  std::vector<Rows> frames_;
};

}  // namespace

Subscriptions::Subscriptions(const Plan& plan, const SymbolTable& symbols)
    : topic_symbols_(symbols, topic_level) {
  set_plan(plan);
}

void Subscriptions::set_plan(const Plan& plan) {
  plan_ = &plan;
  rows_changed_ = true;
  signals_changed_ = true;
  frames_.clear();
  for (const Frame& frame : plan.frames) {
    FrameTopics& topics = frames_.emplace_back();
    topics.values.stem = topic_stem(values_topics, frame.name);
    for (const Output& signal : frame.signals)
      topics.signals.push_back({topic_stem(signal_topics, signal.name)});
  }
  refresh();
}

void Subscriptions::add(const std::string& prefix) {
  if (can_match(prefix, values_topics) || can_match(prefix, table_topics)) {
    rows_changed_ |= row_prefixes_.insert(prefix);
  }
  if (can_match(prefix, signal_topics)) signals_changed_ |= signal_prefixes_.insert(prefix);
}

void Subscriptions::remove(const std::string& prefix) {
  rows_changed_ |= row_prefixes_.erase(prefix);
  signals_changed_ |= signal_prefixes_.erase(prefix);
}

void Subscriptions::refresh() {
  if (std::exchange(rows_changed_, false)) refresh_rows();
  if (!std::exchange(signals_changed_, false)) return;
  for (FrameTopics& frame : frames_) {
    for (SymbolTopics& signal : frame.signals) signal.interest = signal_prefixes_.interest(signal.stem);
  }
}

void Subscriptions::refresh_rows() {
  std::vector<SubscribedDemand::Rows> demanded;
  for (FrameId id = 0; id < frames_.size(); ++id) {
    const Frame& frame = plan_->frames[id];
    FrameTopics& topics = frames_[id];
    topics.values.interest =
        publishes_values(frame) ? row_prefixes_.interest(topics.values.stem) : Interest::none;
    topics.values_by_symbol.clear();
    topics.table = publishes_tables(frame) && row_prefixes_.matches(topic_stem(table_topics, frame.name));
    demanded.push_back({topics.values.stem, topics.table ? Interest::all : topics.values.interest});
  }
  demand_ = std::make_shared<SubscribedDemand>(row_prefixes_, std::move(demanded));
}

bool Subscriptions::wants_values(FrameId frame, SymbolId symbol) {
  FrameTopics& topics = frames_[frame];
  if (topics.values.interest != Interest::some) return topics.values.interest == Interest::all;
  if (symbol >= topics.values_by_symbol.size()) topics.values_by_symbol.resize(symbol + 1, Answer::unknown);
  Answer& answer = topics.values_by_symbol[symbol];
  if (answer == Answer::unknown)
    answer = matches(row_prefixes_, topics.values, symbol) ? Answer::yes : Answer::no;
  return answer == Answer::yes;
}

bool Subscriptions::wants_signal(FrameId frame, std::size_t signal, SymbolId symbol) {
  const SymbolTopics& topics = frames_[frame].signals[signal];
  if (topics.interest != Interest::some) return topics.interest == Interest::all;
  return matches(signal_prefixes_, topics, symbol);
}

void Subscriptions::forget(std::span<const SymbolId> symbols) {
  for (FrameTopics& topics : frames_) {
    for (const SymbolId symbol : symbols) {
      if (symbol < topics.values_by_symbol.size()) topics.values_by_symbol[symbol] = Answer::unknown;
    }
  }
}

bool Subscriptions::matches(const PrefixSet& prefixes, const SymbolTopics& topics, SymbolId symbol) {
  return prefixes.matches(topic_.assign(topics.stem).append(topic_symbols_[symbol]));
}

}  // namespace tapewarp
