#include "sinks/recovery/latest_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "events/csv_text.hpp"
#include "sinks/wire/wire_text.hpp"

namespace tapewarp {
namespace {

class LatestDemand final : public Demand {
 public:
  explicit LatestDemand(std::vector<bool> frames) : frames_(std::move(frames)) {}
  Interest interest(FrameId /*frame*/) const override { return Interest::none; }
  bool wants_last(FrameId frame) const override { return frames_[frame]; }
  bool wants(FrameId /*frame*/, std::string_view /*symbol*/) const override { return false; }

 private:
  std::vector<bool> frames_;
};

std::string values_json(std::string_view run, const LatestValues::Table& table, std::string_view symbol,
                        const std::vector<std::uint64_t>& row) {
  std::string json = fmt::format(R"({{"run":{},"seq":{},"time":"{}","symbol":{},"frame":{},"values":{{)",
                                 json_string(run), row[0], format_time(static_cast<Nanos>(row[1])),
                                 json_string(symbol), json_string(table.frame));
  std::array<char, max_number_bytes> text{};
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    json.append(column > 0 ? "," : "").append(json_string(table.columns[column])).append(":");
    json.append(text.data(), format_json_number(text.data(), std::bit_cast<double>(row[2 + column])));
  }
  return json += "}}";
}

}  // namespace

void LatestValues::set_plan(const Plan& plan) {
  std::vector<std::shared_ptr<Table>> tables;
  std::vector<bool> wanted;
  for (const Frame& frame : plan.frames) {
    Table table{.frame = frame.name};
    wanted.push_back(publishes_values(frame));
    for (std::size_t i = 0; wanted.back() && i < frame.values.size(); ++i) {
      table.columns.push_back(frame.values[i].name);
    }
    const auto same = std::ranges::find_if(
        tables_, [&](const auto& old) { return old->frame == table.frame && old->columns == table.columns; });
    tables.push_back(same != tables_.end() ? *same : std::make_shared<Table>(std::move(table)));
  }
  demand_ = std::make_shared<LatestDemand>(std::move(wanted));
  const std::scoped_lock lock(mutex_);
  tables_.swap(tables);
  // A listing may still have the old ones, which `forget` does not reach.
  for (const auto& old : tables) {
    if (std::ranges::count(tables_, old) == 0) old->cells.clear();
  }
}

void LatestValues::write(const Results& results) {
  const std::scoped_lock lock(mutex_);
  for (FrameId frame = 0; frame < results.size(); ++frame) {
    Table& table = *tables_[frame];
    const FrameRows& rows = results[frame];
    if (table.columns.empty() || rows.count == 0) continue;
    const std::size_t width = table.width();
    table.cells.resize(std::max(table.cells.size(), symbols_.size() * width));
    for (std::size_t row = 0; row < rows.count; ++row) {
      std::uint64_t* cells = &table.cells[rows.symbol[row] * width];
      cells[0] = rows.step[row];
      cells[1] = rows.time[row];
      for (std::size_t column = 0; column < table.columns.size(); ++column) {
        cells[2 + column] = std::bit_cast<std::uint64_t>(rows.column(column)[row]);
      }
    }
  }
}

void LatestValues::forget(std::span<const SymbolId> symbols) {
  const std::scoped_lock lock(mutex_);
  for (const auto& table : tables_) {
    for (const SymbolId symbol : symbols) {
      if (const std::size_t step = symbol * table->width(); step < table->cells.size())
        table->cells[step] = 0;
    }
  }
}

std::optional<std::uint64_t> LatestValues::list(std::string_view run, const PrefixSet& topics,
                                                std::uint64_t start, const Take& take) const {
  std::unique_lock lock(mutex_);
  const std::vector<std::shared_ptr<Table>> tables = tables_;
  lock.unlock();

  std::string name;
  std::vector<std::uint64_t> row;
  std::size_t symbol = start % max_symbols;
  for (std::uint64_t frame = start / max_symbols; frame < tables.size(); ++frame, symbol = 0) {
    const Table& table = *tables[frame];
    const std::string stem = topic_stem(values_topics, table.frame);
    if (table.columns.empty() || topics.interest(stem) == Interest::none) continue;
    for (; symbol < symbols_.size(); ++symbol) {
      if (!read_row(table, symbol, name, row)) continue;
      const std::string topic = stem + topic_level(name);
      if (!topics.matches(topic)) continue;
      if (!take(topic, values_json(run, table, name, row))) return frame * max_symbols + symbol + 1;
    }
  }
  return std::nullopt;
}

bool LatestValues::read_row(const Table& table, SymbolId symbol, std::string& name,
                            std::vector<std::uint64_t>& row) const {
  row.resize(table.width());
  const std::scoped_lock lock(mutex_);
  if (symbol * row.size() >= table.cells.size() || table.cells[symbol * row.size()] == 0) return false;
  std::copy_n(&table.cells[symbol * row.size()], row.size(), row.begin());
  // Its number cannot be released before `forget` has had the lock.
  name = symbols_.name(symbol);
  return true;
}

std::vector<LatestValues::Table> LatestValues::copy() const {
  std::vector<Table> tables;
  for (const auto& table : tables_) {
    if (!table->cells.empty()) tables.push_back(*table);
  }
  return tables;
}

void LatestValues::encode(std::string& out, const std::vector<Table>& tables, const SymbolTable& symbols) {
  put_number(out, tables.size());
  for (const Table& table : tables) {
    put_text(out, table.frame);
    put_number(out, table.columns.size());
    for (const std::string& column : table.columns) put_text(out, column);
    std::vector<SymbolId> stepped;
    for (SymbolId symbol = 0; symbol < table.cells.size() / table.width(); ++symbol) {
      if (table.cells[symbol * table.width()] != 0) stepped.push_back(symbol);
    }
    put_number(out, stepped.size());
    for (const SymbolId symbol : stepped) {
      put_text(out, symbols.name(symbol));
      put_array(out, &table.cells[symbol * table.width()], table.width());
    }
  }
}

void LatestValues::restore(PackedReader& in, SymbolTable& symbols) {
  for (std::size_t frames = in.count(); frames > 0; --frames) {
    Table& table = *tables_.emplace_back(std::make_shared<Table>());
    table.frame = in.text();
    for (std::size_t left = in.count(); left > 0; --left) table.columns.emplace_back(in.text());
    for (std::size_t left = in.count(); left > 0; --left) {
      const std::size_t first = symbols.intern(in.text()) * table.width();
      table.cells.resize(std::max(table.cells.size(), first + table.width()));
      in.array(&table.cells[first], table.width());
    }
  }
}

}  // namespace tapewarp
