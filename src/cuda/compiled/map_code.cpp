#include "cuda/compiled/map_code.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "cuda/compiled/ptx_function.hpp"
#include "cuda/compiled/ptx_library.hpp"

namespace tapewarp::cuda {
namespace {

using enum PtxFunction::Type;

constexpr std::size_t usual_piece = 512;
/// A column stays in a register for so many instructions after it was last used.
constexpr std::size_t column_stay = 24;
/// The driver moves no load across the branches in a division, so this many are written ahead of their use.
constexpr std::size_t loads_ahead = 8;

class MapWriter {
 public:
  explicit MapWriter(std::span<const Instruction> maps) : maps_(maps) {}

  std::string write() {
    const auto special = [&](const char* name) { return f_.make(half_word, "mov.u32", {name}); };
    const Register row = f_.make(word, "mad.wide.u32",
                                 {special("%ctaid.x"), std::to_string(compiled_map_threads),
                                  f_.make(word, "cvt.u64.u32", {special("%tid.x")})});
    f_.put("@{} ret", f_.make(predicate, "setp.ge.u64", {row, f_.load("param", "rows")}));
    const auto global = [&](const char* name) {
      return f_.make(word, "cvta.to.global.u64", {f_.load("param", name)});
    };
    cells_ = f_.make(word, "mad.lo.u64", {row, "8", global("columns")});
    stride_ = f_.make(half_word, "cvt.u32.u64", {f_.load("param", "stride")});
    constants_ = global("constants");
    plan_loads();
    for (std::size_t i = 0; i < maps_.size(); ++i) write_map(i);
    f_.put("ret");
    return f_.body();
  }

 private:
  struct Load {
    ColumnId column;
    std::size_t earliest;  ///< the instruction after the one that writes the column, or 0
    std::size_t used_at;
    Register value;
  };

  void plan_loads() {
    std::map<ColumnId, std::size_t> stays_until;
    std::map<ColumnId, std::size_t> written_before;
    for (std::size_t i = 0; i < maps_.size(); ++i) {
      for (const Operand& operand : maps_[i].arguments) {
        if (operand.kind != Operand::Kind::column) continue;
        if (std::exchange(stays_until[operand.index], i + column_stay) <= i)
          loads_.push_back({operand.index, written_before[operand.index], i});
      }
      if (const Operand result = maps_[i].result; result.kind == Operand::Kind::column) {
        stays_until[result.index] = i + column_stay;
        written_before[result.index] = i + 1;
      }
    }
  }

  void write_map(std::size_t i) {
    std::size_t needed = used_;
    while (needed < loads_.size() && loads_[needed].used_at == i) ++needed;
    for (; issued_ < std::min(needed + loads_ahead, loads_.size()) && loads_[issued_].earliest <= i;
         ++issued_)
      loads_[issued_].value = f_.load("global", cell(loads_[issued_].column));
    for (; used_ < needed; ++used_) columns_[loads_[used_].column] = loads_[used_].value;

    const auto& [op, arguments, result] = maps_[i];
    previous_ = f_.map(op, read(arguments[0]), read(arguments[1]), read(arguments[2]));
    if (result.kind == Operand::Kind::local) locals_[result.index] = previous_;
    if (result.kind == Operand::Kind::column) {
      columns_[result.index] = previous_;
      f_.put("st.global.b64 [{}], {}", cell(result.index), previous_);
    }
  }

  Register cell(ColumnId column) {
    return f_.make(word, "mad.wide.u32", {stride_, std::to_string(sizeof(double) * column), cells_});
  }

  Register read(Operand operand) {
    switch (operand.kind) {
      case Operand::Kind::constant:
        return f_.load("global.nc", constants_, sizeof(double) * operand.index);
      case Operand::Kind::column:
        return columns_.at(operand.index);
      case Operand::Kind::local:
        return locals_[operand.index];
      case Operand::Kind::previous:
        return previous_;
      case Operand::Kind::none:
        break;
    }
    return "0";
  }

  std::span<const Instruction> maps_;
  PtxFunction f_;
  Register cells_;
  Register stride_;
  Register constants_;
  std::vector<Load> loads_;
  std::size_t issued_ = 0;  // of the loads
  std::size_t used_ = 0;
  std::map<ColumnId, Register> columns_;
  std::array<Register, max_locals> locals_;
  Register previous_;
};

}  // namespace

std::vector<std::span<const Instruction>> cut_maps(std::span<const Instruction> maps) {
  std::vector<std::span<const Instruction>> pieces;
  std::array<bool, max_locals> is_awaited{};
  for (std::size_t i = maps.size(), end = i; i-- > 0;) {
    if (maps[i].result.kind == Operand::Kind::local) is_awaited[maps[i].result.index] = false;
    bool reads_previous = false;
    for (const Operand& operand : maps[i].arguments) {
      if (operand.kind == Operand::Kind::local) is_awaited[operand.index] = true;
      reads_previous |= operand.kind == Operand::Kind::previous;
    }
    if (i == 0 || (end - i >= usual_piece && !reads_previous && is_awaited == decltype(is_awaited){})) {
      pieces.insert(pieces.begin(), maps.subspan(i, end - i));
      end = i;
    }
  }
  return pieces;
}

std::string write_maps(std::span<const Instruction> maps) {
  return link_with_library(
      fmt::format(".visible .entry {}(.param .b64 columns, .param .b64 stride, .param .b64 rows, "
                  ".param .b64 constants)\n.maxnreg 64\n{}",
                  maps_kernel_name, MapWriter(maps).write()),
      maps_kernel_name);
}

std::string key_of_maps(std::span<const Instruction> maps) {
  std::string key;
  for (const auto& [op, arguments, result] : maps) {
    key += std::to_string(static_cast<int>(op));
    for (const Operand& operand : {arguments[0], arguments[1], arguments[2], result})
      key += fmt::format(" {}:{}", static_cast<int>(operand.kind), operand.index);
    key += ';';
  }
  return key;
}

}  // namespace tapewarp::cuda
