#pragma once

#include <boost/endian/conversion.hpp>
#include <cstdint>

// Eight characters at a time, the first in the lowest byte. Cells vary in length from row to row, so a loop
// over their characters would end in a mispredicted branch.
namespace tapewarp::words {

inline std::uint64_t load(const char* text) {
  return boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(text));
}

constexpr std::uint64_t repeat(unsigned char byte) {
  return 0x0101010101010101U * byte;
}

constexpr bool all_digits(std::uint64_t word) {
  return (((word + repeat(0x7f - '9')) | (word - repeat('0'))) & repeat(0x80)) == 0;
}

/// The value of eight digits: pairs are joined, then fours, then all.
constexpr std::uint64_t to_int(std::uint64_t word) {
  word -= repeat('0');
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
  return (word * 10'000 + (word >> 32)) & 0xffffffff;
}

}  // namespace tapewarp::words
