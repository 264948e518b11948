#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "core/time.hpp"

namespace tapewarp {

/// Lets one thread sleep until others change something. While it is awake, a ring costs one load.
class Doorbell {
 public:
  /// `ready` reads atomics that the ringers write, both in sequentially consistent order. Returns its result.
  template <class Ready>
  bool wait(Nanos patience, Ready ready) {
    if (patience == 0) return ready();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::nanoseconds(patience);
    std::unique_lock lock(mutex_);
    const bool result = bell_.wait_until(lock, deadline, [&] {
      asleep_ = true;
      return ready();
    });
    asleep_ = false;
    return result;
  }

  bool has_sleeper() const { return asleep_; }

  void ring() {
    if (!asleep_ || !asleep_.exchange(false)) return;
    // Once the lock is free, the sleeper is past its look and can hear.
    mutex_.lock();
    mutex_.unlock();
    bell_.notify_one();
  }

 private:
  std::atomic<bool> asleep_{false};
  std::mutex mutex_;
  std::condition_variable bell_;
};

}  // namespace tapewarp
