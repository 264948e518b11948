#include "cuda/stages/map_levels.hpp"

#include <algorithm>
#include <map>

namespace tapewarp::cuda {

MapLevels sort_into_levels(const std::vector<Instruction>& pass) {
  using Kind = Operand::Kind;
  // Locals are first numbered by the instruction that makes them.
  std::vector<Instruction> numbered = pass;
  std::vector<std::uint32_t> level_of(pass.size());
  std::vector<std::uint32_t> last_read(pass.size());
  std::vector<std::vector<std::uint32_t>> levels;
  std::map<std::pair<Kind, std::uint32_t>, std::uint32_t> makers;
  for (std::uint32_t i = 0; i < pass.size(); ++i) {
    for (Operand& argument : numbered[i].arguments) {
      const auto maker = makers.find({argument.kind, argument.index});
      if (maker == makers.end()) continue;
      level_of[i] = std::max(level_of[i], level_of[maker->second] + 1);
      if (argument.kind != Kind::column) argument = {Kind::local, maker->second};
    }
    for (const Operand argument : numbered[i].arguments) {
      if (argument.kind == Kind::local)
        last_read[argument.index] = std::max(last_read[argument.index], level_of[i]);
    }
    makers[{pass[i].result.kind, pass[i].result.index}] = i;
    last_read[i] = level_of[i];
    if (level_of[i] == levels.size()) levels.emplace_back();
    levels[level_of[i]].push_back(i);
  }

  MapLevels sorted;
  std::vector<std::uint32_t> local_of(pass.size());
  std::vector<std::uint32_t> spare;
  std::vector<std::vector<std::uint32_t>> freed_after(levels.size());
  for (std::size_t level = 0; level < levels.size(); ++level) {
    for (const std::uint32_t i : levels[level]) {
      Instruction& instruction = sorted.instructions.emplace_back(numbered[i]);
      for (Operand& argument : instruction.arguments) {
        if (argument.kind == Kind::local) argument.index = local_of[argument.index];
      }
      if (instruction.result.kind == Kind::column) continue;
      if (spare.empty()) spare.push_back(sorted.locals++);
      local_of[i] = spare.back();
      spare.pop_back();
      instruction.result = {Kind::local, local_of[i]};
      freed_after[last_read[i]].push_back(local_of[i]);
    }
    spare.insert(spare.end(), freed_after[level].begin(), freed_after[level].end());
    sorted.ends.push_back(static_cast<std::uint32_t>(sorted.instructions.size()));
  }
  return sorted;
}

}  // namespace tapewarp::cuda
