#include <cstdlib>
#include <random>

#include "events/csv_text.hpp"
#include "feeds/decoders/text/time_text.hpp"
#include "tests/feeds/reading.hpp"
#include "tests/support/catch.hpp"

namespace tapewarp::test {
namespace {

const std::string header = "time,symbol,price,size\n";
using Pairs = std::vector<std::pair<std::string, std::string>>;

Reading& read_times(Reading& reading, const Lines& times) {
  std::string text = "time;symbol;price\n";
  for (const std::string& time : times) text += time + ";A;1\n";
  return reading.read(text);
}

Reading& read_times(Reading&& reading, const Lines& times) {
  return read_times(reading, times);
}

TEST_CASE("CSV as people save it gives the clean file's ticks") {
  const std::string text = GENERATE(
      as<std::string>(), "time,symbol,price,size\n1,A,1234.5,1500\n2,B,-0.25,2\n",
      "time,symbol,price,size\r1,A,1234.5,1500\r2,B,-0.25,2",
      "\ufeff\"Size\",Note,PRICE,Symbol,Time\r\n1500,\"a,\r\n\"\"b\"\"\",1234.5,A,1\r\n2,5\" "
      "disk,-0.25,B,2\r\n",
      "Trades of today\nsep=;\n\ntime;symbol;price;size\n1;A;1.234,5;1.500\n;;;\n2;B;-0,25;2\n\n",
      "timestamp\tticker\tprice\tqty\n1\tA\t1,234.5\t1,500\n2\tB\t\u22120.25\t+2\n",
      " time | symbol | price | size |\n 1 | \"A\" | 1.2345e3 | 1500 |\n  \n# note\n2|B|-.25|2.\n",
      "Day\ntime,symbol,price,size\n1,A,\"1,234.5\",1500,\nDay\n\ufefftime,symbol,size,price\n2,B,2,-0.25\n",
      "time;symbol;price;size\n1;A;1234,500;1500\n2;B;-0,250;2,000\n");
  Reading reading;
  reading.step = GENERATE(1, 1000);
  // Rows at the very end of the buffer take another path through the splitter.
  const std::string whole = text + std::string(GENERATE(0, 100), '\n');
  reading.read(whole);
  CAPTURE(text, reading.error);
  REQUIRE(reading.lines == Lines{"A trade 1234.5 1500", "B trade -0.25 2"});
  CHECK(reading.ticks[1].time == 2 * second);
  CHECK(reading.warnings.empty() == whole.ends_with('\n'));
}

TEST_CASE("CSV holds trades with sides, and quotes") {
  CHECK(Reading()
            .read("time,symbol,kind,price,size,side,bid,bid_size,ask,ask_size\n"
                  "1,A,trade,10,3,sell,,,,\n1,A,Trade,10,1,BUY,,,,\n1,A,trade,10,,buy\n"
                  "2,A,quote,,,,9.5,1,10.5,2\n2,A,quote,,,,0,0,11,\n")
            .lines ==
        Lines{"A sell 10 3", "A buy 10 1", "A buy 10 nan", "A quote 9.5 1 10.5 2", "A quote nan nan 11 nan"});
  CHECK(Reading().read("time,symbol,price,size,bid,ask\n1,A,10,1,9,11\n2,A,11,2,9,12\n3,A,,,8,9\n").lines ==
        Lines{"A quote 9 nan 11 nan", "A trade 10 1", "A quote 9 nan 12 nan", "A trade 11 2",
              "A quote 8 nan 9 nan"});
}

TEST_CASE("Non-finite prices and sizes of 0 are counted, and leave no symbol behind") {
  Reading reading;
  reading.read(header + "1,X,NaN,1\n1,Y,-inf,1\n1,Y,1e999,1\n1,Z,99,0\n2,A,10,2\n2,A,10,2\n");
  CHECK(reading.lines == Lines{"A trade 10 2", "A trade 10 2"});
  CHECK(reading.context.counts.skipped == 4);
  CHECK(reading.symbols.size() == 1);
}

TEST_CASE("Numbers are the doubles that strtod gives") {
  std::mt19937_64 random(7);
  std::string text = header;
  std::vector<double> expected;
  for (int i = 0; i < 5000; ++i) {
    std::string number = std::to_string(random()).substr(0, 1 + random() % 12);
    if (random() % 4 != 0) number.insert(random() % (number.size() + 1), ".");
    text += "1,A," + number + ",1\n";
    expected.push_back(std::strtod(number.c_str(), nullptr));
  }
  Reading reading;
  CHECK(std::ranges::equal(reading.read(text).ticks, expected, {}, &Event::price));
}

TEST_CASE("Symbols come back as they were written") {
  Lines names{"=1+1",     "'",
              "''",       "'a",
              "-1",       "\tA",
              "\rA",      " A ",
              "a,b",      "a\"b",
              "\"",       "a\nb",
              "A;B",      "000001",
              "NA",       "#1",
              "symbol",   "测试币USDT",
              "ABCD:USD", std::string("A\0", 2),
              "A",        std::string(64, '"')};
  for (int i = 0; i < 300; ++i) names.push_back(std::string(i % 14, 'S') + std::to_string(i));
  std::string text = header;
  Lines expected;
  for (std::size_t i = 0; i < 2 * names.size(); ++i) {
    text += "1," + csv_symbol(names[i % names.size()]) + ",1,1\n";
    expected.push_back(names[i % names.size()] + " trade 1 1");
  }
  CHECK(Reading().read(text).lines == expected);
  CHECK(Reading().read(header + "1,'a,1,1\n").lines == Lines{"'a trade 1 1"});
}

TEST_CASE("Times are read exactly, in every spelling") {
  constexpr Nanos at = 1'750'000'020 * second;  // 2025-06-15 15:07:00 UTC
  for (const auto& [text, expected] :
       std::vector<std::pair<std::string, Nanos>>{{"1750000020", at},
                                                  {"1750000020000", at},
                                                  {"1750000020000000", at},
                                                  {"1750000020000.5", at + 500'000},
                                                  {"1700000039999999999", 1'700'000'039'999'999'999},
                                                  {"1750000020.123456789", at + 123'456'789},
                                                  {"59.9", 59'900'000'000},
                                                  {"-1.5", -1'500'000'000},
                                                  {"2025-06-15T15:07:00Z", at},
                                                  {"2025-06-15T15:07:00.5Z", at + second / 2},
                                                  {"2025-06-15T15:07:00.025Z", at + 25'000'000},
                                                  {"2025-06-15T15:07:01.98765432Z", at + 1'987'654'320},
                                                  {"2025-06-15T15:07:00.123456789Z", at + 123'456'789},
                                                  {"2025-06-15T15:07:00.1234567891Z", at + 123'456'789},
                                                  {"2025-06-15t15:07:00.1234567891z", at + 123'456'789},
                                                  {"2025-06-15 17:07:00,5+02:00", at + second / 2},
                                                  {"2025-06-15 09:37:00 -0530", at},
                                                  {"2025/6/15 15:07 UTC", at},
                                                  {"15.06.2025 15:07:00", at},
                                                  {"6/15/2025 3:07:00 PM", at},
                                                  {"2025-06-15 03:07:00 PM", at},
                                                  {"15/06/2025 15:07:00", at},
                                                  {"Sun, 15 Jun 2025 15:07:00 GMT", at},
                                                  {"June 15, 2025 15:07", at},
                                                  {"20250615T150700Z", at},
                                                  {"20250615 150700250", at + second / 4},
                                                  {"20250615150700", at},
                                                  {"202506151507", at},
                                                  {"20250615150700250", at + second / 4},
                                                  {"20250615", 1'749'945'600 * second + day - 1},
                                                  {"2025-06-15T15:06:60Z", at - 1}}) {
    Reading reading;
    read_times(reading, {text, text});  // the second may come from the cached minute
    CAPTURE(text, reading.error);
    REQUIRE(reading.ticks.size() == 2);
    CHECK(reading.ticks[0].time == expected);
    CHECK(reading.ticks[1].time == expected);
  }
  CHECK(read_times(Reading(), {"1750000020000", "1750000020000000"}).ticks.at(1).time == at);
  CHECK(read_times(Reading(), {"03/04/2025", "13/04/2025"}).ticks.at(0).time ==
        1'743'638'400 * second + day - 1);
  CHECK(Reading().read("Date,Time,symbol,price\n2025-06-15,15:07:00,A,1\n").ticks.at(0).time == at);
}

TEST_CASE("Each count of decimals is read exactly in the midst of a minute") {
  Lines times;
  std::vector<Nanos> expected;
  for (int row = 0; row < 600; ++row) {
    const std::string decimals =
        std::to_string(987'654'321'098 - row * 1'234'567'891LL).substr(1, 1 + row / 3 % 11);
    times.push_back(fmt::format("2025-06-15T15:{:02}:{:02}.{}Z", 7 + row / 300, row / 5 % 60, decimals));
    expected.push_back((1'750'000'020 + row / 5) * second + std::stoll((decimals + "00000000").substr(0, 9)));
  }
  Reading reading;
  std::vector<Nanos> read;
  for (const Event& tick : read_times(reading, times).ticks) read.push_back(tick.time);
  CHECK(read == expected);
}

TEST_CASE("Local times follow daylight saving") {
  const ReadOptions new_york{.date = "2025-03-10", .timezone = "America/New_York"};
  const auto ticks =
      read_times(Reading(new_york), {"2025-03-07 09:30:00", "09:30:00", "2025-03-07 09:30:00Z"}).ticks;
  CHECK(format_time(ticks.at(0).time) == "2025-03-07T14:30:00.000000000Z");
  CHECK(format_time(ticks.at(1).time) == "2025-03-10T13:30:00.000000000Z");
  CHECK(format_time(ticks.at(2).time) == "2025-03-07T09:30:00.000000000Z");
  CHECK_THAT(read_times(Reading(new_york), {"2025-11-02 00:30:00", "2025-11-02 01:30:00"}).error,
             ContainsSubstring("twice"));
  CHECK_THAT(read_times(Reading(new_york), {"2025-03-09 02:30:00"}).error,
             ContainsSubstring("does not exist"));
  CHECK(parse_time_option("9:30", new_york) == ticks[1].time);
  CHECK(parse_time_option("1970-01-02", {}) == day);
  CHECK_THROWS_AS(parse_time_option("9:30", {}), UsageError);
}

TEST_CASE("Times in doubt are refused, or read with a warning") {
  for (const auto& [times, cause] :
       std::vector<std::pair<Lines, std::string>>{{{"0", "120000000000"}, "differs in unit"},
                                                  {{"1750000020000", "100"}, "differs in unit"},
                                                  {{"20250228", "20250230"}, "differs in unit"},
                                                  {{"99999999999"}, "outside the years"},
                                                  {{"99999999999999999999"}, "outside the years"},
                                                  {{"2200-01-01"}, "outside the years"},
                                                  {{"2025-02-30T00:00:00Z"}, "does not exist"},
                                                  {{"1.75E+12"}, "exponent"},
                                                  {{"03/04/2025"}, "ambiguous"},
                                                  {{"13/04/2025", "04/13/2025"}, "another order"},
                                                  {{"13/04/25"}, "four digits"},
                                                  {{"09:30:00"}, "--date"},
                                                  {{"2025-06-15 09:30:00 EST"}, "--timezone"},
                                                  {{"2025-06-15 24:00:00"}, "not a time"},
                                                  {{"40:48.5"}, "not a time"}}) {
    CHECK_THAT(read_times(Reading(), times).error, ContainsSubstring(cause));
  }
  CHECK_THAT(read_times(Reading(), {"45720.604"}).warnings, ContainsSubstring("read as an epoch"));
}

TEST_CASE("A malformed row is named, or counted under --skip-bad") {
  for (const auto& [row, cause] : Pairs{{"2,B,abc,1", "the price 'abc' is not a number"},
                                        {"2,B,.,1", "not a number"},
                                        {"2,B,1.2.3,1", "not a number"},
                                        {"2,B,,1", "empty"},
                                        {"2,B,1,-1", "negative"},
                                        {"2,B,1", "3 cells"},
                                        {"2,B,1,5,1", "5 cells"},
                                        {"2,,1,1", "symbol is empty"},
                                        {"2,\xe9,1,1", "--encoding"},
                                        {"x,B,1,1", "the time 'x'"},
                                        {"2,\"B,1,1", "never closed"},
                                        {"2,\"B\"x,1,1", "quote"},
                                        {"2,B,\"1,5\",1", "decimal mark"}}) {
    const std::string text = fmt::format("{}1,\"A\r\nA\",1.5,1\r\n\r\n{}\r\n3,C,1,1\r\n", header, row);
    Reading strict;
    CHECK(strict.read(text).lines == Lines{"A\r\nA trade 1.5 1", "error"});
    CHECK_THAT(strict.error, ContainsSubstring("in: line 5: ") && ContainsSubstring(cause) &&
                                 ContainsSubstring("--skip-bad"));
    Reading lenient({.skip_bad = true});
    CHECK(lenient.read(text).lines == Lines{"A\r\nA trade 1.5 1", "C trade 1 1"});
    CHECK(lenient.context.counts.malformed == 1);
    CHECK(lenient.symbols.size() == 2);
  }
}

TEST_CASE("What cannot be read is refused by name, even under --skip-bad") {
  for (const auto& [text, cause] : Pairs{{"1,A,10,1\n2,A,10,1\n", "no header"},
                                         {"\n\n", "empty"},
                                         {"1,A,10,1\n" + header, "after the data row"},
                                         {"time,symbol,size\n", "no price column"},
                                         {"time,price\n", "--symbol"},
                                         {"time,symbol,price,Price\n", "--columns price=NAME"},
                                         {"time,symbol,price,volume,amount\n", "--columns size=NAME"},
                                         {"time,symbol,open,low,close\n", "no high column"},
                                         {header + "1," + std::string(65, 'A') + ",1,1\n", "64 bytes"},
                                         {header + std::string(max_line_bytes + 1, '1') + "\n",
                                          "line 2: the line is longer than the limit of 1 MiB"},
                                         {"DBN\3 and so on", "DBN"},
                                         {"\xd4\xc3\xb2\xa1 and so on", "pcap"},
                                         {"FEA1 and so on", "Feather version 1"},
                                         {std::string("\xff\xfet\0i\0", 6), "--encoding UTF-16"},
                                         {std::string(50, '\0'), "unknown format"}}) {
    CHECK_THAT(Reading({.skip_bad = true}).read(text).error, ContainsSubstring(cause));
  }
  CHECK_THAT(Reading().read("time;symbol;price\n1;A;1,234\n").error, ContainsSubstring("ambiguous"));
  CHECK(Reading().read("time,symbol,price,x\n1,A,1," + std::string(max_line_bytes - 6, 'x') + "\n").lines ==
        Lines{"A trade 1 nan"});
}

TEST_CASE("Options name the columns, the symbol and the encoding") {
  Reading renamed({.symbol = "X", .columns = "time=When, price=close,size="});
  CHECK(renamed.read("when,price,Close,size\n1,2,3,4\n1,2,5,4\n").lines ==
        Lines{"X trade 3 nan", "X trade 5 nan"});
  CHECK(std::ranges::count(renamed.warnings, '\n') == 1);
  CHECK_THAT(renamed.warnings, ContainsSubstring("no size column"));
  Reading gbk({.encoding = "gbk"});
  gbk.step = 1;
  CHECK(gbk.read(header + "1,\xb2\xe2\xca\xd4,1,1").lines == Lines{"测试 trade 1 1"});
  CHECK_THAT(Reading({.encoding = "ascii"}).read(header + "\xe9").error, ContainsSubstring("offset 23"));
  for (const ReadOptions& bad : std::vector<ReadOptions>{{.format = "xml"},
                                                         {.symbol = "\xff"},
                                                         {.date = "2025-13-01"},
                                                         {.timezone = "Mars/Base"},
                                                         {.encoding = "nonesuch"},
                                                         {.columns = "cost=x"},
                                                         {.columns = "time"}}) {
    CHECK_THROWS_AS(check_read_options(bad), UsageError);
  }
}

}  // namespace
}  // namespace tapewarp::test
