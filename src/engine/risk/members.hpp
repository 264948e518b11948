#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/frame_view.hpp"
#include "engine/memory.hpp"

namespace tapewarp {

/// Which symbols have a place in a frame's matrix. Those of its portfolios have theirs from the start. The
/// others join at their first return while there is room, and in the order of their bytes within a step. A
/// member keeps its place by its name, so also when it expires.
class MatrixMembers {
 public:
  struct Candidate {
    SymbolId symbol;  ///< may be `no_symbol`
    std::uint32_t step;
  };

  /// `saved` come first. `frame` and `table` outlive this.
  MatrixMembers(const Frame& frame, const SymbolTable& table, std::span<const std::string> saved = {});

  std::uint32_t size() const { return static_cast<std::uint32_t>(names_.size()); }
  /// By place.
  const std::vector<std::string>& names() const { return names_; }
  std::uint32_t place_of(const std::string& name) const { return places_.at(name); }
  std::uint32_t left_out() const { return left_out_; }

  /// Finds the members among the table's new symbols.
  void look_among(std::uint32_t symbols);
  bool may_grow() const { return left_out_ == 0 && settled_count_ < is_settled_.size(); }
  void admit(std::vector<Candidate> candidates);

  /// Where the back end reads them.
  struct View {
    const SymbolId* symbol;          ///< by place; `no_symbol` until it appears
    const std::uint8_t* is_settled;  ///< by symbol: whether it is a member, or the market
  };
  View view(Memory& memory);

 private:
  void add(std::string_view name);
  void settle(SymbolId symbol, std::string_view name);
  void unsettle(SymbolId symbol);

  const Frame& frame_;
  const SymbolTable& table_;
  NewNames new_names_{table_};
  std::vector<std::string> names_;
  std::map<std::string, std::uint32_t, std::less<>> places_;
  std::vector<SymbolId> symbols_;
  std::map<SymbolId, std::uint32_t> place_by_number_;
  std::vector<std::uint8_t> is_settled_;
  std::size_t settled_count_ = 0;
  std::uint32_t left_out_ = 0;

  bool is_copied_ = false;
  Array<SymbolId> symbols_copy_;
  Array<std::uint8_t> is_settled_copy_;
};

}  // namespace tapewarp
