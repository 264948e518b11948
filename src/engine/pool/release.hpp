#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#include "engine/device.hpp"
#include "engine/frame_view.hpp"
#include "engine/pool/state_pool.hpp"

namespace tapewarp {

/// Gives the blocks of some symbols back to the pool. Their state is then fit only to be zeroed.
template <class Device>
void release_blocks(Device& device, const FrameView& view, const std::vector<StateField>& all_fields,
                    const SymbolId* symbols, std::uint32_t count) {
  std::byte* const states = view.state;
  const std::size_t state_bytes = view.state_bytes;
  // Rings come first, since a table's records may own some.
  for (const StateField::Kind kind : {StateField::Kind::recent, StateField::Kind::keys}) {
    std::vector<StateField> owners;
    std::ranges::copy_if(all_fields, std::back_inserter(owners),
                         [&](const StateField& field) { return field.kind == kind && field.ring == 0; });
    if (owners.empty()) continue;
    Array<StateField> field_array;
    const StateField* fields = field_array.assign(device, owners);
    const Resizer resize = device.resizer();
    do {
      device.for_each_cell(
          count, static_cast<std::uint32_t>(owners.size()), TAPEWARP_BODY(std::uint32_t i, std::uint32_t j) {
            const StateField& field = fields[j];
            std::byte* state = states + symbols[i] * state_bytes;
            for (std::uint64_t slot = 0; slot < field.keyed.slots(state); ++slot) {
              std::byte* owner = field.keyed.base(state, slot) + field.offset;
              Block& block = field.shape.is_table() ? reinterpret_cast<KeyTable*>(owner)->block
                                                    : reinterpret_cast<WindowState*>(owner)->block;
              if (block.capacity > 0) resize({&block, block, field.shape, 0});
            }
          });
    } while (device.finish_resizes());
  }
}

}  // namespace tapewarp
