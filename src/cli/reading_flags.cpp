#include <fmt/core.h>

#include "cli/shared_flags.hpp"
#include "feeds/decoders/dialects/dialect.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp::cli {

void add_time_selection(Flags& flags, Reading& reading) {
  flags.text("--from", "TIME", "Leave out ticks before this time", reading.from);
  flags.text("--to", "TIME", "Leave out ticks at this time and after", reading.to);
}

void add_read_options(Flags& flags, ReadOptions& read) {
  flags.text("--format", "NAME", "The input's format (default: told by its content)", read.format);
  flags.text("--symbol", "NAME", "The symbol, for input that names none", read.symbol);
  flags.text("--date", "YYYY-MM-DD", "The date, for times of day", read.date);
  flags.text("--timezone", "ZONE", "IANA zone of times with none (default: the format's, or UTC)",
             read.timezone);
  flags.text("--encoding", "NAME", "The encoding of text (default UTF-8)", read.encoding);
  flags.text("--columns", "time=NAME,...", "Which column holds what", read.columns);
  flags.option("--bar-time", "start|end", "Which time a CSV's ready-made bars carry (default start)",
               [&read](Text value) {
                 if (value != "start" && value != "end") throw UsageError("it must be start or end");
                 read.bar_time = value;
               });
  flags.option("--dialects", "FILE", "CSV dialects of your own, in TOML",
               [&read](Text path) { read.dialects = read_dialects(path); });
  flags.text("--file-name", "PATTERN", "Where names hold the symbol or date: '{symbol}_{date}.csv'",
             read.file_name);
  flags.text("--date-order", "dmy|mdy|ymd", "How to read dates such as 03/04/25", read.date_order);
  flags.text("--decimal-mark", "point|comma", "How to read numbers such as 1,234", read.decimal_mark);
  flags.flag("--newest-first", "Reverse the rows of CSV that have the same time", read.newest_first);
  flags.flag("--skip-bad", "Count malformed rows and records, and go on", read.skip_bad);
}

void add_reading(Flags& flags, Reading& reading) {
  flags
      .positional("FILE", "CSV, tape, ITCH, DBN, pcap, WebSocket frames, or a folder or archive; - is stdin",
                  reading.files)
      .required();

  flags.group("Selection");
  add_time_selection(flags, reading);
  flags
      .option("--symbols", "A,B,...", "Leave out all other symbols",
              [&reading](Text value) {
                for (Text name : parse_symbols(value)) reading.options.symbols.push_back(name);
              })
      .repeatable();

  flags.group("Reading");
  add_read_options(flags, reading.options.read);

  flags.group("Streams (all but CSV files and tapes)");
  ClockRules& clock = reading.options.chosen;
  flags.option(
      "--grace", "DURATION",
      fmt::format("How long a bar waits for late trades (default {})", format_duration(default_grace)),
      [&clock](Text value) { clock.grace = parse_duration_option(value); });
  flags.option(
      "--max-jump", "DURATION",
      fmt::format("Reject a lone tick this far ahead (default {})", format_duration(default_max_jump)),
      [&clock](Text value) {
        clock.max_jump = parse_duration_option(value);
        if (clock.max_jump == 0) throw UsageError("it must be longer than 0");
      });
}

}  // namespace tapewarp::cli
