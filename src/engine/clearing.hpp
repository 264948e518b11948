#pragma once

#include "engine/device.hpp"
#include "events/symbol_table.hpp"

namespace tapewarp {

/// Zeroes the records of `count` symbols, which lie `bytes` apart. Room that is not in use stays untouched.
template <class Device>
void clear_records(Device& device, std::byte* records, std::size_t bytes, const SymbolId* symbols,
                   std::uint32_t count) {
  constexpr std::size_t piece = 1024;
  device.for_each_cell(
      count, static_cast<std::uint32_t>((bytes + piece - 1) / piece),
      TAPEWARP_BODY(std::uint32_t i, std::uint32_t j) {
        std::byte* record = records + symbols[i] * bytes;
        for (std::size_t at = j * piece; at < (j + 1) * piece && at < bytes; at += sizeof(std::uint64_t)) {
          std::uint64_t& word = *reinterpret_cast<std::uint64_t*>(record + at);
          if (word != 0) word = 0;
        }
      });
}

}  // namespace tapewarp
