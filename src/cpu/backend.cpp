#include "cpu/backend.hpp"

#include "cpu/device.hpp"
#include "cpu/scoring.hpp"
#include "engine/engine.hpp"

namespace tapewarp::cpu {

std::unique_ptr<Backend> make_backend(const Plan& plan, const SymbolTable& symbols, Nanos grace,
                                      unsigned threads) {
  return std::make_unique<Engine<Device>>(plan, symbols, grace, threads);
}

}  // namespace tapewarp::cpu
