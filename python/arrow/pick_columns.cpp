#include <fmt/format.h>

#include "feeds/decoders/csv/csv_layout.hpp"
#include "feeds/decoders/record_source.hpp"
#include "python/arrow/batch_source.hpp"

namespace tapewarp::arrow {

Picks pick_columns(const std::string& table, std::span<const std::string> header, const ReadOptions& options,
                   const ReadContext& context) {
  const std::vector<std::string_view> names(header.begin(), header.end());
  const CsvLayout layout(names, parse_columns_option(options.columns, options.extra_columns));
  const auto refuse = [&](std::string_view cause) {
    throw Error(fmt::format("{}: among the columns {}, {}", table,
                            quote_for_message(fmt::format("{}", fmt::join(names, ","))), cause));
  };
  if (!layout.fault().empty()) refuse(layout.fault());
  if (!layout.has(Field::symbol) && options.symbol.empty())
    refuse("there is no symbol column; give the symbol with --symbol, or use --columns symbol=NAME");
  for (const Field field : {Field::total_volume, Field::milliseconds}) {
    if (layout.has(field)) throw UsageError(fmt::format("--columns {}= is only for CSV", field_name(field)));
  }
  if (!options.format.empty() || !options.encoding.empty() || !options.file_name.empty() ||
      options.dialects || options.newest_first) {
    throw UsageError(
        "format, encoding, dialects, file_name and newest_first are not for DataFrames, Arrow or Parquet");
  }
  if (layout.has(Field::price) && !layout.has(Field::size))
    context.warn(table +
                 ": there is no size column, so trades have no volume; --columns size=NAME names one");
  if (!layout.doubt().empty()) context.warn(fmt::format("{}: {}", table, layout.doubt()));

  Picks picks;
  for (std::size_t number = 0; number < field_count; ++number) {
    const auto field = static_cast<Field>(number);
    for (std::size_t i = 0; layout.has(field) && i < names.size(); ++i) {
      if (layout.cell(names, field).data() == names[i].data()) picks.emplace_back(field_name(field), i);
    }
  }
  for (const auto& [name, column] : layout.further()) picks.emplace_back("+" + name, column);
  return picks;
}

}  // namespace tapewarp::arrow
