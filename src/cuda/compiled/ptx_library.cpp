#include "cuda/compiled/ptx_library.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <vector>

namespace tapewarp::cuda {
namespace {

/// Calls `use` with each run of the characters that names have.
template <class Use>
void for_each_name(std::string_view text, const Use& use) {
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$'; };
  for (const auto* next = text.begin(); next != text.end();) {
    const auto* first = std::find_if(next, text.end(), is_in_name);
    next = std::find_if_not(first, text.end(), is_in_name);
    if (first != next) use(std::string_view(first, next));
  }
}

/// The library, cut into what a module may leave out. The driver would compile all that it is given.
struct Library {
  /// A declaration or a definition.
  struct Item {
    std::string_view name;
    std::string_view text;
  };

  Library() {
    // nvcc indents all but the lines that begin and end an item.
    const std::string_view all = library_ptx;
    std::size_t at = all.find('\n', all.find("\n.address_size") + 1);
    head = all.substr(0, at + 1);
    while ((at = all.find("\n.", at)) != std::string_view::npos) {
      ++at;
      const std::string_view line = all.substr(at, all.find('\n', at) - at);
      const std::size_t end =
          line.ends_with(';') ? at + line.size() : std::min(all.find("\n;", at), all.find("\n}", at)) + 2;
      add(line, all.substr(at, end - at));
      at = end;
    }
  }

  void add(std::string_view first_line, std::string_view text) {
    if (first_line.ends_with(';')) first_line = first_line.substr(0, first_line.find_first_of("[=;"));
    std::string_view name;
    for_each_name(first_line, [&](std::string_view word) { name = word; });
    // Nothing is left for a linker.
    for (const std::string_view linkage : {".extern ", ".visible ", ".weak "}) {
      if (text.starts_with(linkage) && !text.starts_with(".visible .entry"))
        text.remove_prefix(linkage.size());
    }
    items.push_back({name, text});
    last_text[name] = text;
  }

  std::string_view head;
  std::vector<Item> items;
  std::map<std::string_view, std::string_view> last_text;  // by name
};

const Library& library() {
  static const Library parsed;
  return parsed;
}

}  // namespace

std::string_view library_body(std::string_view family, Op op) {
  const std::string_view text =
      library().last_text.at(fmt::format("_Z{}{}ILi{}EEvv", family.size(), family, static_cast<int>(op)));
  return text.substr(text.find('{'));
}

std::string link_with_library(std::string_view code, std::string_view kernel) {
  std::set<std::string_view> needed;
  for (std::vector<std::string_view> waiting{code, kernel}; !waiting.empty();) {
    const std::string_view text = waiting.back();
    waiting.pop_back();
    for_each_name(text, [&](std::string_view name) {
      const auto found = library().last_text.find(name);
      if (found != library().last_text.end() && needed.insert(found->first).second)
        waiting.push_back(found->second);
    });
  }
  std::string linked(library().head);
  for (const Library::Item& item : library().items) {
    if (needed.contains(item.name)) linked.append(item.text).push_back('\n');
  }
  return linked.append(code);
}

}  // namespace tapewarp::cuda
