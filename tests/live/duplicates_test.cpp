#include <random>

#include "tests/live/frames.hpp"

namespace tapewarp::test {
namespace {

std::string bybit_trade(std::uint64_t id) {
  return fmt::format(
      R"({{"topic":"publicTrade.A","data":[{{"T":8,"s":"A","S":"Buy","v":"1","p":"{0}","i":"{0}"}}]}})", id);
}

TEST_CASE("a repeat is dropped, and an identical trade with another id is not") {
  Frames frames(binance_venue());
  CHECK(frames.read({binance_trade(1, 1, 10, 1), binance_trade(2, 2, 11, 2), binance_trade(2, 2, 11, 2),
                     binance_trade(1, 1, 10, 1), binance_trade(3, 3, 12, 3), binance_trade(4, 3, 12, 3),
                     binance_trade(4, 3, 12, 3, "B")}) == Lines{"1 A buy 10 1", "2 A buy 11 2", "duplicate",
                                                                "duplicate", "3 A buy 12 3", "3 A buy 12 3",
                                                                "3 B buy 12 3"});
}

TEST_CASE("ids that skip are a gap, and what was missing may still come once") {
  CHECK(Frames(binance_venue())
            .read({binance_trade(1, 1), binance_trade(5, 5), binance_trade(3, 3), binance_trade(3, 3),
                   binance_trade(2, 2), binance_trade(4, 4), binance_trade(6, 6)}) ==
        Lines{"1 A buy 10 1", "gap A 3", "5 A buy 10 1", "3 A buy 10 1", "duplicate", "2 A buy 10 1",
              "4 A buy 10 1", "6 A buy 10 1"});
}

TEST_CASE("an id that recurs at a later time is a new trade") {
  Frames frames(binance_venue());
  frames.read({binance_trade(900, 1), binance_trade(901, 2), binance_quote(70)});
  CHECK(frames.read({binance_trade(1, 3), binance_trade(2, 3), binance_trade(1, 3), binance_trade(901, 2),
                     binance_quote(1), binance_quote(1), binance_trade(2, 4)}) ==
        Lines{"3 A buy 10 1", "3 A buy 10 1", "duplicate", "duplicate", "3 A quote 9 1 11 2", "duplicate",
              "4 A buy 10 1"});
}

TEST_CASE("a feed of all symbols forgets the idle ones, and one that lists them keeps their positions") {
  const bool lists = GENERATE(false, true);
  Frames frames(binance_venue(), lists ? Lines{"A", "B", "C"} : Lines{"*"});
  frames.read({binance_trade(1, 1), binance_trade(1, 1, 10, 1, "B")});
  std::string cursor;
  frames.reader.save_changes(cursor);
  IdleSymbols idle(frames.symbols);
  idle.keep(frames.symbols.intern("B"));
  frames.reader.let_go(idle);
  idle.release();
  CHECK(frames.reader.filter().symbols().size() == (lists ? 2 : 1));
  CHECK(frames.read({binance_trade(1, 2, 10, 1, "C"), binance_trade(2, 3),
                     binance_trade(1, 1, 10, 1, "B")}) == Lines{"2 C buy 10 1", "3 A buy 10 1", "duplicate"});
  CHECK(frames.symbols.name(0) == "C");
}

TEST_CASE("a trade of size 0 is skipped, and is no gap") {
  CHECK(
      Frames(binance_venue()).read({binance_trade(1, 1), binance_trade(2, 2, 99, 0), binance_trade(3, 3)}) ==
      Lines{"1 A buy 10 1", "skipped", "3 A buy 10 1"});
}

TEST_CASE("fingerprints are remembered for a bounded while") {
  DuplicateFilter filter;
  DuplicateFilter::Symbol& symbol = filter.add("A");
  const auto is_new = [&](std::uint64_t id) {
    return filter.admit(symbol, {.id_kind = VenueEvent::Id::fingerprint, .id = id}).is_new;
  };
  std::size_t admitted = 0;
  for (std::uint64_t id = 0; id <= DuplicateFilter::window; ++id) admitted += is_new(id) ? 1 : 0;
  CHECK(admitted == DuplicateFilter::window + 1);
  CHECK_FALSE(is_new(1));
  CHECK(is_new(0));
}

TEST_CASE("with restarts at any tick, and repeats from anywhere, each trade comes once") {
  const bool counted = GENERATE(true, false);
  const Venue venue = counted ? binance_venue() : bybit_venue();
  std::mt19937 random(7);
  auto frames = std::make_unique<Frames>(venue);
  std::string snapshot;
  Lines cursors;
  Lines taped;
  Lines expected;
  for (int id = 1; id <= 300; ++id) expected.push_back(fmt::format("8 A buy {} 1", id));

  for (std::uint64_t id = 1; id <= expected.size(); ++id) {
    const Lines heard =
        frames->read({counted ? binance_trade(id, 8, static_cast<double>(id)) : bybit_trade(id)});
    if (random() % 10 != 0) {
      if (heard != Lines{"duplicate"}) taped.insert(taped.end(), heard.begin(), heard.end());
      frames->reader.save_changes(cursors.emplace_back());
      if (random() % 30 != 0) continue;
      snapshot.clear();
      cursors.clear();
      frames->reader.save_all(snapshot);
    } else {
      frames = std::make_unique<Frames>(venue);
      if (!snapshot.empty()) frames->reader.load(snapshot);
      for (const std::string& cursor : cursors) {
        if (!cursor.empty()) frames->reader.load(cursor);
      }
      id -= std::min<std::uint64_t>(id, 1 + random() % 8);
    }
  }
  CHECK(taped == expected);
}

TEST_CASE("a cursor ends at the last tick delivered, within a frame too") {
  const std::string frame =
      R"([{"ev":"T","sym":"A","i":"1","p":1,"s":1,"t":1},{"ev":"T","sym":"A","i":"2","p":2,"s":1,"t":1}])";
  Frames before(polygon_venue());
  before.reader.accept(frame);
  REQUIRE(before.reader.deliver(before.buffer.span()) == 1);
  std::string cursor;
  before.reader.save_changes(cursor);

  Frames after(polygon_venue());
  after.reader.load(cursor);
  CHECK(after.read({frame}) == Lines{"duplicate", "1 A trade 2 1"});
}

TEST_CASE("a position of version 1 is read, and a damaged one is refused") {
  using namespace std::string_literals;
  // No time; one symbol A: trade 5, a hole at 3, quote 9; no fingerprints.
  const std::string saved = "\1\0\1\1A\5\x80\x80\x80\x80\x80\x80\x80\x80\x20\0\1\3\0\1\x09\0\0"s;
  Frames frames(binance_venue());
  frames.reader.load(saved);
  CHECK(frames.read({binance_trade(4, 4), binance_trade(3, 3), binance_quote(9)}) ==
        Lines{"duplicate", "3 A buy 10 1", "duplicate"});
  for (std::size_t size = 1; size < saved.size(); ++size) {
    CHECK_THROWS_WITH(frames.reader.load(saved.substr(0, size)), ContainsSubstring("is damaged"));
  }
  CHECK_THROWS_WITH(frames.reader.load("\2"), ContainsSubstring("has version 2"));
}

}  // namespace
}  // namespace tapewarp::test
