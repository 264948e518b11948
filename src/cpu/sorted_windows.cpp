#include "cpu/sorted_windows.hpp"

#include <algorithm>
#include <map>

#include "cpu/instruction_set.hpp"
#include "cpu/order_tree.hpp"

namespace tapewarp::cpu {

class SortedWindow {
 public:
  /// Moves on to the `n` values up to row `i`.
  void cover(const ops::Series& series, std::int64_t i, std::int64_t n) {
    const auto first_step = static_cast<std::int64_t>(series.steps);
    const std::int64_t front = first_step + i + 1 - n;
    if (end_ != first_step + i || front < front_) start_at(front);
    for (; front_ < front; ++front_) {
      const double x = series[front_ - first_step];
      if (ops::is_defined(x)) {
        tree_.erase(x);
      } else {
        --undefined_;
      }
    }
    for (; end_ <= first_step + i; ++end_) {
      const double x = series[end_ - first_step];
      if (ops::is_defined(x)) {
        tree_.insert(x);
      } else {
        ++undefined_;
      }
    }
  }

  double quantile(std::int64_t n, double level) const {
    if (undefined_ > 0) return ops::undefined;
    const double position = level * static_cast<double>(n - 1);
    const auto wanted = static_cast<std::uint32_t>(position);
    const double low = tree_.at(wanted);
    const double fraction = position - wanted;
    return ops::interpolate(low, fraction != 0 ? tree_.at(wanted + 1) : low, fraction) + 0.0;
  }

  double count_below(double x, double weight_of_equal) const {
    if (undefined_ > 0 || !ops::is_defined(x)) return ops::undefined;
    const OrderTree::Rank rank = tree_.rank_of(x);
    return rank.below + weight_of_equal * rank.equal;
  }

 private:
  [[gnu::noinline]] void start_at(std::int64_t step) {
    *this = {};
    front_ = end_ = step;
  }

  OrderTree tree_;
  std::int64_t front_ = 0;  ///< it has the steps from here to before `end_`
  std::int64_t end_ = 0;
  std::int64_t undefined_ = 0;
};

struct SortedWindows::OfSymbol {
  std::map<Name, SortedWindow> windows;
};

SortedWindows::SortedWindows(const Schedule& schedule) {
  const auto is_served = [](const auto& node) { return serves(node.op); };
  is_needed_ = std::ranges::any_of(schedule.serial_steps, is_served) ||
               std::ranges::any_of(schedule.stages, [&](const Stage& stage) {
                 return std::ranges::any_of(stage.look_backs, is_served);
               });
}

SortedWindows::~SortedWindows() = default;

void SortedWindows::prepare(const Rows& rows) {
  for (std::uint32_t segment = 0; is_needed_ && segment < rows.segments; ++segment) {
    const SymbolId symbol = rows.symbol[rows.first[segment]];
    if (symbol >= symbols_.size()) symbols_.resize(symbol + std::size_t{1});
  }
}

[[gnu::noinline]] void SortedWindows::compute(Op op, SymbolId symbol, Name name, std::uint64_t& is_sorted,
                                              const ops::Series& a, const double* b, std::int64_t begin,
                                              std::int64_t end, ops::Parameters parameters, double* out) {
  std::unique_ptr<OfSymbol>& own = symbols_[symbol];
  if (!own) own = std::make_unique<OfSymbol>();
  SortedWindow& window = own->windows[name];
  if (is_sorted == 0) {
    window = {};
    is_sorted = 1;
  }
  run_tuned([&] {
    for (std::int64_t i = begin; i < end; ++i) {
      window.cover(a, i, parameters.length);
      out[i] = op == Op::quantile ? window.quantile(parameters.length, parameters.value)
                                  : window.count_below(b[i], parameters.value);
    }
  });
}

[[gnu::noinline]] void SortedWindows::forget(SymbolId symbol, Name name) {
  if (symbols_[symbol]) symbols_[symbol]->windows.erase(name);
}

void SortedWindows::forget(std::span<const SymbolId> symbols) {
  for (const SymbolId symbol : symbols) {
    if (symbol < symbols_.size()) symbols_[symbol].reset();
  }
}

}  // namespace tapewarp::cpu
