#include "events/symbol_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "core/limits.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {

const char* symbol_fault(std::string_view name) {
  namespace utf = boost::locale::utf;
  static_assert(max_symbol_bytes == 64);
  if (name.empty()) return "the symbol is empty";
  if (name.size() > max_symbol_bytes) return "the symbol is longer than the limit of 64 bytes";
  for (const auto* next = name.begin(); next != name.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, name.end()))) {
      return "the symbol is not UTF-8";
    }
  }
  return nullptr;
}

struct SymbolTable::Storage {
  static constexpr std::uint32_t vacant = ~std::uint32_t{0};
  struct Entry {
    std::string name;
    std::atomic<std::uint32_t> named_after{vacant};  // so many releases. It publishes the name
  };
  Entry& entry(SymbolId id) const { return (*pages[id / page_names])[id % page_names]; }

  // Names lie in pages that never move, so readers need no lock.
  static constexpr std::size_t page_names = 1024;
  using Page = std::array<Entry, page_names>;
  std::array<std::unique_ptr<Page>, max_symbols / page_names> pages;
  boost::unordered_flat_map<std::string_view, SymbolId> ids;
  std::vector<SymbolId> vacancies;  // as the last release left them, rising
  std::deque<std::string> surplus;
  boost::unordered_flat_map<std::string_view, SymbolId> surplus_ids;

  std::mutex sources_mutex;
  std::deque<std::string> sources{""};
  boost::unordered_flat_map<std::string_view, SourceId> source_ids;
};

SymbolTable::SymbolTable() : storage_(std::make_unique<Storage>()) {}
SymbolTable::~SymbolTable() = default;

SymbolId SymbolTable::intern(std::string_view name) {
  if (const auto known = storage_->ids.find(name); known != storage_->ids.end()) return known->second;
  if (const char* fault = symbol_fault(name)) throw Error(fault);
  const std::uint32_t refilled = refilled_.load(std::memory_order_relaxed);
  const bool refills = refilled < storage_->vacancies.size();
  const SymbolId id = refills ? storage_->vacancies[refilled] : size_.load(std::memory_order_relaxed);
  if (id == max_symbols) {
    if (!admits_surplus_)
      throw Error(fmt::format("more symbols at once than the limit of {} (2^22)", max_symbols));
    if (const auto known = storage_->surplus_ids.find(name); known != storage_->surplus_ids.end())
      return known->second;
    const auto next = static_cast<SymbolId>(max_symbols + storage_->surplus.size());
    storage_->surplus_ids.emplace(storage_->surplus.emplace_back(name), next);
    return next;
  }

  auto& page = storage_->pages[id / Storage::page_names];
  if (!page) page = std::make_unique<Storage::Page>();
  Storage::Entry& entry = storage_->entry(id);
  entry.name = name;
  storage_->ids.emplace(entry.name, id);
  entry.named_after.store(releases_, std::memory_order_release);
  count_.store(count() + 1, std::memory_order_relaxed);
  (refills ? refilled_ : size_).store(refills ? refilled + 1 : id + 1, std::memory_order_release);
  return id;
}

std::optional<SymbolId> SymbolTable::find(std::string_view name) const {
  const auto known = storage_->ids.find(name);
  return known != storage_->ids.end() ? std::optional(known->second) : std::nullopt;
}

std::string_view SymbolTable::name(SymbolId id) const {
  if (id >= max_symbols) return storage_->surplus[id - max_symbols];
  const Storage::Entry& entry = storage_->entry(id);
  if (entry.named_after.load(std::memory_order_acquire) == Storage::vacant) return "";
  return entry.name;
}

void SymbolTable::release(std::span<const SymbolId> ids) {
  if (ids.empty()) return;
  std::vector<SymbolId>& vacancies = storage_->vacancies;
  vacancies.erase(vacancies.begin(), vacancies.begin() + refilled_.exchange(0));
  for (const SymbolId id : ids) {
    Storage::Entry& entry = storage_->entry(id);
    storage_->ids.erase(entry.name);
    entry.named_after = Storage::vacant;
    vacancies.push_back(id);
  }
  std::ranges::sort(vacancies);
  storage_->surplus_ids = {};
  storage_->surplus = {};
  count_ -= static_cast<std::uint32_t>(ids.size());
  released_ += ids.size();
  ++releases_;
}

bool SymbolTable::has_changed_since(SymbolId id, std::uint32_t earlier_releases) const {
  return storage_->entry(id).named_after.load(std::memory_order_acquire) >= earlier_releases;
}

SymbolId SymbolTable::vacancy(std::uint32_t nth) const {
  return storage_->vacancies[nth];
}

SourceId SymbolTable::intern_source(std::string_view name) {
  if (name.empty()) throw Error("the name of a source is empty");
  const std::scoped_lock lock(storage_->sources_mutex);
  std::deque<std::string>& sources = storage_->sources;
  if (const auto known = storage_->source_ids.find(name); known != storage_->source_ids.end())
    return known->second;
  if (sources.size() > max_sources)
    throw Error(fmt::format("more sources than the limit of {}", max_sources));
  const auto id = static_cast<SourceId>(sources.size());
  storage_->source_ids.emplace(sources.emplace_back(name), id);
  return id;
}

std::string_view SymbolTable::source_name(SourceId id) const {
  const std::scoped_lock lock(storage_->sources_mutex);
  return storage_->sources[id];
}

}  // namespace tapewarp
