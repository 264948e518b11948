#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "formula/plan.hpp"

// The symbols in a configuration's files, which lose their effect if the input spells them in another way.
namespace tapewarp {

struct Listing {
  std::string what;  ///< such as `the universe`
  std::vector<std::string> symbols;
};

/// Those of the universe and the file of actions, where there are any.
std::vector<Listing> listings_of(const Plan& plan);

/// Warns where the actions, the attributes or the universe have nearly a symbol of the input.
class SpellingWarnings {
 public:
  using Warn = std::function<void(std::string_view)>;

  /// Both outlive this.
  SpellingWarnings(const Plan& plan, const SymbolTable& symbols) : plan_(plan), symbols_(symbols) {}

  /// Looks at those of the first `count` symbols that it has not seen.
  void check(std::uint32_t count, const Warn& warn);
  /// Warns once if two of them are nearly the same, as in bars that were joined from several sources.
  void check_twins(std::uint32_t count, const Warn& warn);

 private:
  class Index {
   public:
    explicit Index(const std::vector<std::string>& symbols);
    /// Empty if there is none.
    std::string_view other_spelling(std::string_view symbol) const;

   private:
    std::multimap<std::string, std::string_view> by_letters_;
    std::multimap<std::string, std::string_view> by_code_;
  };

  const Plan& plan_;
  const SymbolTable& symbols_;
  const Index actions_{plan_.actions.symbols};
  const Index attributes_{plan_.attributes.symbols};
  NewNames unchecked_{symbols_};
  std::uint32_t compared_ = 0;
  int warnings_left_ = 4;
  std::unordered_map<std::string, SymbolId> by_letters_;  // the input's first symbols
  bool has_twins_ = false;
};

}  // namespace tapewarp
