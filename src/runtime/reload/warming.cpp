#include "runtime/reload/warming.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "core/thread_pool.hpp"
#include "runtime/observer.hpp"
#include "runtime/record/seal.hpp"
#include "runtime/reload/records.hpp"

namespace tapewarp {

bool has_same_setting(const Plan& a, const Plan& b) {
  const auto setting = [](const Plan& plan) {
    Formulas bare{{}, plan};
    bare.plan.frames.clear();
    bare.plan.order.clear();
    bare.plan.named_symbols.clear();
    return bare;
  };
  return setting(a).same_plan(setting(b));
}

bool needs_warming(const Plan& current, const Plan& next) {
  // A portfolio's new weights are trades of today, so they apply at once.
  return !Outline(current).serves(Outline(next)) || !has_same_setting(current, next);
}

Warming::Warming(std::shared_ptr<const Formulas> formulas, const std::string& folder, std::uint64_t run,
                 const SymbolTable& live, const PipelineOptions& options, std::atomic<std::uint64_t>& ticks)
    : formulas_(std::move(formulas)),
      warn_(options.warn),
      options_{.backend = BackendChoice::cpu,
               .threads = std::max((options.threads > 0 ? options.threads : available_cores()) / 2, 1U),
               .abandon = {&context_.stop}},
      past_(folder, run, context_),
      ticks_(ticks) {
  ticks_ = 0;
  for (SymbolId id = 0; id < live.size(); ++id) {
    if (!live.name(id).empty()) live_symbols_.emplace_back(live.name(id));
  }
}

Warming::~Warming() {
  context_.stop = true;
}

void Warming::go_to(TapePosition end) {
  end_ = end;
  is_resting_ = false;
  round_ = std::async(std::launch::async, [this] {
    const std::shared_ptr<void> rest(nullptr, [this](void*) { is_resting_ = true; });
    run_round();
  });
}

bool Warming::wait(Nanos patience) {
  if (!round_.valid()) return true;
  if (!is_resting_ && round_.wait_for(std::chrono::nanoseconds(patience)) != std::future_status::ready)
    return false;
  round_.get();
  return true;
}

std::optional<Warmed> Warming::finish(SymbolTable& live) {
  const std::unique_ptr<Attempt> attempt = std::move(attempt_);
  if (!attempt || !attempt->runtime) return std::nullopt;
  const std::shared_ptr<const SavedState> state = attempt->runtime->state();
  attempt->runtime.reset();
  std::vector<SymbolId> ids(state->symbols, dropped_symbol);
  for (SymbolId id = 0; id < state->symbols; ++id) {
    if (const std::string_view name = attempt->symbols.name(id); !name.empty()) ids[id] = live.intern(name);
  }
  return Warmed{renumbered(*state, ids, live.size()), attempt->is_whole};
}

void Warming::run_round() {
  while (!context_.stop) {
    try {
      if (!attempt_) {
        const std::uint32_t first = past_.first_usable(lowest_part_, end_.part);
        if (first > end_.part) return;
        begin_attempt(first);
      }
      return read_on();
    } catch (const UnreadablePart& fault) {
      warn_(fmt::format("the new formulas are warmed only on the tapes after part {}: {}", fault.part,
                        fault.what()));
      lowest_part_ = fault.part + 1;
      attempt_.reset();
    }
  }
}

void Warming::begin_attempt(std::uint32_t first) {
  const TapedPast::Part part = past_.part(first);
  const bool is_afresh = part.opening.onset == Onset::afresh;
  attempt_ = std::make_unique<Attempt>();
  attempt_->next = {first, 0};
  attempt_->is_whole = first == 1 || is_afresh;
  SymbolTable& symbols = attempt_->symbols;

  // The symbols that lack a past come first.
  if (is_afresh) {
    const std::optional<std::string> state = read_part_state(part.path);
    if (!state) throw UnreadablePart(first, part.path + " is damaged");
    decode_into(*state, symbols);
  }
  const std::uint32_t lacking = attempt_->is_whole ? symbols.size() : live_symbols_.size();
  for (const std::string& name : live_symbols_) symbols.intern(name);

  const std::shared_ptr<const Formulas> formulas = formulas_for(part.opening);
  attempt_->runtime = std::make_unique<Runtime>(formulas, false, symbols, options_);
  if (lacking == 0) return;
  const Nanos latest = is_afresh ? never : end_of_missing_past(part);
  attempt_->runtime->take_over(formulas,
                               carry_over({.symbols = lacking}, formulas->plan, symbols, nullptr, latest));
}

void Warming::read_on() {
  Attempt& attempt = *attempt_;
  Runtime& runtime = *attempt.runtime;
  const auto count = [&] { ticks_ = runtime.totals().ticks; };
  Observer counter([&](const Results&) { count(); }, count);
  for (TapePosition& next = attempt.next; next != end_ && !context_.stop;) {
    const TapedPast::Part part = past_.part(next.part);
    const std::shared_ptr<const Formulas> formulas = formulas_for(part.opening);
    if (formulas->text != runtime.formulas()->text) runtime.take_over(formulas, *runtime.state());

    const bool is_last = next.part == end_.part;
    const auto source =
        past_.open(part, next.offset, is_last ? end_.offset : 0, attempt.symbols, attempt.migration);
    std::atomic<bool> failed{false};
    runtime.pipeline().feed(*source, {&counter}, failed);
    next = is_last ? end_ : TapePosition{next.part + 1, 0};
  }
  count();
}

std::shared_ptr<const Formulas> Warming::formulas_for(const Opening& opening) const {
  FormulaText text = opening.formulas;
  text.toml = formulas_->text.toml;
  text.files = formulas_->text.files;
  return text == formulas_->text ? formulas_
                                 : std::make_shared<const Formulas>(Formulas{text, formulas_->plan});
}

Nanos Warming::end_of_missing_past(const TapedPast::Part& first) {
  SymbolTable symbols;
  std::shared_ptr<version1::Migration> migration;
  const EventBuffer buffer(16);
  const std::uint64_t end = first.number == end_.part ? end_.offset : 0;
  if (past_.open(first, 0, end, symbols, migration)->read(buffer.span()) == 0) return never;
  const FormulaText& rules = first.opening.formulas;
  return buffer.span().time()[0] + rules.grace + rules.late.max_wait;
}

}  // namespace tapewarp
