#pragma once

#include "engine/device.hpp"
#include "engine/frame_view.hpp"
#include "engine/memory.hpp"
#include "engine/pool/state_pool.hpp"
#include "engine/saved_state.hpp"

// Turns a frame's state into records and back, where the state lies, so that room which it does not use is
// neither copied nor touched.
namespace tapewarp {

/// One slot's copy of a field in one symbol's state.
struct FieldView {
  using Kind = StateField::Kind;

  const StateField& field;
  std::byte* base;

  TAPEWARP_SHARED std::uint64_t steps() const {
    return *reinterpret_cast<std::uint64_t*>(base + field.count_offset);
  }
  TAPEWARP_SHARED std::uint32_t* front_and_count() const {
    return reinterpret_cast<std::uint32_t*>(base + field.count_offset);
  }
  TAPEWARP_SHARED WindowState& window() const { return *reinterpret_cast<WindowState*>(base + field.offset); }
  TAPEWARP_SHARED KeyTable& table() const { return *reinterpret_cast<KeyTable*>(base + field.offset); }

  TAPEWARP_SHARED std::uint64_t items() const {
    if (field.kind == Kind::words) return 1;
    if (field.kind == Kind::queue) return front_and_count()[1];
    if (field.kind == Kind::keys) return table().count;
    if (field.kind == Kind::recent) return window().kept(field.capacity);
    return steps() < field.capacity ? steps() : field.capacity;
  }

  /// Item `i` of the newest `count`.
  TAPEWARP_SHARED std::uint64_t* item(std::uint64_t i, std::uint64_t count) const {
    if (field.kind == Kind::keys) return table().block.words + i * field.shape.item_words;
    if (field.kind == Kind::recent)
      return window().ring<std::uint64_t>(field.ring) + ((window().span.steps - count + i) & window().mask());
    if (field.kind == Kind::queue) i += front_and_count()[0];
    if (field.kind == Kind::history) i += steps() - count;
    return reinterpret_cast<std::uint64_t*>(base + field.offset) + i % field.capacity * field.words;
  }
};

/// Returns the words of the record, and unless `out` is null writes those of one of `lanes` threads.
TAPEWARP_SHARED std::uint64_t pack_record(const StateField& field, std::byte* state, std::uint64_t* out,
                                          std::uint32_t lane = 0, std::uint32_t lanes = 1) {
  std::uint64_t length = 1;
  for (std::uint64_t slot = 0, slots = field.keyed.slots(state); slot < slots; ++slot) {
    const FieldView view{field, field.keyed.base(state, slot)};
    const std::uint64_t count = view.items();
    if (out != nullptr) {
      if (lane == 0) out[length] = count;
      for (std::uint64_t i = lane; i < count; i += lanes) {
        const std::uint64_t* item = view.item(i, count);
        for (std::uint32_t w = 0; w < field.words; ++w) out[length + 1 + i * field.words + w] = item[w];
      }
    }
    length += 1 + count * field.words;
  }
  if (out != nullptr && lane == 0) out[0] = length - 1;
  return length;
}

/// The items of each slot of a record in turn. Whatever it holds, this stays within it.
struct SavedItems {
  const std::uint64_t* next = nullptr;
  const std::uint64_t* end = nullptr;

  /// Leaves `next` at the first of the newest `most`, and returns how many those are.
  TAPEWARP_SHARED std::uint64_t take_count(std::uint32_t words, std::uint64_t most) {
    if (next == end) return 0;
    const std::uint64_t saved = *next++;
    if (saved > static_cast<std::uint64_t>(end - next) / words) {
      next = end;
      return 0;
    }
    const std::uint64_t count = saved < most ? saved : most;
    next += (saved - count) * words;
    return count;
  }
};

/// Asks for the blocks that a pooled field needs.
TAPEWARP_SHARED void make_room_for_record(const StateField& field, std::byte* state, SavedItems saved,
                                          const Resizer& resize) {
  if (field.kind == StateField::Kind::keys) {
    KeyTable& table = FieldView{field, state}.table();
    const std::uint64_t count = saved.take_count(field.words, field.capacity);
    if (count > table.block.capacity) resize(table.resized(field.shape.item_words, power_of_two_for(count)));
    return;
  }
  for (std::uint64_t slot = 0; field.ring == 0 && slot < field.keyed.slots(state); ++slot) {
    WindowState& window = FieldView{field, field.keyed.base(state, slot)}.window();
    const std::uint64_t kept = window.kept(field.capacity);
    if (kept > window.block.capacity) resize(window.resized(field.shape, kept, field.capacity));
  }
}

TAPEWARP_SHARED void unpack_record(const StateField& field, std::byte* state, SavedItems saved) {
  for (std::uint64_t slot = 0; slot < field.keyed.slots(state); ++slot) {
    const FieldView view{field, field.keyed.base(state, slot)};
    const bool is_recent = field.kind == StateField::Kind::recent;
    const std::uint64_t most = is_recent ? view.items() : field.capacity;
    const std::uint64_t count = saved.take_count(field.words, most);
    if (field.kind == StateField::Kind::keys) view.table().count = count;
    if (field.kind == StateField::Kind::queue) view.front_and_count()[1] = count;
    // A block comes with whatever it last held.
    for (std::uint64_t i = 0; is_recent && i < most - count; ++i) *view.item(i, most) = 0;
    for (std::uint64_t i = 0; i < count; ++i) {
      std::uint64_t* item = view.item(i, count);
      for (std::uint32_t w = 0; w < field.words; ++w) item[w] = *saved.next++;
    }
  }
}

/// Fills the fields and words of `saved`, for its count of symbols.
template <class Device>
void pack_state(Device& device, const FrameView& view, const std::vector<StateField>& all_fields,
                SavedFrame& saved) {
  const std::vector<StateField> chosen = fields_to_save(all_fields);
  for (const StateField& field : chosen) saved.fields.push_back(field.key);
  if (saved.symbols == 0) return;

  Array<StateField> field_array;
  const StateField* fields = field_array.assign(device, chosen);
  const std::size_t field_count = chosen.size();
  Array<std::uint64_t> start_array;
  std::uint64_t* starts = start_array.reserve_exactly(device, saved.symbols);
  device.for_each_heavy(
      saved.symbols, TAPEWARP_BODY(SymbolId symbol) {
        std::uint64_t length = 0;
        for (std::size_t i = 0; i < field_count; ++i) {
          length += pack_record(fields[i], view.state_at<std::byte>(symbol, 0), nullptr);
        }
        starts[symbol] = length;
      });
  std::vector<std::uint64_t> lengths(saved.symbols);
  device.download(lengths.data(), starts, lengths.size() * sizeof(std::uint64_t));
  std::uint64_t total = 0;
  for (std::uint64_t& length : lengths) total += std::exchange(length, total);
  start_array.assign(device, lengths);

  Array<std::uint64_t> word_array;
  std::uint64_t* words = word_array.reserve_exactly(device, total);
  // On a card a warp takes each symbol, since one may hold millions of steps.
  constexpr std::uint32_t lanes = Device::is_host ? 1 : 32;
  device.for_each_heavy(
      saved.symbols * lanes, TAPEWARP_BODY(std::uint32_t thread) {
        const SymbolId symbol = thread / lanes;
        std::uint64_t* out = words + starts[symbol];
        for (std::size_t i = 0; i < field_count; ++i) {
          out += pack_record(fields[i], view.state_at<std::byte>(symbol, 0), out, thread % lanes, lanes);
        }
      });
  saved.words.resize(total);
  device.download(saved.words.data(), words, total * sizeof(std::uint64_t));
}

/// A frame's records on the device, and the fields that they fill.
struct SavedRecords {
  const FieldSource* sources;
  std::size_t source_count;
  const std::uint64_t* starts;
  const std::uint64_t* words;

  /// Keys come first, since they own the records, and rings last, since their spans give their size.
  static constexpr int rounds = 3;
  TAPEWARP_SHARED static int round_of(const StateField& field) {
    return field.kind == StateField::Kind::keys ? 0 : field.kind == StateField::Kind::recent ? 2 : 1;
  }

  /// Calls `use(field, items)` for each field of a round.
  template <class Use>
  TAPEWARP_SHARED void each(std::uint32_t symbol, int round, const Use& use) const {
    const std::uint64_t* record = words + starts[symbol];
    std::uint32_t at = 0;
    for (std::size_t i = 0; i < source_count; ++i) {
      if (round_of(sources[i].field) != round) continue;
      const bool is_saved = sources[i].record != FieldSource::missing;
      for (; is_saved && at < sources[i].record; ++at) record += 1 + record[0];
      use(sources[i].field, is_saved ? SavedItems{record + 1, record + 1 + record[0]} : SavedItems{});
    }
  }
};

/// Into a state that is still zero. `ids` are the symbols of `saved`, as they are numbered now.
template <class Device>
void unpack_state(Device& device, const FrameView& view, const std::vector<FieldSource>& matched,
                  const SavedFrame& saved, const SymbolId* ids) {
  Array<FieldSource> source_array;
  Array<std::uint64_t> start_array;
  Array<std::uint64_t> word_array;
  const SavedRecords records{source_array.assign(device, matched), matched.size(),
                             start_array.assign(device, record_starts(saved)),
                             word_array.assign(device, saved.words)};
  for (int round = 0; round < SavedRecords::rounds; ++round) {
    const auto first = std::ranges::find(
        matched, round, [](const FieldSource& source) { return SavedRecords::round_of(source.field); });
    if (first == matched.end()) continue;
    for (bool lacks_room = first->field.is_pooled(); lacks_room; lacks_room = device.finish_resizes()) {
      const Resizer resize = device.resizer();
      device.for_each_heavy(
          saved.symbols, TAPEWARP_BODY(std::uint32_t symbol) {
            records.each(symbol, round, [&](const StateField& field, SavedItems items) {
              make_room_for_record(field, view.state_at<std::byte>(ids[symbol], 0), items, resize);
            });
          });
    }
    device.for_each_heavy(
        saved.symbols, TAPEWARP_BODY(std::uint32_t symbol) {
          auto* state = view.state_at<std::byte>(ids[symbol], 0);
          records.each(symbol, round, [&](const StateField& field, SavedItems items) {
            const std::uint64_t count = items.next != items.end ? *items.next : 0;
            if (field.starts_undefined && count < field.capacity && count < view.steps(ids[symbol])) {
              auto* values = reinterpret_cast<double*>(state + field.offset);
              for (std::uint32_t j = 0; j < field.capacity; ++j) values[j] = ops::undefined;
            }
            unpack_record(field, state, items);
          });
        });
  }
  device.wait();
}

}  // namespace tapewarp
