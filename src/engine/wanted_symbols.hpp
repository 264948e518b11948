#pragma once

#include <memory>
#include <vector>

#include "engine/memory.hpp"
#include "engine/results.hpp"

namespace tapewarp {

/// A byte for each symbol: whether a demand wants its rows of one frame.
class WantedSymbols {
 public:
  WantedSymbols(FrameId frame, const SymbolTable& table) : frame_(frame), table_(table) {}

  /// Where the back end reads it. Asks only about what is new since the last call.
  const std::uint8_t* mask(Memory& memory, const std::shared_ptr<const Demand>& demand,
                           std::uint32_t symbols) {
    if (demand != demand_) new_names_ = NewNames(table_);
    demand_ = demand;
    bool has_changed = wanted_.size() < symbols;
    if (has_changed) wanted_.resize(symbols);
    new_names_.visit(symbols, [&](SymbolId id, std::string_view name) {
      const std::uint8_t wants = !name.empty() && demand->wants(frame_, name) ? 1 : 0;
      has_changed |= std::exchange(wanted_[id], wants) != wants;
    });
    return has_changed ? copy_.assign(memory, wanted_) : copy_.data();
  }

 private:
  FrameId frame_;
  const SymbolTable& table_;
  NewNames new_names_{table_};
  std::shared_ptr<const Demand> demand_;
  std::vector<std::uint8_t> wanted_;
  Array<std::uint8_t> copy_;
};

}  // namespace tapewarp
