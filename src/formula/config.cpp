#include "formula/config.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "core/toml_keys.hpp"
#include "formula/definitions.hpp"
#include "formula/library.hpp"
#include "formula/limits.hpp"
#include "formula/lowering/lowering.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

/// Stops soon after `limit` bytes.
std::string read_file(const std::string& path, std::string_view what, std::size_t limit) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> chunk{};
  while (file && text.size() <= limit) {
    file.read(chunk.data(), chunk.size());
    text.append(chunk.data(), file.gcount());
  }
  if (!file && !file.eof())
    throw UsageError(
        fmt::format("cannot read {} {}: {}", what, path, std::generic_category().message(errno)));
  return text;
}

}  // namespace

Config parse_config(std::string_view text, std::string_view file_name, const ConfigFiles& known) {
  if (text.size() > max_config_bytes) {
    throw UsageError(
        fmt::format("{}: the limit for a configuration is {} MiB", file_name, max_config_bytes >> 20));
  }
  refuse_deep_keys(text, file_name);
  // toml++ passes over a byte order mark too, and does not count it as a column.
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());

  ConfigFiles files;
  const auto read_named = [&](const std::string& name) -> std::string_view {
    if (const auto found = known.find(name); found != known.end()) return files[name] = found->second;
    const std::string path = std::filesystem::path(file_name).parent_path() / name;
    const std::string& contents = files[name] = read_file(path, "the file", max_attribute_bytes);
    if (contents.size() > max_attribute_bytes)
      throw UsageError(fmt::format("{}: the limit for this file is {} MiB", path, max_attribute_bytes >> 20));
    return contents;
  };
  const formula::Source source(file_name, text);
  const formula::Definitions definitions = formula::read_definitions(source, read_named);
  return {formula::lower(definitions, formula::standard_library(), source), definitions.clock,
          std::string(text), std::move(files)};
}

Config load_config(const std::string& path) {
  return parse_config(read_file(path == "-" ? "/dev/stdin" : path, "the configuration", max_config_bytes),
                      path);
}

}  // namespace tapewarp
