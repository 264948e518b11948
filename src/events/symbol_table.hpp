#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace tapewarp {

/// Symbols are numbered from 0 as they first appear. A number that has been released is given out again.
using SymbolId = std::uint32_t;

/// The feed that an event came from. Those that have a name are numbered from 1 as they first appear.
using SourceId = std::uint16_t;
inline constexpr SourceId no_source = 0;  ///< a recording that does not say

/// Why `name` cannot be a symbol (empty, too long, not UTF-8), or null if it can.
const char* symbol_fault(std::string_view name);

/// The names of a run's symbols and sources. One thread interns. Any thread may read the names below a
/// `size()` that it has seen.
class SymbolTable {
 public:
  SymbolTable();
  ~SymbolTable();

  /// Throws Error for a name with a `symbol_fault`, and past `max_symbols`.
  SymbolId intern(std::string_view name);
  /// For the interning thread.
  std::optional<SymbolId> find(std::string_view name) const;
  /// Valid until the number is released. Empty from then on, while the number is vacant.
  std::string_view name(SymbolId id) const;
  /// Every number is below this.
  std::uint32_t size() const { return size_.load(std::memory_order_acquire); }
  /// How many have a name.
  std::uint32_t count() const { return count_.load(std::memory_order_relaxed); }
  /// The same, with those that have been released. For the interning thread.
  std::uint64_t ever_named() const { return count() + released_; }

  /// Makes these numbers vacant, and forgets the surplus. Nobody may hold one of them any more, and meanwhile
  /// other threads may only read the names that stay.
  void release(std::span<const SymbolId> ids);
  /// How often that has been done.
  std::uint32_t releases() const { return releases_; }

  /// While this lasts, `intern` gives names past `max_symbols` the numbers from there on. They have a `name`
  /// on the interning thread, but are not in `size`, so their events must be taken out before they are
  /// computed.
  class SurplusScope {
   public:
    explicit SurplusScope(SymbolTable& table) : table_(table) { table.admits_surplus_ = true; }
    SurplusScope(const SurplusScope&) = delete;
    ~SurplusScope() { table_.admits_surplus_ = false; }

   private:
    SymbolTable& table_;
  };

  /// Throws Error for an empty name, and past `max_sources`.
  SourceId intern_source(std::string_view name);
  /// Empty for `no_source`. Valid as long as the table, and for any thread.
  std::string_view source_name(SourceId id) const;

 private:
  friend class NewNames;

  /// Whether it is vacant, or got its name after so many releases or more.
  bool has_changed_since(SymbolId id, std::uint32_t earlier_releases) const;
  /// The number that is the `nth` to be given out again since the last release.
  SymbolId vacancy(std::uint32_t nth) const;

  struct Storage;
  std::unique_ptr<Storage> storage_;
  std::atomic<std::uint32_t> size_{0};
  std::atomic<std::uint32_t> count_{0};
  std::atomic<std::uint32_t> refilled_{0};  // vacancies
  std::uint32_t releases_ = 0;
  std::uint64_t released_ = 0;
  bool admits_surplus_ = false;
};

/// Keeps something that follows from symbols' names in step with a table, while another thread interns.
class NewNames {
 public:
  /// `table` outlives this.
  explicit NewNames(const SymbolTable& table) : table_(&table) {}

  /// Calls `use(id, name)` for each of the first `symbols` that has gained or lost a name since the last
  /// call, and perhaps for some others. Numbers that it has never had come in order.
  template <class Use>
  void visit(std::uint32_t symbols, const Use& use) {
    if (releases_ != table_->releases()) {
      for (SymbolId id = 0; id < seen_; ++id) {
        if (table_->has_changed_since(id, releases_)) use(id, table_->name(id));
      }
      releases_ = table_->releases();
      refilled_ = 0;
    }
    for (const std::uint32_t end = table_->refilled_.load(std::memory_order_acquire); refilled_ < end;) {
      if (const SymbolId id = table_->vacancy(refilled_++); id < seen_) use(id, table_->name(id));
    }
    for (; seen_ < symbols; ++seen_) use(seen_, table_->name(seen_));
  }

 private:
  const SymbolTable* table_;
  std::uint32_t releases_ = 0;
  std::uint32_t refilled_ = 0;
  std::uint32_t seen_ = 0;
};

}  // namespace tapewarp
