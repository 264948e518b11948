#include "core/ordered_work.hpp"

#include <atomic>
#include <stdexcept>

#include "tests/support/catch.hpp"

namespace tapewarp {
namespace {

TEST_CASE("jobs are delivered in order, with only so many at once") {
  OrderedWork work(GENERATE(1, 2, 9), 2);
  std::vector<std::size_t> slots(work.most_jobs());
  std::vector<std::size_t> delivered;
  std::vector<std::size_t> expected;
  for (std::size_t job = 0; job < 500; ++job) {
    std::size_t& slot = slots[job % slots.size()];
    work.add([&slot, job] { slot = job * job; }, [&] { delivered.push_back(slot); });
    expected.push_back(job * job);
  }
  work.finish();
  CHECK(delivered == expected);
}

TEST_CASE("a failed job is the last, and leaves no thread at work") {
  OrderedWork work(GENERATE(1, 4, 9), 3);
  const bool fails_in_making = GENERATE(false, true);
  std::atomic<int> at_work{0};
  int delivered = 0;
  const auto add_all = [&] {
    for (int job = 0; job < 100; ++job) {
      const auto make = [&, job] {
        if (fails_in_making && job >= 50) throw std::runtime_error(std::to_string(job));
        ++at_work;
        std::this_thread::yield();
        --at_work;
      };
      work.add(make, [&, job] { job < 50 ? ++delivered : throw std::runtime_error(std::to_string(job)); });
    }
    work.finish();
  };
  CHECK_THROWS_WITH(add_all(), "50");
  CHECK(at_work == 0);
  work.finish();
  CHECK(delivered == 50);
}

}  // namespace
}  // namespace tapewarp
