#include "replay/join.hpp"

namespace tapewarp {
namespace {

class JoinedSource final : public EventSource {
 public:
  JoinedSource(std::vector<std::unique_ptr<EventSource>> parts, ClockRules rules, const ReadContext& context)
      : parts_(std::move(parts)), rules_(rules), context_(context) {}

  std::size_t read(EventSpan out) override {
    for (; next_ < parts_.size() && !context_.stop; parts_[next_++].reset()) {
      if (const std::size_t count = parts_[next_]->read(out)) return count;
    }
    return 0;
  }

  ClockRules clock_rules() const override { return rules_; }
  void let_go(IdleSymbols& idle) override {
    for (std::size_t part = next_; part < parts_.size(); ++part) parts_[part]->let_go(idle);
  }

 private:
  std::vector<std::unique_ptr<EventSource>> parts_;
  ClockRules rules_;
  const ReadContext& context_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<EventSource> join(std::vector<std::unique_ptr<EventSource>> parts, ClockRules rules,
                                  const ReadContext& context) {
  return std::make_unique<JoinedSource>(std::move(parts), rules, context);
}

}  // namespace tapewarp
