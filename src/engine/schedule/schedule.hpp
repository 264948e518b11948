#pragma once

#include <cstdint>
#include <vector>

#include "engine/state_field.hpp"
#include "formula/plan.hpp"
#include "ops/series.hpp"

namespace tapewarp {

using ColumnId = std::uint32_t;
inline constexpr ColumnId no_column = ~ColumnId{0};

/// Where a fused map reads or leaves a value.
struct Operand {
  enum class Kind : std::uint8_t {
    none,
    constant,  ///< an index into `Schedule::constants`
    column,
    local,     ///< one of `max_locals` values that live only inside the pass
    previous,  ///< the result of the instruction before, which nothing else reads
  };
  Kind kind = Kind::none;
  std::uint32_t index = 0;
};

inline constexpr std::uint32_t max_locals = 4;

struct alignas(16) Instruction {
  Op op;
  Operand arguments[3];
  Operand result;
};

/// A column, and the ring in each symbol's state that holds its values from before this batch.
struct History {
  ColumnId column = no_column;
  std::uint32_t mask = 0;
  std::size_t offset = 0;
};

/// A node that is not a map. Offsets are bytes into a symbol's state and cache.
struct Task {
  Op op;
  std::uint32_t operands = 0;  ///< of a horizontal op: see `operand_lists`
  History a;
  History b;
  ColumnId out = no_column;
  ColumnId mean_out = no_column;  ///< where a variance also gives the mean of its window
  ops::Parameters parameters{};
  std::size_t offset = 0;  ///< of a recurrence in the state, or of a window in the cache
};

/// Such windows of one column can share a table.
constexpr bool is_extreme(Op op) {
  return op == Op::window_min || op == Op::window_max;
}

inline constexpr std::uint32_t max_serial_registers = 4096;

/// A node of a serial program. `Op::input` loads a column, and any other stores its result if it has one.
struct SerialStep {
  Op op;
  bool only_looks = false;  ///< a `previous` whose argument a later step takes in
  std::uint16_t out = 0, a = 0, b = 0, c = 0, slot = 0;  ///< with a `duration`, `c` has the stamp
  ColumnId column = no_column;
  ops::Parameters parameters{};
  Nanos duration = 0;
  std::uint32_t operands = 0;      ///< of a horizontal op: see `operand_lists`
  std::uint32_t most_kept = 0;     ///< the steps that a window's rings have to hold at most
  BlockShape shape;                ///< of those rings
  std::uint32_t record_words = 0;  ///< in the `KeyTable` that it has, or of its `slot`
  std::size_t table = 0;           ///< the offset of the latter
  std::size_t offset = 0;          ///< in the symbol's state, or with a `slot` in the key's record

  TAPEWARP_SHARED bool has_rings() const { return shape.rings > 0; }
};

/// A range of `Schedule::serial_steps`: constants, and then what is done for each row.
struct Serial {
  std::uint32_t first = 0;
  std::uint32_t first_of_row = 0;
  std::uint32_t end = 0;
  std::uint32_t registers = 0;
};

/// Nodes that can run together. The maps come first, then the tasks in any order, each list sorted by op,
/// and then the rings take in this batch.
struct Stage {
  std::vector<Instruction> maps;
  std::vector<Task> horizontals;
  std::vector<Task> look_backs;
  std::vector<Task> windows;
  std::vector<Task> recurrences;
  std::vector<Serial> serials;
  std::vector<History> rings;
  /// These see all symbols, so they wait for everything before them.
  std::vector<Task> cross_sections;
  std::vector<NodeId> of_symbols;
  std::vector<Task> risks;  ///< one stage has them all

  bool sees_all_symbols() const { return !cross_sections.empty() || !of_symbols.empty() || !risks.empty(); }
};

/// A node that other frames or symbols read, and where its latest value lies in the state.
struct Export {
  NodeId node;
  ColumnId column;
  std::size_t offset;
};

enum class Role : std::uint8_t;

/// What one of `Schedule::fields` holds of which node.
struct NodeField {
  NodeId node;
  Role role;
  std::size_t field;
};

/// How one frame is computed: its nodes in stages, and their places in columns and in a symbol's state.
struct Schedule {
  std::vector<NodeId> sources;  ///< all but constants
  std::vector<Stage> stages;
  std::vector<SerialStep> serial_steps;
  std::vector<double> constants;
  /// For each node that takes any number of arguments: their count, that of its results, and then the place
  /// of each. A place is a column, or in a serial program a register. A result that nothing reads has
  /// `no_column`.
  std::vector<std::uint32_t> operand_lists;
  std::vector<Export> exports;
  std::vector<ColumnId> values;
  /// By position of a sweep, or empty: maps that are left to the scoring. They read kept columns, and the
  /// last gives the position. One that has none is in its column.
  std::vector<Stage> own_maps;

  /// By node; `no_column` for those that live only inside a pass of maps.
  std::vector<ColumnId> column_of;
  /// Columns below this hold the whole batch throughout. The others are reused, and hold nothing across a
  /// cross-section, so a back end may give them to a few rows at a time.
  ColumnId kept_columns = 0;
  ColumnId columns = 0;

  /// A symbol's state begins with its counts of steps and of rows. In a frame of bars, its `LastPrice` and
  /// its open bars follow.
  static constexpr std::size_t last_price_offset = 2 * sizeof(std::uint64_t);
  static constexpr std::size_t bars_offset = 4 * sizeof(std::uint64_t);
  std::uint32_t open_bars = 0;
  std::size_t sides_offset = 0;  ///< of the time of the symbol's first signed trade
  std::size_t held_offset = 0;   ///< of a scored frame's values at the symbol's last step
  std::size_t state_bytes = 0;
  std::size_t cache_bytes = 0;  ///< these two are without what lies in the pool

  /// A count comes before the fields that depend on it.
  std::vector<StateField> fields;
  std::vector<NodeField> node_fields;
  std::uint64_t cadence_key = 0;
  std::uint64_t formulas_key = 0;
};

/// By FrameId. Only a back end that `runs_own_maps` gets any.
std::vector<Schedule> make_schedules(const Plan& plan, Nanos grace, bool runs_own_maps = false);

}  // namespace tapewarp
