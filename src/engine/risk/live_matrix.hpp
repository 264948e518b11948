#pragma once

#include "engine/device.hpp"
#include "engine/risk/members.hpp"
#include "engine/risk/saved_covariance.hpp"
#include "ops/covariance.hpp"
#include "ops/elementary.hpp"

namespace tapewarp {

/// The fields of a `SavedCovariance`, where the back end computes.
struct MatrixView {
  double* sums = nullptr;
  double* decayed_steps = nullptr;
  std::uint64_t* returns = nullptr;
  Nanos* time = nullptr;
};

/// A covariance matrix, and the way of a batch's returns into it. risk_engine.hpp says what `Kernels` are.
template <class Kernels>
class LiveMatrix {
 public:
  /// The most steps that one pass over the matrix takes.
  static constexpr std::uint32_t steps_at_once = 32;

  LiveMatrix(Kernels& kernels, const Frame& frame, const SymbolTable& table, const SavedCovariance& saved)
      : kernels_(kernels),
        memory_(kernels.memory()),
        members_(frame, table, saved.symbols),
        decay_(ops::pow(0.5, 1 / frame.risk.half_life)),
        most_members_(frame.risk.max_symbols) {
    make_room();
    memory_.upload(view_.time, &saved.time, sizeof saved.time);
    if (saved.symbols.empty()) return;
    const auto upload = [&](auto* to, const auto& from) {
      memory_.upload(to, from.data(), from.size() * sizeof *to);
    };
    upload(view_.sums, saved.sums);
    upload(view_.decayed_steps, saved.decayed_steps);
    upload(view_.returns, saved.returns);
  }

  const MatrixMembers& members() const { return members_; }
  const MatrixView& view() const { return view_; }

  /// Gives a place to each symbol that has its first return among `rows`. Until that step its sums stay 0.
  void begin_batch(const Rows& rows, const double* returns, std::uint32_t symbols) {
    members_.look_among(symbols);
    if (members_.may_grow()) admit_newcomers(rows, returns);
    double* decays = decays_.reserve(memory_, rows.steps);
    kernels_.for_each(
        rows.steps, TAPEWARP_BODY(std::uint32_t step) { decays[step] = 1; });
  }

  /// Takes `count` steps from `first`. One in which no member has a return changes nothing.
  void take_steps(const Rows& rows, const double* returns, std::uint32_t first, std::uint32_t count) {
    const std::uint32_t size = members_.size();
    if (size == 0) return;
    const SymbolId* symbols = members_.view(memory_).symbol;
    double* table = table_.reserve(memory_, std::size_t{count} * size);
    double* decays = decays_.data() + first;
    const double decay = decay_;
    kernels_.for_each(
        count * size, TAPEWARP_BODY(std::uint32_t i) {
          table[i] = return_at(rows, returns, symbols[i % size], first + i / size);
          if (ops::is_return(table[i])) store_shared(decays + i / size, decay);
        });
    const MatrixView view = view_;
    kernels_.for_each(
        size, TAPEWARP_BODY(std::uint32_t place) {
          for (std::uint32_t step = 0; step < count; ++step) {
            if (decays[step] != 1 && place == 0) *view.time = rows.step_time[first + step];
            double& value = table[step * size + place];
            if (ops::is_return(value)) {
              ++view.returns[place];
            } else {
              value = 0;
            }
            if (decays[step] != 1 && view.returns[place] > 0)
              view.decayed_steps[place] = std::fma(decay, view.decayed_steps[place], 1.0);
          }
        });
    kernels_.update({view.sums, size, count, table, decays});
  }

  SavedCovariance save(std::uint64_t key) {
    SavedCovariance saved{.key = key, .symbols = members_.names()};
    memory_.download(&saved.time, view_.time, sizeof saved.time);
    if (saved.symbols.empty()) return saved;
    const auto download = [&](auto& to, const auto* from, std::size_t count) {
      to.resize(count);
      memory_.download(to.data(), from, count * sizeof *from);
    };
    download(saved.returns, view_.returns, members_.size());
    download(saved.decayed_steps, view_.decayed_steps, members_.size());
    download(saved.sums, view_.sums, ops::triangle(members_.size()));
    return saved;
  }

  void admit_newcomers(const Rows& rows, const double* returns) {
    using Candidate = MatrixMembers::Candidate;
    const std::uint8_t* is_settled = members_.view(memory_).is_settled;
    Candidate* candidates = candidates_.reserve(memory_, rows.segments);
    // The number of the search marks a find, so that nothing needs clearing.
    std::uint64_t* last_find = last_find_.reserve(memory_, 1);
    const std::uint64_t search = ++searches_;
    kernels_.for_each(
        rows.segments, TAPEWARP_BODY(std::uint32_t segment) {
          const SymbolId symbol = rows.symbol[rows.first[segment]];
          candidates[segment] = {no_symbol, 0};
          if (is_settled[symbol] != 0) return;
          for (std::uint32_t row = rows.first[segment]; row < rows.first[segment + 1]; ++row) {
            if (!ops::is_return(returns[row])) continue;
            candidates[segment] = {symbol, rows.step[row]};
            return store_shared(last_find, search);
          }
        });
    std::uint64_t find = 0;
    memory_.download(&find, last_find, sizeof find);
    if (find != search) return;
    std::vector<Candidate> found(rows.segments);
    memory_.download(found.data(), candidates, found.size() * sizeof(Candidate));
    members_.admit(std::move(found));
    make_room();
  }

 private:
  /// For a value that several threads may store at once.
  template <class T>
  TAPEWARP_SHARED static void store_shared(T* to, T value) {
#ifdef __CUDA_ARCH__
    *to = value;
#else
    __atomic_store(to, &value, __ATOMIC_RELAXED);
#endif
  }

  TAPEWARP_SHARED static double return_at(const Rows& rows, const double* returns, SymbolId symbol,
                                          std::uint32_t step) {
    const std::uint32_t segment = symbol == no_symbol ? Rows::no_segment : rows.find(symbol);
    if (segment == Rows::no_segment) return ops::undefined;
    const std::uint32_t end = rows.first[segment + 1];
    const std::uint32_t row =
        first_not(rows.first[segment], end, [&](std::uint32_t other) { return rows.step[other] < step; });
    return row < end && rows.step[row] == step ? returns[row] : ops::undefined;
  }

  /// A new member is a new last row, so the others stay where they are.
  void make_room() {
    const std::size_t size = members_.size();
    if (size > room_) room_ = std::max(size, std::min(size + size / 4, most_members_));
    view_ = {sums_.reserve_exactly(memory_, ops::triangle(room_)),
             decayed_steps_.reserve_exactly(memory_, room_), returns_.reserve_exactly(memory_, room_),
             time_.reserve_exactly(memory_, 1)};
  }

  Kernels& kernels_;
  Memory& memory_;
  MatrixMembers members_;
  double decay_;
  std::size_t most_members_;
  std::size_t room_ = 0;

  Array<double, Place::state> sums_;
  Array<double, Place::state> decayed_steps_;
  Array<std::uint64_t, Place::state> returns_;
  Array<Nanos, Place::state> time_;
  MatrixView view_;

  Array<double> decays_;  // by step of the batch
  Array<double> table_;   // the returns of some steps, by place
  Array<MatrixMembers::Candidate> candidates_;
  Array<std::uint64_t, Place::state> last_find_;
  std::uint64_t searches_ = 0;
};

}  // namespace tapewarp
