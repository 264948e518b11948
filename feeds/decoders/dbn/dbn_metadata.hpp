#pragma once

#include "feeds/byte_source.hpp"
#include "feeds/decoders/dbn/dbn_names.hpp"

namespace tapewarp {

/// What stands before the records of a DBN stream.
struct DbnMetadata {
  std::uint64_t bytes = 0;
  /// The schema's name, if it is one that has neither trades nor quotes.
  std::string_view tickless_schema;
  bool is_of_bars = false;
  DbnNames names;
};

/// Consumes the metadata that `bytes` begins with. Throws Malformed for damage and an unknown version.
DbnMetadata read_dbn_metadata(ByteSource& bytes);

}  // namespace tapewarp
