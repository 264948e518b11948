#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/packed_bytes.hpp"
#include "engine/results.hpp"
#include "sinks/prefix_set.hpp"

namespace tapewarp {

/// The last message of each values topic. One thread changes it, and any may `list`.
class LatestValues {
 public:
  struct Table {
    std::string frame;
    std::vector<std::string> columns;
    /// By symbol: the step, which is 0 for none, the time, and the bits of each value.
    std::vector<std::uint64_t> cells;

    std::size_t width() const { return 2 + columns.size(); }
  };
  /// Gets a topic and its JSON, and returns whether it has room for another.
  using Take = std::function<bool(std::string_view topic, std::string_view json)>;

  explicit LatestValues(const SymbolTable& symbols) : symbols_(symbols) {}

  /// Frames with the same name and columns as before keep their values.
  void set_plan(const Plan& plan);
  const std::shared_ptr<const Demand>& demand() const { return demand_; }
  void write(const Results& results);
  void forget(std::span<const SymbolId> symbols);

  /// Lists the matching topics from the cursor `start`. Returns where to go on, unless it got to the end.
  std::optional<std::uint64_t> list(std::string_view run, const PrefixSet& topics, std::uint64_t start,
                                    const Take& take) const;

  std::vector<Table> copy() const;
  static void encode(std::string& out, const std::vector<Table>& tables, const SymbolTable& symbols);
  /// Before `set_plan`.
  void restore(PackedReader& in, SymbolTable& symbols);

 private:
  /// False if it has none.
  bool read_row(const Table& table, SymbolId symbol, std::string& name,
                std::vector<std::uint64_t>& row) const;

  const SymbolTable& symbols_;
  mutable std::mutex mutex_;                    ///< for `tables_` and their cells
  std::vector<std::shared_ptr<Table>> tables_;  ///< by FrameId; without columns if it has no topics
  std::shared_ptr<const Demand> demand_;
};

}  // namespace tapewarp
