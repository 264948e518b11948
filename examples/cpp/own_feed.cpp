// Pushes trades from a feed of its own, and prints the signals of a configuration. Usage: own_feed CONFIG

#include <array>
#include <chrono>
#include <ctime>
#include <iomanip>
#include <iostream>
#include <random>
#include <tapewarp/engine.hpp>

namespace {

using namespace std::chrono_literals;

/// Stands in for a real feed: three random walks, with a trade every 100 ms.
class Feed {
 public:
  tapewarp::Trade next() {
    const std::size_t which = random_() % symbols_.size();
    cents_[which] += static_cast<int>(random_() % 5) - 2;
    time_ += 100ms;
    return {.time = time_, .symbol = symbols_[which], .price = cents_[which] / 100.0, .size = 100};
  }

 private:
  std::array<std::string_view, 3> symbols_{"ABC", "KLM", "XYZ"};
  std::array<int, 3> cents_{10'000, 10'000, 10'000};
  tapewarp::Time time_{1'700'000'000s};
  std::minstd_rand random_;
};

void print(const tapewarp::Signal& signal) {
  const std::time_t time = std::chrono::system_clock::to_time_t(signal.row.time);
  std::cout << std::put_time(std::gmtime(&time), "%FT%T") << ' ' << signal.row.symbol << ' ' << signal.name
            << " at " << signal.price << '\n';
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) {
    std::cerr << "usage: own_feed CONFIG\n";
    return 2;
  }
  try {
    auto engine = tapewarp::Engine::from_file(arguments[1], {.on_signal = print});
    Feed feed;
    for (int packet = 0; packet < 2'000; ++packet) {
      for (int trade = 0; trade < 100; ++trade) engine.push(feed.next());
      engine.flush();  // the callback runs in here
    }
    engine.finish();
  } catch (const tapewarp::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
