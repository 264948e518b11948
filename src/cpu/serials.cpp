#include "cpu/chunk.hpp"
#include "cpu/instruction_set.hpp"
#include "cpu/loop_lanes.hpp"
#include "cpu/sorted_windows.hpp"
#include "engine/serial.hpp"

namespace tapewarp::cpu {

void run_serial(const Serial& serial, const SerialStep* steps, const Chunk& chunk, Capped* capped) {
  if (chunk.kernels != nullptr && run_loop_in_lanes(serial, steps, chunk)) return;
  double registers[max_serial_registers];
  const SerialLookBack look_back{*chunk.sorted_windows, chunk.abandon};
  run_tuned([&] {
    for (const Segment& segment : chunk.segments) {
      const SerialRun run(segment, registers, 1, chunk.operand_lists, capped, *chunk.resizer);
      run.run(serial, steps, run.start(serial, steps), chunk, look_back);
    }
  });
}

}  // namespace tapewarp::cpu
