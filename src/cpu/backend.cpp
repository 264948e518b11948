#include "cpu/backend.hpp"

#include <algorithm>

#include "core/host_memory.hpp"
#include "cpu/device.hpp"
#include "engine/engine.hpp"
#include "engine/schedule/own_maps.hpp"

namespace tapewarp::cpu {

std::unique_ptr<Backend> make_backend(const Plan& plan, const SymbolTable& symbols, Nanos grace,
                                      unsigned threads, Abandon abandon) {
  // Such rows are so wide that in less room a symbol would have only a few at a time.
  const bool stores_positions = std::ranges::any_of(
      plan.frames, [](const Frame& frame) { return frame.scoring && !find_own_maps(frame, {}); });
  const std::size_t column_bytes =
      std::min(std::size_t{stores_positions ? 512U : 128U} << 20, usable_memory() / 8);
  return std::make_unique<Engine<Device>>(plan, symbols, grace, threads, column_bytes, abandon);
}

}  // namespace tapewarp::cpu
