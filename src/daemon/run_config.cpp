#include "daemon/run_config.hpp"

#include <fmt/core.h>

#include "replay/tape/format.hpp"

namespace tapewarp {

RunConfig read_run_config(const Config& config, const std::string& path) {
  RunConfig result{formulas_of(config, config.clock.grace.value_or(default_grace)),
                   config.clock.max_jump.value_or(default_max_jump), parse_feed_configs(config.text, path),
                   parse_run_settings(config.text, path), parse_operation_config(config.text, path)};
  for (FeedConfig& feed : result.feeds) feed.extra_columns = config.plan.columns;
  if (result.settings.record && encode_opening({result.formulas->text}).size() > max_block_bytes) {
    throw UsageError(fmt::format("{}: a tape holds up to {} MiB of formulas and the files that they name",
                                 path, max_block_bytes >> 20));
  }
  return result;
}

}  // namespace tapewarp
