#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <csignal>
#include <random>

#include "core/output_file.hpp"
#include "events/csv_text.hpp"
#include "sinks/files/csv_sinks.hpp"
#include "tests/publish/fixtures.hpp"
#include "tests/support/catch.hpp"

using namespace tapewarp;
using namespace tapewarp::publish_test;

namespace {

std::string number(double value) {
  std::array<char, max_number_bytes> text{};
  return {text.data(), format_number(text.data(), value)};
}

/// The event frame is written first, so that the order of the frames cannot pass for that of the steps.
Plan four_frames() {
  return {.frames = {make_frame("tick", Cadence::event, {}, {"spike"}),
                     make_frame("m2", Cadence::time, {}, {"wide"}),
                     make_frame("m1", Cadence::time, {"fast", "slow"}, {"up", "down"}),
                     make_frame("", Cadence::event, {"bid"}, {"hidden"})}};
}

}  // namespace

TEST_CASE("a number has the fewest digits that read back") {
  // As Python's repr has them, less its ".0".
  CHECK(number(0.1 + 0.2) == "0.30000000000000004");
  CHECK(number(-321.5) == "-321.5");
  CHECK(number(100000) == "100000");
  CHECK(number(9007199254740992.0) == "9007199254740992");
  CHECK(number(1e16) == "1e+16");
  CHECK(number(0.0001) == "0.0001");
  CHECK(number(0.00001) == "1e-05");
  CHECK(number(5e-324) == "5e-324");
  CHECK(number(-1.7976931348623157e308) == "-1.7976931348623157e+308");
  CHECK(number(-0.0) == "0");
  CHECK(number(undefined).empty());
  CHECK(number(-HUGE_VAL).empty());

  std::mt19937_64 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const double value =
        i % 2 == 0 ? std::bit_cast<double>(random()) : static_cast<double>(random() >> 30) / 100;
    if (std::isfinite(value) && std::strtod(number(value).c_str(), nullptr) != value) FAIL(number(value));
  }
  // Of each size and count of digits that has no exponent.
  for (int i = 0; i < 100'000; ++i) {
    const std::string written =
        fmt::format("{}{}e-{}", i % 2 == 0 ? "" : "-", random() >> (random() % 64), random() % 24);
    const double value = std::strtod(written.c_str(), nullptr);
    if (std::abs(value) < 1e-4 || std::abs(value) >= 1e15) continue;
    std::array<char, 64> text{};
    char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr;
    if (number(value) != std::string(text.data(), end)) FAIL(written << " gives " << number(value));
  }
}

TEST_CASE("a symbol's cell is neither run nor split") {
  CHECK(csv_symbol("BRK.B") == "BRK.B");
  CHECK(csv_symbol("A=B C") == "A=B C");
  for (const std::string symbol : {"=1+1", "+A", "-A", "@A", "'A"}) CHECK(csv_symbol(symbol) == "'" + symbol);
  for (const std::string symbol : {"A,B", "A;B", "A\tB", "A\nB", "A\rB", " A", "A "}) {
    CHECK(csv_symbol(symbol) == '"' + symbol + '"');
  }
  CHECK(csv_symbol("\tA") == "\"'\tA\"");
  CHECK(csv_symbol("\rA") == "\"'\rA\"");
  CHECK(csv_symbol("=\"A\"") == "\"'=\"\"A\"\"\"");
  CHECK(csv_symbol(std::string(max_symbol_bytes, '"')).size() <= max_csv_symbol_bytes);
}

TEST_CASE("symbol texts follow a growing table") {
  SymbolTable symbols;
  SymbolTexts texts(symbols, csv_symbol);
  symbols.intern("=A");
  CHECK(texts[symbols.intern("B")] == "B");
  CHECK(texts[symbols.intern("C,")] == "\"C,\"");
  CHECK(texts[0] == "'=A");
}

TEST_CASE("a file has its name only once it is complete") {
  const ScratchFolder folder;
  folder.save("a.csv", "old");
  folder.save("a.csv.part", std::string(2'000'000, 'o'));
  OutputFile file(folder / "a.csv");
  CHECK_FALSE(folder.has("a.csv"));
  CHECK_THROWS_WITH(OutputFile(folder / "a.csv"), ContainsSubstring("another run is writing it"));

  const std::string large(600'000, 'x');
  file.write("<");
  file.write(large);
  file.advance(put_text(file.reserve(large.size()), large));
  file.write(">");
  const bool complete = GENERATE(true, false);
  complete ? file.commit() : file.close();
  CHECK((folder.read(complete ? "a.csv" : "a.csv.part") == "<" + large + large + ">"));
  CHECK_FALSE(folder.has(complete ? "a.csv.part" : "a.csv"));
}

TEST_CASE("a long file keeps no room on the disk past its end") {
  const ScratchFolder folder;
  OutputFile file(folder / "a.csv");
  const std::string piece(1'000'003, 'x');
  for (int i = 0; i < 70; ++i) file.write(piece);
  file.commit();
  struct stat status {};
  REQUIRE(::stat(std::string(folder / "a.csv").c_str(), &status) == 0);
  CHECK(status.st_size == 70'000'210);
  CHECK(status.st_blocks * 512 < 72'000'000);
}

TEST_CASE("a FIFO and a symbolic link stay what they are") {
  const ScratchFolder folder;
  REQUIRE(::mkfifo((folder / "fifo").c_str(), 0600) == 0);
  const int reader = ::open((folder / "fifo").c_str(), O_RDONLY | O_NONBLOCK);
  folder.save("target", "old");
  std::filesystem::create_symlink("target", folder / "link");
  for (const char* name : {"fifo", "link"}) {
    OutputFile file(folder / name);
    file.write("new");
    file.commit();
  }
  std::array<char, 8> text{};
  CHECK(::read(reader, text.data(), text.size()) == 3);
  ::close(reader);
  CHECK(std::filesystem::is_fifo(folder / "fifo"));
  CHECK(std::filesystem::is_symlink(folder / "link"));
  CHECK(folder.read("target") == "new");
}

TEST_CASE("a failed write names the path and the cause") {
  const ScratchFolder folder;
  CHECK_THROWS_WITH(OutputFile(folder / "no/a.csv"), ContainsSubstring("no/a.csv.part: No such file"));
  CHECK_THROWS_WITH(OutputFile(folder / "."), ContainsSubstring("Is a directory"));
  OutputFile full("/dev/full");
  full.write("x");
  CHECK_THROWS_WITH(full.flush(), "cannot write /dev/full: No space left on device");
  CHECK_THROWS_WITH(full.commit(), ContainsSubstring("incomplete"));
}

TEST_CASE("a closed stdout has an exception of its own") {
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  ::close(ends[0]);
  const auto handler = std::signal(SIGPIPE, SIG_IGN);
  const int real_stdout = ::dup(STDOUT_FILENO);
  ::dup2(ends[1], STDOUT_FILENO);
  bool closed = false;
  try {
    OutputFile out("-");
    out.write("x");
    out.flush();
  } catch (const Error& error) {
    closed = dynamic_cast<const StdoutClosed*>(&error) != nullptr;
  }
  ::dup2(real_stdout, STDOUT_FILENO);
  ::close(real_stdout);
  ::close(ends[1]);
  std::signal(SIGPIPE, handler);
  CHECK(closed);
}

TEST_CASE("the files are in step order, wherever the batches are cut") {
  const Plan plan = four_frames();
  // The symbols' numbers are not in the order of their bytes, and É has bytes above 127.
  const std::vector<std::vector<Row>> steps{
      {{0, 0, 5 * second, "É", {}, {0}}, {3, 0, 5 * second, "É", {1}, {0}}},
      {{2, 1, minute, "=A", {1.5, undefined}, {}}, {2, 1, minute, "É", {2, -3}, {1}}},
      {{1, 1, 2 * minute, "B", {}, {0}},
       {1, 1, 2 * minute, "É", {}, {0}},
       {2, 1, 2 * minute, "=A", {4, 5}, {0, 1}},
       {2, 1, 2 * minute, "B", {6, 7}, {0}}},
      {{0, 1, 121 * second, "B", {}, {0}}},
      {{0, 2, 59 * second, "=A", {}, {0}}}};
  const unsigned cuts = GENERATE(0U, 1U, 2U, 4U, 6U, 9U, 15U);

  const ScratchFolder folder;
  SymbolTable symbols;
  symbols.intern("É");
  const auto sink = make_directory_sink(plan, symbols, folder / "new/out");
  std::vector<Row> rows;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    rows.insert(rows.end(), steps[step].begin(), steps[step].end());
    if ((cuts >> step & 1) == 0 && step + 1 < steps.size()) continue;
    sink->write(Batch(plan, symbols, rows).results);
    rows.clear();
  }
  sink->finish(true);

  CHECK(folder.read("new/out/signals.csv") ==
        "time,symbol,frame,signal\n"
        "1970-01-01T00:00:05.000000000Z,É,tick,spike\n"
        "1970-01-01T00:01:00.000000000Z,É,m1,down\n"
        "1970-01-01T00:02:00.000000000Z,'=A,m1,up\n"
        "1970-01-01T00:02:00.000000000Z,'=A,m1,down\n"
        "1970-01-01T00:02:00.000000000Z,B,m2,wide\n"
        "1970-01-01T00:02:00.000000000Z,B,m1,up\n"
        "1970-01-01T00:02:00.000000000Z,É,m2,wide\n"
        "1970-01-01T00:02:01.000000000Z,B,tick,spike\n"
        "1970-01-01T00:00:59.000000000Z,'=A,tick,spike\n");
  CHECK(folder.read("new/out/m1.csv") ==
        "time,symbol,fast,slow\n"
        "1970-01-01T00:01:00.000000000Z,'=A,1.5,\n"
        "1970-01-01T00:01:00.000000000Z,É,2,-3\n"
        "1970-01-01T00:02:00.000000000Z,'=A,4,5\n"
        "1970-01-01T00:02:00.000000000Z,B,6,7\n");
  CHECK(std::distance(std::filesystem::directory_iterator(folder / "new/out"), {}) == 2);
}

TEST_CASE("the folder's own files are replaced, and look complete only if they are") {
  const Plan plan = four_frames();
  const ScratchFolder folder;
  for (const char* name : {"m1.csv", "signals.csv", "tick.csv"}) folder.save(name, "old");
  const SymbolTable symbols;
  const auto sink = make_directory_sink(plan, symbols, folder / "");
  CHECK(sink->demand()->interest(2) == Interest::all);
  for (const FrameId frame : {0, 1, 3}) CHECK(sink->demand()->interest(frame) == Interest::none);
  sink->finish(false);
  CHECK(folder.read("m1.csv.part") == "time,symbol,fast,slow\n");
  CHECK(folder.read("tick.csv") == "old");
  CHECK_FALSE(folder.has("m1.csv"));
  CHECK_FALSE(folder.has("signals.csv"));
}

TEST_CASE("no file is named if another could not be written") {
  const Plan plan = four_frames();
  const ScratchFolder folder;
  std::filesystem::create_symlink("/dev/full", folder / "m1.csv");
  const SymbolTable symbols;
  CHECK_THROWS_WITH(make_directory_sink(plan, symbols, folder / "")->finish(true),
                    ContainsSubstring("m1.csv: No space left"));
  CHECK_FALSE(folder.has("signals.csv"));
}

TEST_CASE("a folder or a frame that cannot be written is refused") {
  const ScratchFolder folder;
  const SymbolTable symbols;
  folder.save("file", "");
  CHECK_THROWS_WITH(make_directory_sink(four_frames(), symbols, folder / "file"),
                    ContainsSubstring("cannot create the folder"));
  for (const char* name : {"signals", "../m1"}) {
    const Plan plan{.frames = {make_frame(name, Cadence::time, {"x"}, {})}};
    CHECK_THROWS_AS(make_directory_sink(plan, symbols, folder / "out"), UsageError);
  }
}

TEST_CASE("the printer shows signals when idle, also those past the 64th") {
  std::vector<std::string> names(70);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = 's' + std::to_string(i);
  const Plan plan{.frames = {make_frame("t", Cadence::event, {"x"}, names)}};
  const ScratchFolder folder;
  SymbolTable symbols;
  const auto sink = make_signal_printer(plan, symbols, folder / "out");
  CHECK(sink->demand()->interest(0) == Interest::none);
  sink->write(Batch(plan, symbols, {{0, 0, 0, "A", {1}, {}}, {0, 1, 1, "B", {1}, {69}}}).results);
  sink->idle();
  CHECK(folder.read("out.part") == "time,symbol,frame,signal\n1970-01-01T00:00:00.000000001Z,B,t,s69\n");
}
