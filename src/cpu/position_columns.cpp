#include "cpu/position_columns.hpp"

#include <set>
#include <utility>

#include "cpu/kernels.hpp"

namespace tapewarp::cpu {
namespace {

constexpr std::size_t line = 64 / sizeof(double);
/// Columns start on cache lines, an odd number of them apart.
constexpr std::size_t stride = PositionColumns::most_rows + line;
static_assert(PositionColumns::most_rows % max_block_rows == 0);

}  // namespace

PositionColumns::PositionColumns(const Schedule& schedule, std::span<const std::vector<MapRun>> own_maps,
                                 const Kernels* kernels, std::size_t places)
    : schedule_(schedule), own_maps_(own_maps) {
  std::set<ColumnId> written;
  for (const Stage& stage : schedule.own_maps) {
    for (const Instruction& map : stage.maps) written.insert(chunk_column(map.result, schedule.columns));
  }
  memory_.resize((written.size() + places) * stride + line);
  double* next = memory_.data();
  next += (line - reinterpret_cast<std::uintptr_t>(next) / sizeof(double) % line) % line;
  chunk_.columns.resize(schedule.columns + max_locals + 1);
  for (const ColumnId id : written) chunk_.columns[id] = std::exchange(next, next + stride);
  results_ = next;
  chunk_.first_local = schedule.columns;
  chunk_.constants = schedule.constants.data();
  chunk_.kernels = kernels;
}

const double* PositionColumns::rows_of(std::uint32_t position, const FrameView& view, std::uint32_t begin,
                                       std::uint32_t count, std::size_t place) {
  if (own_maps_.empty() || own_maps_[position].empty())
    return view.column(schedule_.values[1 + position]) + begin;

  const std::vector<Instruction>& maps = schedule_.own_maps[position].maps;
  for (const Instruction& map : maps) {
    for (const Operand& argument : map.arguments) {
      if (argument.kind == Operand::Kind::column && argument.index < schedule_.kept_columns)
        chunk_.columns[argument.index] = view.column(argument.index) + begin;
    }
  }
  chunk_.count = count;
  double*& result = chunk_.columns[chunk_column(maps.back().result, schedule_.columns)];
  double* usual = std::exchange(result, results_ + place * stride);
  for (const MapRun& run : own_maps_[position]) run_maps(run, chunk_);
  return std::exchange(result, usual);
}

}  // namespace tapewarp::cpu
