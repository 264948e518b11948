#include "formula/lowering/scope.hpp"

#include <fmt/format.h>

namespace tapewarp::formula {

void fail_in(const Source& source, Place place, const Scope& inner, std::string message) {
  const Scope* scope = &inner;
  for (; scope->in_library(); scope = scope->outer) {
    place = scope->site->place;
    if (!scope->outer->in_library()) message += fmt::format(" (inside '{}')", scope->call->function->name);
  }
  constexpr int most_notes = 5;
  std::string notes;
  for (int shown = 0; scope->call != nullptr; scope = scope->outer) {
    if (++shown > most_notes && scope->outer->call != nullptr) continue;
    notes += fmt::format("\n{}: in this call of '{}'", source.locate(scope->site->place),
                         scope->call->function->name);
  }
  source.fail(place, message, notes);
}

std::string describe_cycle(const Definitions& definitions, const Scope& again) {
  const auto label = [&](const Scope& scope) {
    if (scope.binding == nullptr) return scope.call->function->name + "()";
    if (scope.frame == again.frame) return scope.binding->name;
    return definitions.frames[scope.frame].frame.name + "." + scope.binding->name;
  };
  std::string cycle = label(again);
  for (const Scope* scope = again.outer; scope != nullptr; scope = scope->outer) {
    cycle.insert(0, label(*scope) + " -> ");
    if (scope->binding == again.binding) break;
  }
  return cycle;
}

}  // namespace tapewarp::formula
