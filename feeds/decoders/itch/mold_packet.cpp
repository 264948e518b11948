#include "feeds/decoders/itch/mold_packet.hpp"

#include <algorithm>

#include "feeds/decoders/record_source.hpp"
#include "feeds/decoders/text/date_text.hpp"

namespace tapewarp {
namespace {

/// Years of the busiest feed, and far from overflow.
constexpr std::uint64_t max_sequence = std::uint64_t{1} << 48;

}  // namespace

MoldHeader MoldHeader::read(const char* bytes) {
  MoldHeader header{{}, itch_field<8>(bytes + 10), static_cast<std::uint16_t>(itch_field<2>(bytes + 18))};
  std::copy_n(bytes, header.session.size(), header.session.begin());
  return header;
}

std::array<char, mold_header_bytes> MoldHeader::bytes() const {
  std::array<char, mold_header_bytes> out{};
  std::ranges::copy(session, out.begin());
  boost::endian::store_big_u64(reinterpret_cast<unsigned char*>(&out[10]), sequence);
  boost::endian::store_big_u16(reinterpret_cast<unsigned char*>(&out[18]), count);
  return out;
}

std::optional<MoldPacket> MoldPacket::parse(std::string_view datagram) {
  if (datagram.size() < mold_header_bytes) return {};
  const MoldPacket packet{read(datagram.data()), datagram.substr(mold_header_bytes)};
  if (packet.sequence == 0 || packet.sequence > max_sequence) return {};
  std::string_view rest = packet.blocks;
  for (std::uint64_t left = packet.end() - packet.sequence; left > 0; --left) {
    if (rest.size() < 2 || rest.size() - 2 < itch_field<2>(rest.data())) return {};
    take_mold_message(rest);
  }
  return rest.empty() ? std::optional(packet) : std::nullopt;
}

std::string quote_session(const MoldSession& session) {
  return quote_for_message({session.data(), session.size()});
}

std::optional<Nanos> date_of_session(const MoldSession& session) {
  const std::string_view digits(session.data(), 8);
  return std::ranges::all_of(digits, ascii::is_digit) ? midnight_of(digits) : std::nullopt;
}

}  // namespace tapewarp
