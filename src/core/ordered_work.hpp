#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tapewarp {

/// Jobs in two parts. Many threads do the first at once, and one at a time does the second, in the order of
/// the jobs. So the parts of a file are made while others are written, and the caller is free meanwhile.
class OrderedWork {
 public:
  using Part = std::function<void()>;

  /// The caller's is one of the `threads`. The others start as they get work.
  OrderedWork(unsigned threads, unsigned jobs_per_thread)
      : threads_(threads), most_jobs_(std::size_t{threads} * jobs_per_thread) {}
  /// Drops the jobs that are left.
  ~OrderedWork();

  /// A job is over before the one that comes so many later is added.
  std::size_t most_jobs() const { return most_jobs_; }

  // These two throw what a part has thrown, once no thread is at work any more. The later jobs are dropped.
  void add(Part make, Part deliver);
  void finish();

 private:
  struct Job {
    Part make;
    Part deliver;
    bool is_made = false;
    std::exception_ptr failure;
  };
  using Lock = std::unique_lock<std::mutex>;

  void help();
  bool may_make() const { return !failure_ && begun_ < jobs_.size(); }
  void make_next(Lock& lock);
  void deliver_made(Lock& lock);
  void work_down_to(std::size_t left, Lock& lock);
  void drop_all(Lock& lock);

  unsigned threads_;
  std::size_t most_jobs_;
  std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable progressed_;
  std::deque<Job> jobs_;
  std::size_t begun_ = 0;  ///< the jobs at the front that a thread has taken
  unsigned at_work_ = 0;
  bool is_delivering_ = false;
  bool is_closing_ = false;
  std::exception_ptr failure_;         ///< of the job whose turn it was
  std::vector<std::jthread> helpers_;  // last, so that they end first
};

}  // namespace tapewarp
