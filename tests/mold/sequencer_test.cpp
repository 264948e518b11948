#include <map>

#include "feeds/decoders/itch/mold_sequencer.hpp"
#include "replay/random.hpp"
#include "replay/serve/mold_history.hpp"
#include "tests/mold/packets.hpp"
#include "tests/support/catch.hpp"

namespace tapewarp::test {
namespace {

using Verdict = MoldSequencer::Verdict;

/// Messages of 12 to 50 bytes that begin with their number.
Texts numbered(std::size_t count) {
  Random random(count);
  Texts messages;
  for (std::size_t i = 1; i <= count; ++i)
    messages.push_back(fmt::format("{:<{}}", i, 12 + random.below(39)));
  return messages;
}

const Texts& messages() {
  static const Texts all = numbered(100);
  return all;
}

std::string run_of(std::uint64_t first, std::size_t count, std::string_view session = monday) {
  return packet(messages(), first, count, session);
}

struct Receiver : MoldSequencer::Listener {
  explicit Receiver(const MoldOptions& options = {}, const MoldPosition& start = {})
      : sequencer(options, start, *this), session(start.session), next(start.next) {}

  void packet(std::string_view datagram) override {
    const MoldHeader head = MoldHeader::read(datagram.data());
    if (std::exchange(session, head.session) != head.session) next = 1;
    if (head.sequence > next) FAIL("a packet came out past a gap that was not reported");
    const Texts inside = split_blocks(datagram.substr(20));
    for (; next < head.end(); ++next) got.push_back(std::stoull(inside[next - head.sequence]));
    ends += head.ends_session() ? 1 : 0;
  }
  void gap(const MoldSession& name, MoldRange lost) override {
    if (std::exchange(session, name) != name) next = 1;
    gaps.push_back(fmt::format("{}-{}", lost.first, lost.end - 1));
    if (lost.first != next || lost.empty()) FAIL("the gap is not where the messages stopped");
    missed += lost.end - lost.first;
    next = lost.end;
  }
  void warning(const std::string& text) override { warnings.push_back(text); }

  Verdict hear(const std::string& datagram) { return sequencer.receive(datagram, false, now); }
  /// Returns the requests.
  Texts wait(Nanos duration) {
    Texts asked;
    for (const MoldRange& range : sequencer.poll(now += duration)) {
      asked.push_back(fmt::format("{}-{}", range.first, range.end - 1));
    }
    return asked;
  }

  MoldSequencer sequencer;
  std::optional<MoldSession> session;
  std::uint64_t next;
  Nanos now = 0;
  std::vector<std::uint64_t> got;
  std::uint64_t missed = 0;
  Texts gaps;
  Texts warnings;
  int ends = 0;
};

using Numbers = std::vector<std::uint64_t>;
constexpr MoldOptions with_server{.request_window = 4, .gap_timeout = second};

TEST_CASE("repeats, overlaps and packets out of order give each message once") {
  Receiver receiver;
  CHECK(receiver.hear(run_of(1, 2)) == Verdict::taken);
  CHECK(receiver.hear(run_of(1, 2)) == Verdict::duplicate);
  CHECK(receiver.hear(run_of(6, 1)) == Verdict::taken);
  CHECK(receiver.hear(run_of(5, 3)) == Verdict::taken);
  CHECK(receiver.hear(run_of(7, 1)) == Verdict::duplicate);
  CHECK(receiver.got == Numbers{1, 2});
  CHECK(receiver.hear(run_of(2, 4)) == Verdict::taken);
  CHECK(receiver.got == Numbers{1, 2, 3, 4, 5, 6, 7});
  CHECK_FALSE(receiver.sequencer.is_waiting());
}

TEST_CASE("a datagram that is no packet changes nothing") {
  Receiver receiver;
  const std::string whole = run_of(1, 3);
  for (std::size_t size = 0; size < whole.size(); ++size)
    CHECK(receiver.hear(whole.substr(0, size)) == Verdict::malformed);
  CHECK(receiver.hear(whole + "x") == Verdict::malformed);
  CHECK(receiver.hear(header(monday, 0, 0)) == Verdict::malformed);
  CHECK(receiver.hear(header(monday, ~std::uint64_t{0}, 0)) == Verdict::malformed);
  CHECK(receiver.sequencer.position() == MoldPosition{});
}

TEST_CASE("without a server, gaps are given up together, each after its own time") {
  Receiver receiver({.gap_timeout = 50});
  for (const std::uint64_t first : {3, 6, 9}) receiver.hear(run_of(first, 1));
  receiver.wait(30);
  receiver.hear(run_of(12, 1));
  CHECK(receiver.wait(19).empty());
  CHECK(receiver.got.empty());
  receiver.wait(1);
  CHECK(receiver.gaps == Texts{"1-2", "4-5", "7-8"});
  receiver.wait(30);
  CHECK(receiver.got == Numbers{3, 6, 9, 12});
  CHECK(receiver.hear(run_of(10, 2)) == Verdict::duplicate);
}

TEST_CASE("without a server, a full store ends the wait") {
  Receiver receiver({.held_bytes = 1000});
  for (std::uint64_t first = 2; first <= 20; ++first) receiver.hear(run_of(first, 1));
  CHECK(receiver.gaps == Texts{"1-1"});
  CHECK(receiver.got.size() == 19);
}

TEST_CASE("a lost tail is asked for, and the session ends only once it is whole") {
  Receiver receiver(with_server);
  receiver.hear(run_of(1, 2));
  receiver.hear(header(monday, 5, 0));
  CHECK(receiver.wait(0) == Texts{"3-4"});
  receiver.hear(header(monday, 7, 0xffff));
  CHECK(receiver.wait(millisecond) == Texts{"5-6"});
  CHECK(receiver.wait(millisecond).empty());
  CHECK(receiver.wait(100 * millisecond) == Texts{"5-6"});

  receiver.sequencer.receive(run_of(3, 1), true, receiver.now);
  CHECK(receiver.wait(0) == Texts{"4-4"});
  CHECK(receiver.ends == 0);
  receiver.hear(run_of(4, 3));
  CHECK(receiver.ends == 1);
  CHECK(receiver.sequencer.position().next == 7);
}

TEST_CASE("a slow server gets one request again, whose answer shows which were lost") {
  Receiver receiver(with_server);
  for (const std::uint64_t first : {2, 4, 6, 8}) receiver.hear(run_of(first, 1));
  CHECK(receiver.wait(0).size() == 4);
  CHECK(receiver.wait(100 * millisecond) == Texts{"7-7"});
  receiver.sequencer.receive(run_of(1, 1), true, receiver.now);
  CHECK(receiver.wait(millisecond).empty());
  receiver.sequencer.receive(run_of(7, 1), true, receiver.now);
  CHECK(receiver.wait(0) == Texts{"3-3", "5-5"});
}

TEST_CASE("a gap waits for the other line before it is asked for") {
  Receiver receiver({.request_window = 4, .request_delay = 10});
  receiver.hear(run_of(2, 1));
  CHECK(receiver.wait(9).empty());
  CHECK(receiver.wait(1) == Texts{"1-1"});
}

TEST_CASE("a silent server costs one timeout, and few requests") {
  Receiver receiver(with_server);
  for (const std::uint64_t first : {2, 4}) receiver.hear(run_of(first, 1));
  std::size_t requests = 0;
  while (receiver.got.empty()) requests += receiver.wait(millisecond).size();
  CHECK(receiver.now == second);
  CHECK(receiver.got == Numbers{2, 4});
  CHECK(requests <= 14);
}

TEST_CASE("a new session follows the end of the old one, which cannot come back") {
  Receiver receiver(with_server);
  receiver.hear(run_of(1, 1));
  receiver.hear(header(monday, 3, 0xffff));
  CHECK(receiver.hear(run_of(1, 3, tuesday)) == Verdict::other_session);
  CHECK(receiver.wait(0) == Texts{"2-2"});
  receiver.sequencer.receive(run_of(2, 1), true, 0);
  receiver.wait(0);
  CHECK(receiver.got == Numbers{1, 2, 1, 2, 3});
  receiver.hear(run_of(1, 2));
  receiver.wait(minute);
  CHECK(receiver.got.size() == 5);
  CHECK(receiver.warnings.empty());
}

TEST_CASE("another session takes over from a silent one, and not from a live one") {
  Receiver receiver;
  for (std::uint64_t i = 1; i <= 3; ++i) {
    receiver.hear(run_of(i, 1));
    receiver.hear(run_of(1, 5, "STRAY     "));
    receiver.wait(second);
  }
  receiver.hear(header(monday, 4, 0));
  receiver.wait(minute);
  CHECK(receiver.got == Numbers{1, 2, 3});
  receiver.hear(run_of(1, 1, tuesday));
  receiver.wait(0);
  CHECK(receiver.got == Numbers{1, 2, 3, 1});
  CHECK(receiver.warnings.size() == 1);
}

TEST_CASE("a sender that starts again under its old name is reported") {
  Receiver receiver;
  receiver.hear(run_of(1, 50));
  for (std::uint64_t i = 1; i <= 5; ++i) {
    receiver.hear(run_of(i, 1));
    receiver.wait(second);
  }
  CHECK(receiver.warnings.size() == 1);
}

TEST_CASE("a flush passes on all that is held") {
  Receiver receiver;
  receiver.hear(run_of(2, 1));
  receiver.hear(run_of(2, 1, tuesday));
  receiver.sequencer.flush();
  CHECK(receiver.gaps.size() == 2);
  CHECK(receiver.got == Numbers{2, 2});
}

/// Two lines that pack differently, and a request server, behind a network that loses, repeats and reorders.
struct Network {
  void send(const std::string& datagram, bool is_answer, Nanos time) {
    for (int copies = random.below(20) == 0 ? 2 : 1; copies > 0; --copies) {
      if (random.below(100) >= loss)
        flying.emplace(time + random.below(jitter + 1), std::pair(datagram, is_answer));
    }
  }

  void run(Receiver& receiver, std::uint64_t live_from) {
    for (int line = 0; line < lines; ++line) {
      for (std::uint64_t first = live_from, count = 0; first <= all.size(); first += count) {
        count = std::min<std::uint64_t>(1 + random.below(30), all.size() + 1 - first);
        send(packet(all, first, count), false, static_cast<Nanos>(first + count - live_from) * microsecond);
      }
    }
    for (Nanos& now = receiver.now; receiver.ends == 0 && now < minute; now += 100 * microsecond) {
      if (flying.empty() && now % millisecond == 0) send(header(monday, all.size() + 1, 0xffff), false, now);
      for (; !flying.empty() && flying.begin()->first <= now; flying.erase(flying.begin())) {
        receiver.sequencer.receive(flying.begin()->second.first, flying.begin()->second.second, now);
      }
      for (const MoldRange& range : receiver.sequencer.poll(now)) {
        ++requests;
        std::size_t count = 0;
        for (std::size_t bytes = 20; range.first + count < range.end; ++count) {
          if ((bytes += 2 + all[range.first + count - 1].size()) > answer_bytes) break;
        }
        if (range.first >= oldest_kept) send(packet(all, range.first, count), true, now + 100 * microsecond);
      }
    }
  }

  Texts all;
  Random random;
  int lines = 1;
  std::uint32_t loss = 0;  ///< percent
  std::uint32_t jitter = 0;
  std::size_t answer_bytes = 1440;
  std::uint64_t oldest_kept = 1;
  std::multimap<Nanos, std::pair<std::string, bool>> flying;
  std::size_t requests = 0;
};

bool is_run(const Numbers& got, std::uint64_t first, std::uint64_t last) {
  return got.size() == last - first + 1 && got[0] == first &&
         std::ranges::adjacent_find(got, [](auto a, auto b) { return b != a + 1; }) == got.end();
}

TEST_CASE("with a server, every message arrives once through any network") {
  const Texts all = numbered(3000);
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Network network{all,
                    Random(seed),
                    1 + static_cast<int>(random.below(2)),
                    random.below(50),
                    random.below(500'000),
                    80 + random.below(1400)};
    const std::uint64_t start = 1 + random.below(1000);
    Receiver receiver({1 + random.below(64), random.below(2) * millisecond, 10 * second,
                       std::size_t{500} << random.below(12)},
                      {MoldHeader::read(header(monday, 1, 0).data()).session, start});
    network.run(receiver, 1 + random.below(2000));
    REQUIRE(receiver.gaps.empty());
    REQUIRE(is_run(receiver.got, start, all.size()));
    REQUIRE(receiver.ends > 0);
  }
}

TEST_CASE("without a server, each message arrives or is reported, and a second line helps") {
  std::uint64_t missed[3]{};
  for (const int lines : {1, 2}) {
    Network network{numbered(20'000), Random(7), lines, 10, 300'000};
    Receiver receiver;
    network.run(receiver, 1);
    CHECK(receiver.got.size() + receiver.missed == network.all.size());
    missed[lines] = receiver.missed;
  }
  CHECK(missed[2] > 0);
  CHECK(missed[2] < missed[1] / 4);
}

TEST_CASE("a long catch-up takes few requests and few round trips") {
  for (const std::size_t answer_bytes : {1440, 500}) {
    Network network{numbered(60'000), Random(1), 1, 1, 0, answer_bytes};
    Receiver receiver({.request_window = 64, .gap_timeout = second});
    network.run(receiver, 50'000);
    CHECK(is_run(receiver.got, 1, 60'000));
    const std::size_t least = 50'000 * 33 / (answer_bytes - 20);
    CHECK(network.requests < least * 3 / 2);
    CHECK(receiver.now < 60 * millisecond);
  }
}

TEST_CASE("what the server no longer has is given up, and the rest is fetched") {
  Network network{.all = numbered(20'000), .random = Random(1), .loss = 5, .oldest_kept = 10'000};
  Receiver receiver(with_server);
  network.send(packet(network.all, 9999, 1), false, 0);
  network.send(packet(network.all, 9999, 1), false, 0);
  network.run(receiver, 10'000);
  CHECK(receiver.gaps == Texts{"1-9998"});
  CHECK(is_run(receiver.got, 9999, 20'000));
}

TEST_CASE("the server's history answers with what fits, across the end of its ring") {
  const Texts all = numbered(5000);
  MoldHistory history(50'000);
  const auto ask = [&](std::uint64_t first, std::uint64_t count) {
    std::string out;
    history.answer(MoldHeader::read(header(monday, first, count).data()), out);
    return out;
  };
  for (std::size_t sent = 0; sent < all.size();) {
    history.append(packet(all, sent + 1, 50).substr(20));
    sent += 50;
    REQUIRE(ask(sent, 9) == packet(all, sent, 1));
    REQUIRE(ask(sent + 1, 9).empty());
    const std::size_t old = sent > 1200 ? sent - 1200 : 1;
    REQUIRE(ask(old, 7) == packet(all, old, 7));
  }
  CHECK(ask(3000, 1).empty());
  const std::string full = ask(4000, 60'000);
  const std::size_t count = split_blocks(full.substr(20)).size();
  CHECK(full == packet(all, 4000, count));
  CHECK(full.size() <= 1440);
  CHECK(packet(all, 4000, count + 1).size() > 1440);
}

}  // namespace
}  // namespace tapewarp::test
