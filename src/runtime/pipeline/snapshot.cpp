#include "runtime/pipeline/snapshot.hpp"

#include <algorithm>
#include <utility>

#include "engine/risk/saved_covariance.hpp"
#include "runtime/pipeline/saved_clock.hpp"

namespace tapewarp {
namespace {

std::string with_gaps_renumbered(std::string_view saved, std::span<const SymbolId> ids, std::uint32_t count) {
  SavedClock clock(saved);
  const auto gaps = clock.lists.find(SavedClock::gaps_key);
  if (gaps == clock.lists.end()) return std::string(saved);
  const std::vector<Nanos> before = std::exchange(gaps->second, {});
  for (std::size_t at = 0; at + 3 < before.size(); at += 4) {
    const auto symbol = static_cast<std::size_t>(before[at]);
    if (symbol >= ids.size()) throw Error("the saved clock is damaged");
    if (ids[symbol] < count)
      gaps->second.insert(gaps->second.end(), {ids[symbol], before[at + 1], before[at + 2], before[at + 3]});
  }
  return clock.encode();
}

std::string encode_named(const SavedState& state, std::span<const std::string_view> names) {
  std::string out;
  put_number(out, snapshot_version);
  put_number(out, state.grace);
  put_text(out, state.clock);
  put_number(out, state.symbols);
  for (const std::string_view name : names) put_text(out, name);
  put_number(out, state.frames.size());
  for (const SavedFrame& frame : state.frames) {
    put_frame(out, frame);
    put_number(out, frame.covariance ? 1 : 0);
    if (frame.covariance) put_covariance(out, *frame.covariance);
  }
  put_text(out, state.outline);
  put_text(out, state.actions);
  put_text(out, state.bars);
  return out;
}

}  // namespace

SavedState renumbered(SavedState state, std::span<const SymbolId> ids, std::uint32_t count) {
  std::vector<SymbolId> places(count, dropped_symbol);
  bool is_same = ids.size() == count;
  for (SymbolId place = 0; place < ids.size(); ++place) {
    if (ids[place] < count) places[ids[place]] = place;
    is_same &= ids[place] == place;
  }
  if (is_same) return state;

  for (SavedFrame& frame : state.frames) {
    std::vector<std::uint64_t> starts = record_starts(frame);
    starts.push_back(frame.words.size());
    const std::vector<std::uint64_t> words = std::exchange(frame.words, {});
    for (const SymbolId place : places) {
      if (place == dropped_symbol) {
        frame.words.resize(frame.words.size() + frame.fields.size());
      } else {
        frame.words.insert(frame.words.end(), words.data() + starts[place], words.data() + starts[place + 1]);
      }
    }
    frame.symbols = count;
  }
  state.symbols = count;
  state.clock = with_gaps_renumbered(state.clock, ids, count);
  return state;
}

std::string encode_state(const SavedState& state, const SymbolTable& table) {
  std::vector<std::string_view> names;
  std::vector<SymbolId> ids(state.symbols, dropped_symbol);
  for (SymbolId id = 0; id < state.symbols; ++id) {
    const std::string_view name = table.name(id);
    if (name.empty()) continue;
    ids[id] = static_cast<SymbolId>(names.size());
    names.push_back(name);
  }
  if (names.size() == ids.size()) return encode_named(state, names);
  return encode_named(renumbered(state, ids, static_cast<std::uint32_t>(names.size())), names);
}

SavedState decode_state(std::string_view encoded, SymbolTable& table, std::vector<SymbolId>& ids) {
  PackedReader reader(encoded, "the saved state");
  const std::uint64_t version = reader.number();
  if (version == 0 || version > snapshot_version) {
    throw Error("the saved state has version " + std::to_string(version) + ", and this release reads up to " +
                std::to_string(snapshot_version));
  }
  SavedState state{.grace = static_cast<Nanos>(reader.number()),
                   .clock = std::string(reader.text()),
                   .symbols = static_cast<std::uint32_t>(reader.count()),
                   .version = version};
  if (state.grace < 0 || state.grace > max_duration) reader.fail();
  std::vector<std::string_view> names(state.symbols);
  for (std::string_view& name : names) name = reader.text();
  for (std::size_t frames = reader.count(); frames > 0; --frames) {
    SavedFrame& frame = state.frames.emplace_back(take_frame(reader));
    if (frame.symbols != state.symbols) reader.fail();
    if (version >= 2 && reader.number() != 0)
      frame.covariance = std::make_shared<const SavedCovariance>(take_covariance(reader));
  }
  if (version >= 3) state.outline = reader.text();
  if (version >= 3) state.actions = reader.text();
  if (version >= 3) state.bars = reader.text();
  if (!reader.done()) reader.fail();
  for (const std::string_view name : names) ids.push_back(table.intern(name));
  return state;
}

const SavedFrame* find_frame(const SavedState& state, std::string_view name, std::uint64_t cadence_key) {
  const auto found = std::ranges::find_if(state.frames, [&](const SavedFrame& frame) {
    return name.empty() ? frame.cadence_key == cadence_key : frame.name == name;
  });
  return found == state.frames.end() ? nullptr : &*found;
}

}  // namespace tapewarp
