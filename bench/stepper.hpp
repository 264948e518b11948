#pragma once

#include <random>

#include "bench/harness.hpp"
#include "pipeline/handover.hpp"

namespace tapewarp::bench {

class Everything final : public Demand {
 public:
  Interest interest(FrameId /*frame*/) const override { return Interest::all; }
  bool wants(FrameId /*frame*/, std::string_view /*symbol*/) const override { return true; }
};

/// Gives a bar for each symbol, and the next once the results of the first frame's step are on the host.
class Stepper final : public TickSource, public Sink {
 public:
  Stepper(const Arguments& arguments, std::uint32_t symbols)
      : plan_(arguments.config.plan),
        trades_(arguments.get("trades")),
        lead_(arguments.get("lead")),
        steps_(lead_ + arguments.get("steps")),
        cents_(symbols, 10'000) {
    done_.put(true);
  }

  std::size_t read(TickSpan out) override {
    if (row_ == 0) done_.take();
    if (step_ == steps_) return 0;
    const std::size_t trades = trades_ * cents_.size();
    const Nanos period = plan_.frames[0].period;
    const Nanos start = 20'094 * day + static_cast<Nanos>(step_) * period;
    std::size_t count = 0;
    for (; count < out.count && row_ < trades; ++count, ++row_) {
      const auto symbol = static_cast<SymbolId>(row_ % cents_.size());
      cents_[symbol] = std::max(1, cents_[symbol] + static_cast<int>(random_() % 21) - 10);
      out.set(count, {start + static_cast<Nanos>(row_), symbol, TickKind::trade, cents_[symbol] / 100.0,
                      static_cast<double>(1 + random_() % 1000)});
    }
    if (count == out.count) return count;
    out.set(count, {.time = start + period, .kind = TickKind::clock});
    row_ = 0;
    ++step_;
    began_ = steady_now();
    return count + 1;
  }
  ClockRules clock_rules() const override { return ClockRules::table(); }

  std::shared_ptr<const Demand> demand() override { return demand_; }
  void write(const Results& results) override {
    if (results[0].steps == 0) return;
    if (step_ > lead_) micros.push_back(static_cast<double>(steady_now() - began_) / microsecond);
    if (step_ % 16 == 0) digest += digest_of(plan_, results);
    done_.put(true);
  }
  void finish(bool /*complete*/) override {}

  std::vector<double> micros;
  std::uint64_t digest = 0;

 private:
  const Plan& plan_;
  std::size_t trades_;
  std::size_t lead_;
  std::size_t steps_;
  std::vector<int> cents_;
  std::mt19937 random_;
  std::shared_ptr<const Demand> demand_ = std::make_shared<Everything>();
  Handover<bool, 1> done_;
  std::size_t step_ = 0;
  std::size_t row_ = 0;
  Nanos began_ = 0;
};

}  // namespace tapewarp::bench
