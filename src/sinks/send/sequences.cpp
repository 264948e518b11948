#include "sinks/send/sequences.hpp"

namespace tapewarp {

void Sequences::set_plan(const Plan& plan) {
  frames_.clear();
  for (const Frame& frame : plan.frames) {
    FrameSlots& slots = frames_.emplace_back();
    slots.table = table_slot(frame.name);
    for (const Output& signal : frame.signals) slots.signals.push_back(signal_slot(signal.name));
  }
}

void Sequences::forget(std::span<const SymbolId> symbols) {
  for (BySymbol& counts : signals_) {
    for (std::size_t i = 0; i < symbols.size() && !counts.empty(); ++i) counts.erase(symbols[i]);
  }
}

void Sequences::encode(std::string& out, const SymbolTable& symbols) const {
  put_number(out, status_);
  put_number(out, all_signals_);
  put_number(out, table_slots_.size());
  for (const auto& [frame, slot] : table_slots_) {
    put_text(out, frame);
    put_number(out, tables_[slot]);
  }
  put_number(out, signal_slots_.size());
  for (const auto& [signal, slot] : signal_slots_) {
    put_text(out, signal);
    put_number(out, signals_[slot].size());
    for (const auto& [symbol, seq] : signals_[slot]) {
      put_text(out, symbols.name(symbol));
      put_number(out, seq);
    }
  }
}

void Sequences::restore(PackedReader& in, SymbolTable& symbols) {
  status_ = in.number();
  all_signals_ = in.number();
  for (std::size_t frames = in.count(); frames > 0; --frames) {
    const std::size_t slot = table_slot(std::string(in.text()));
    tables_[slot] = in.number();
  }
  for (std::size_t signals = in.count(); signals > 0; --signals) {
    const std::size_t slot = signal_slot(std::string(in.text()));
    for (std::size_t left = in.count(); left > 0; --left) {
      const SymbolId symbol = symbols.intern(in.text());
      signals_[slot][symbol] = in.number();
    }
  }
}

std::size_t Sequences::table_slot(const std::string& frame) {
  const auto [entry, added] = table_slots_.try_emplace(frame, tables_.size());
  if (added) tables_.push_back(0);
  return entry->second;
}

std::size_t Sequences::signal_slot(const std::string& signal) {
  const auto [entry, added] = signal_slots_.try_emplace(signal, signals_.size());
  if (added) signals_.emplace_back();
  return entry->second;
}

}  // namespace tapewarp
