#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/packed_bytes.hpp"
#include "engine/state_field.hpp"

namespace tapewarp {

struct SavedCovariance;

/// One frame's state in logical form. `words` holds, for each symbol and then for each of `fields`, a record:
/// its length, and then for each slot a count of items and those items, oldest first.
struct SavedFrame {
  std::string name;
  std::uint64_t cadence_key = 0;
  std::uint64_t formulas_key = 0;
  std::vector<std::uint64_t> fields;  ///< their keys
  std::uint32_t symbols = 0;
  std::vector<std::uint64_t> words;
  std::shared_ptr<const SavedCovariance> covariance;  ///< null without a matrix
};

void put_frame(std::string& out, const SavedFrame& frame);
SavedFrame take_frame(PackedReader& reader);

/// Where each symbol's records begin. Throws Error unless they fill `words` exactly.
std::vector<std::uint64_t> record_starts(const SavedFrame& frame);

/// Each key once: of several histories of one node, the longest.
std::vector<StateField> fields_to_save(const std::vector<StateField>& fields);

struct FieldSource {
  static constexpr std::uint32_t missing = ~std::uint32_t{0};

  std::uint32_t record;
  StateField field;
};

/// The fields that `saved` fills, in the order of its records, and then the others that do not
/// start as zero bytes.
std::vector<FieldSource> match_fields(const std::vector<StateField>& fields, const SavedFrame& saved);

}  // namespace tapewarp
