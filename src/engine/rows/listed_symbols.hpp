#pragma once

#include "engine/rows/grouping.hpp"
#include "events/symbol_list.hpp"

// What a back end does with the symbols that a configuration lists.
namespace tapewarp {

/// A `SymbolList` where the back end reads it.
class ListPlaces {
 public:
  ListPlaces(std::span<const std::string> names, const SymbolTable& table) : list_(names, table) {}

  const std::uint32_t* places(Memory& memory, std::uint32_t symbols) {
    const std::span<const std::uint32_t> all = list_.places(symbols);
    if (std::exchange(revisions_, list_.revisions()) != list_.revisions()) copied_ = 0;
    if (symbols <= copied_) return copy_.data();
    std::uint32_t* copy = copy_.reserve(memory, symbols);
    memory.upload(copy + copied_, all.data() + copied_, (symbols - copied_) * sizeof *copy);
    copied_ = symbols;
    return copy;
  }

 private:
  SymbolList list_;
  Array<std::uint32_t, Place::state> copy_;
  std::uint32_t copied_ = 0;
  std::uint64_t revisions_ = 0;
};

/// Keeps the ticks of a frame's `symbols`.
class SymbolFilter {
 public:
  SymbolFilter(std::span<const std::string> names, const SymbolTable& table) : listed_(names, table) {}

  template <class Device>
  Rows apply(Device& device, const Rows& all, std::uint32_t symbols) {
    if (all.count == 0) return all;
    const std::uint32_t* places = listed_.places(device, symbols);
    std::uint32_t* first = first_.reserve(device, all.segments + 1);
    sum_offsets(
        device, first, all.segments, TAPEWARP_BODY(std::uint32_t segment)->std::uint32_t {
          const bool is_listed = places[all.symbol[all.first[segment]]] != SymbolList::absent;
          return is_listed ? all.first[segment + 1] - all.first[segment] : 0;
        });
    const std::uint32_t count = device.read(first + all.segments);
    SymbolId* symbol = symbol_.reserve(device, count);
    std::uint32_t* step = step_.reserve(device, count);
    device.for_each(
        count, TAPEWARP_BODY(std::uint32_t row) {
          const std::uint32_t segment =
              first_not(0, all.segments, [&](std::uint32_t j) { return first[j + 1] <= row; });
          const std::uint32_t from = all.first[segment] + row - first[segment];
          symbol[row] = all.symbol[from];
          step[row] = all.step[from];
        });
    Rows rows{.count = count, .symbol = symbol, .step = step, .steps = all.steps, .step_time = all.step_time};
    segmenter_.cut(device, rows, symbols);
    return rows;
  }

 private:
  ListPlaces listed_;
  Array<std::uint32_t> first_;
  Array<SymbolId> symbol_;
  Array<std::uint32_t> step_;
  Segmenter segmenter_;
};

/// The plan's attributes. A column is copied to the back end when it is first read.
class AttributeTable {
 public:
  AttributeTable(const Attributes& attributes, const SymbolTable& table)
      : attributes_(attributes), listed_(attributes.symbols, table), columns_(attributes.columns.size()) {}

  bool is_dated() const { return !attributes_.first_rows.empty(); }

  /// Where they are dated, `column` comes with each row's date.
  template <class Device>
  void load(Device& device, std::size_t attribute, const Rows& rows, std::uint32_t symbols, double* column) {
    Array<double>& copy = columns_[attribute];
    const double* values =
        copy.data() != nullptr ? copy.data() : copy.assign(device, attributes_.columns[attribute].values);
    const std::uint32_t* places = listed_.places(device, symbols);
    const SymbolId* symbol = rows.symbol;
    if (is_dated() && first_rows_.data() == nullptr) {
      first_rows_.assign(device, attributes_.first_rows);
      since_.assign(device, attributes_.since);
    }
    const std::uint32_t* first_rows = first_rows_.data();
    const Date* since = since_.data();
    device.for_each(
        rows.count, TAPEWARP_BODY(std::uint32_t row) {
          std::uint32_t place = places[symbol[row]];
          if (first_rows != nullptr && place != SymbolList::absent) {
            const std::uint32_t first = first_rows[place];
            const std::uint32_t end = first_not(first, first_rows[place + 1],
                                                [&](std::uint32_t j) { return since[j] <= column[row]; });
            place = end > first ? end - 1 : std::uint32_t{SymbolList::absent};
          }
          column[row] = place != SymbolList::absent ? values[place] : ops::undefined;
        });
  }

 private:
  const Attributes& attributes_;
  ListPlaces listed_;
  std::vector<Array<double>> columns_;
  Array<std::uint32_t> first_rows_;
  Array<Date> since_;
};

}  // namespace tapewarp
