#include "engine/saved_state.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_map>

#include "ops/span.hpp"

namespace tapewarp {
namespace {

void put_words(std::string& out, const std::vector<std::uint64_t>& words) {
  put_number(out, words.size());
  put_array(out, words.data(), words.size());
}

std::vector<std::uint64_t> take_words(PackedReader& reader) {
  std::vector<std::uint64_t> words(reader.count());
  reader.array(words.data(), words.size());
  return words;
}

/// `record` holds a Span for each slot, of a window that keeps up to `capacity` steps.
bool has_sound_spans(const std::uint64_t* record, std::uint64_t capacity) {
  constexpr std::size_t words = 1 + sizeof(ops::Span) / sizeof *record;
  if (record[0] % words != 0) return false;
  for (const std::uint64_t* slot = record + 1; slot != record + 1 + record[0]; slot += words) {
    ops::Span span{};
    std::memcpy(&span, slot + 1, sizeof span);
    if (slot[0] != 1 || span.steps >> 62 != 0 || span.front > span.steps || span.pivot > span.steps ||
        span.steps - span.front > capacity)
      return false;
  }
  return true;
}

/// Kernels take a Span's numbers as bounds of loops and as places in rings.
void check_spans(const std::vector<StateField>& fields, const std::vector<FieldSource>& sources,
                 const SavedFrame& saved) {
  const auto place_of = [](const StateField& field) { return std::pair(field.keyed.table, field.offset); };
  std::map<std::pair<std::size_t, std::size_t>, std::uint32_t> rings;  // their capacities
  for (const StateField& field : fields) {
    if (field.kind == StateField::Kind::recent) rings[place_of(field)] = field.capacity;
  }
  if (rings.empty()) return;
  std::vector<std::uint32_t> capacities(saved.fields.size());
  for (const auto& [record, field] : sources) {
    if (record != FieldSource::missing && !field.is_pooled() && rings.contains(place_of(field)))
      capacities[record] = rings[place_of(field)];
  }
  for (std::uint64_t next : record_starts(saved)) {
    for (const std::uint32_t capacity : capacities) {
      if (capacity > 0 && !has_sound_spans(&saved.words[next], capacity))
        throw Error("the saved state is damaged");
      next += 1 + saved.words[next];
    }
  }
}

}  // namespace

void put_frame(std::string& out, const SavedFrame& frame) {
  put_text(out, frame.name);
  put_number(out, frame.cadence_key);
  put_number(out, frame.formulas_key);
  put_words(out, frame.fields);
  put_number(out, frame.symbols);
  put_words(out, frame.words);
}

SavedFrame take_frame(PackedReader& reader) {
  return {.name = std::string(reader.text()),
          .cadence_key = reader.number(),
          .formulas_key = reader.number(),
          .fields = take_words(reader),
          // Not a `count`, since the patch of a frame that has not changed has no byte for a symbol.
          .symbols = static_cast<std::uint32_t>(reader.number()),
          .words = take_words(reader)};
}

std::vector<std::uint64_t> record_starts(const SavedFrame& frame) {
  std::vector<std::uint64_t> starts;
  std::uint64_t next = 0;
  for (std::uint32_t symbol = 0; symbol < frame.symbols; ++symbol) {
    starts.push_back(next);
    for (std::size_t field = 0; field < frame.fields.size(); ++field) {
      if (next == frame.words.size() || frame.words[next] >= frame.words.size() - next) {
        throw Error("the saved state is damaged");
      }
      next += 1 + frame.words[next];
    }
  }
  if (next != frame.words.size()) throw Error("the saved state is damaged");
  return starts;
}

std::vector<StateField> fields_to_save(const std::vector<StateField>& fields) {
  std::vector<StateField> chosen;
  std::unordered_map<std::uint64_t, std::size_t> place;
  for (const StateField& field : fields) {
    const auto [known, added] = place.emplace(field.key, chosen.size());
    if (added) chosen.push_back(field);
    if (field.capacity > chosen[known->second].capacity) chosen[known->second] = field;
  }
  return chosen;
}

std::vector<FieldSource> match_fields(const std::vector<StateField>& fields, const SavedFrame& saved) {
  std::unordered_map<std::uint64_t, std::uint32_t> records;
  for (std::uint32_t i = 0; i < saved.fields.size(); ++i) records.emplace(saved.fields[i], i);
  std::vector<FieldSource> sources;
  for (const StateField& field : fields) {
    if (const auto found = records.find(field.key); found != records.end()) {
      sources.push_back({found->second, field});
    } else if (field.starts_undefined || field.kind == StateField::Kind::recent) {
      sources.push_back({FieldSource::missing, field});
    }
  }
  std::ranges::stable_sort(sources, {}, &FieldSource::record);
  check_spans(fields, sources, saved);
  return sources;
}

}  // namespace tapewarp
