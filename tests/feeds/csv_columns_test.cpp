#include <fmt/format.h>

#include <cstdlib>
#include <regex>

#include "feeds/decoders/text/csv_rows.hpp"
#include "feeds/decoders/text/digit_columns.hpp"
#include "tests/feeds/reading.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/random.hpp"

// The paths that take many rows at once, against those that take one.
namespace tapewarp::test {
namespace {

/// Digits, of which each may be something that lies near them or could pass for one.
std::string nearly_digits(Random& random, std::size_t size, double mess) {
  std::string text;
  while (text.size() < size) {
    text += random.chance(mess) ? random.pick({'.', ',', '/', ':', '-', 'e', '\0', '\x10', '\xb5', '\xff'})
                                : static_cast<char>('0' + random.below(10));
  }
  return text;
}

/// Each text is followed by digits that are not its own.
std::vector<std::string_view> padded_cells(std::vector<std::string>& texts) {
  std::vector<std::string_view> cells;
  for (std::string& text : texts) {
    text.append(cell_padding, '7');
    cells.emplace_back(text.data(), text.size() - cell_padding);
  }
  return cells;
}

TEST_CASE("Decimals that are read four at a time are those of strtod") {
  Random random(1);
  const std::regex decimal(R"(\d+\.?\d*|\.\d+)");
  for (int round = 0; round < 4000; ++round) {
    const char mark = random.pick({'.', '.', ',', '\0'});
    std::vector<std::string> texts(digit_columns::lanes);
    for (std::string& text : texts) {
      text = nearly_digits(random, random.chance(0.95) ? random.between(1, 8) : random.pick({0, 9}), 0.01);
      if (!text.empty() && mark != 0 && random.chance(0.7)) text[random.below(text.size())] = mark;
    }
    const std::vector<std::string_view> cells = padded_cells(texts);
    std::vector<double> values(cells.size());
    values.resize(digit_columns::read_decimals(cells.data(), 1, mark, values));
    for (std::size_t row = 0; row < values.size(); ++row) {
      std::string text(cells[row]);
      for (char& c : text) c = c == mark && mark != 0 ? '.' : c == '.' ? '?' : c;
      CAPTURE(cells[row], mark);
      REQUIRE(std::regex_match(text, decimal));
      REQUIRE(values[row] == std::strtod(text.c_str(), nullptr));
    }
  }
}

TEST_CASE("Integers that are read four at a time are those of strtoull") {
  Random random(2);
  for (int round = 0; round < 2000; ++round) {
    const std::size_t digits = random.between(9, 19);
    std::vector<std::string> texts(2 * digit_columns::lanes);
    for (std::string& text : texts)
      text = nearly_digits(random, random.chance(0.98) ? digits : random.below(22), 0.005);
    const std::vector<std::string_view> cells = padded_cells(texts);
    std::vector<std::int64_t> values(cells.size());
    values.resize(digit_columns::read_integers(cells.data(), 1, digits, values));
    for (std::size_t row = 0; row < values.size(); ++row) {
      const std::string text(cells[row]);
      CAPTURE(text);
      REQUIRE((text.size() == digits && text.find_first_not_of("0123456789") == text.npos));
      REQUIRE(static_cast<std::uint64_t>(values[row]) == std::strtoull(text.c_str(), nullptr, 10));
    }
  }
}

/// The number, the text and the cells of each row.
Lines split_in_blocks(const std::string& text, char separator, std::size_t width, bool takes_plain) {
  MemorySource bytes(text, "in", 1 << 20);
  CsvRows rows(bytes);
  rows.set_separator(separator);
  Lines lines;
  const auto note = [&](std::uint64_t number, Cells cells) {
    lines.push_back(fmt::format("{}: {}", number, fmt::join(cells, "|")));
  };
  while (rows.next(CsvRows::Wait::for_writer)) {
    note(rows.line(), rows.row().cells());
    const std::size_t count = takes_plain ? rows.keep_plain_rows(width, 1 + lines.size() % 300) : 0;
    for (std::size_t row = 0; row < count; ++row)
      note(rows.place().lines - count + row + 1, rows.row().kept().subspan(row * width, width));
    rows.row().drop_kept();
  }
  return lines;
}

TEST_CASE("Rows that are split many at a time have the cells and numbers of those split singly") {
  for (int seed = 0; seed < 150; ++seed) {
    Random random(seed);
    const char separator = random.pick({',', ';', '\t', ' '});
    const std::size_t width = random.pick({1, 2, 3, 10, 70});
    const std::size_t longest = random.pick({1, 4, 12, 900 / static_cast<int>(width)});
    const char* line_end = random.pick({"\n", "\r\n"});
    const double mess = random.pick({0.0, 0.003, 0.05});
    std::string text;
    for (std::size_t cell = 1; cell <= 2500; ++cell) {
      text += nearly_digits(random, random.below(longest + 1), mess);
      if (random.chance(mess))
        text += random.pick({" ", "\t", "\"", "\"a\"", "\r", "\n", "\r\n", "\n\r", "!"});
      const bool ends_row = (cell % width == 0) != random.chance(mess);
      text += ends_row ? std::string(line_end) : std::string(1, separator);
    }
    CAPTURE(seed);
    CHECK((split_in_blocks(text, separator, width, true) == split_in_blocks(text, separator, width, false)));
  }
}

TEST_CASE("Trades that are read in columns give the events and messages of those read one at a time") {
  for (int seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const std::string line_end = random.pick({"\n", "\r\n"});
    const std::size_t decimals = random.pick({0, 3, 6, 9});
    const double mess = random.pick({0.0, 0.0005, 0.01});
    const std::string header = "time,symbol,price,size,side" + line_end;
    std::string text = header;
    std::string quoted = header;  // quotes keep rows from being plain
    for (int row = 0; row < 1500; ++row) {
      const auto odd_or = [&](const std::string& usual) -> std::string {
        if (!random.chance(mess)) return usual;
        return random.pick({"", ".", " 7 ", "1e2", "0", "bu", "123456789.5", "9999999999", "1736000000000",
                            "9999999999999999999", "2025-01-06T14:30:00.5Z"});
      };
      const std::string time =
          odd_or(std::to_string(1'736'000'000 + row) + nearly_digits(random, decimals, mess));
      const std::string symbol = fmt::format("S{}", random.below(50));
      const std::string price = odd_or(fmt::format("{}.{}", random.below(3000), random.below(1000)));
      const std::string size = odd_or(std::to_string(1 + random.below(500)));
      const std::string side = odd_or(random.pick({"buy", "sell", "B", "S", "", "SELL"}));
      const std::string after = line_end + (random.chance(mess) ? header : "");
      text += fmt::format("{},{},{},{},{}{}", time, symbol, price, size, side, after);
      quoted += fmt::format("{},\"{}\",{},{},{}{}", time, symbol, price, size, side, after);
    }
    const ReadOptions options{.skip_bad = random.chance(0.7)};
    Reading many(options);
    Reading single(options);
    many.batch = 1000;
    single.batch = 1;
    many.read(text);
    single.read(quoted);
    // A message may quote the whole row.
    const auto places = [](const Reading& reading) {
      return std::regex_replace(reading.warnings + reading.error, std::regex("the row .* has"), "");
    };
    CAPTURE(seed);
    CHECK((many.lines == single.lines));
    CHECK(std::ranges::equal(many.ticks, single.ticks, {}, &Event::time, &Event::time));
    CHECK(places(many) == places(single));
    CHECK(many.context.counts.malformed == single.context.counts.malformed);
    if (mess == 0) CHECK(many.ticks.size() == 1500);
  }
}

}  // namespace
}  // namespace tapewarp::test
