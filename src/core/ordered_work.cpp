#include "core/ordered_work.hpp"

#include <algorithm>
#include <utility>

namespace tapewarp {

OrderedWork::~OrderedWork() {
  const Lock lock(mutex_);
  is_closing_ = true;
  added_.notify_all();
}

void OrderedWork::add(Part make, Part deliver) {
  Lock lock(mutex_);
  try {
    jobs_.push_back({std::move(make), std::move(deliver)});
    if (helpers_.size() < std::min<std::size_t>(jobs_.size(), threads_ - 1))
      helpers_.emplace_back([this] { help(); });
    added_.notify_one();
    work_down_to(most_jobs_ - 1, lock);
  } catch (...) {
    drop_all(lock);
    throw;
  }
}

void OrderedWork::finish() {
  Lock lock(mutex_);
  try {
    work_down_to(0, lock);
  } catch (...) {
    drop_all(lock);
    throw;
  }
}

void OrderedWork::help() {
  Lock lock(mutex_);
  while (true) {
    added_.wait(lock, [this] { return is_closing_ || may_make(); });
    if (is_closing_) return;
    make_next(lock);
  }
}

void OrderedWork::make_next(Lock& lock) {
  Job& job = jobs_[begun_++];
  ++at_work_;
  lock.unlock();
  try {
    job.make();
  } catch (...) {
    job.failure = std::current_exception();
  }
  lock.lock();
  job.is_made = true;
  if (!is_delivering_) deliver_made(lock);
  if (--at_work_ == 0) progressed_.notify_one();
}

/// The thread that made the job whose turn it is goes straight on, so no delivery waits for a free thread.
void OrderedWork::deliver_made(Lock& lock) {
  is_delivering_ = true;
  while (!failure_ && !is_closing_ && !jobs_.empty() && jobs_.front().is_made) {
    Job& job = jobs_.front();
    lock.unlock();
    try {
      if (!job.failure) job.deliver();
    } catch (...) {
      job.failure = std::current_exception();
    }
    job.make = job.deliver = nullptr;
    lock.lock();
    failure_ = std::move(job.failure);
    jobs_.pop_front();
    --begun_;
    progressed_.notify_one();
  }
  is_delivering_ = false;
}

void OrderedWork::work_down_to(std::size_t left, Lock& lock) {
  // Among many threads the caller's would add little, and the others would run dry while it delivered.
  constexpr unsigned most_with_caller = 4;
  while (!failure_ && jobs_.size() > left)
    may_make() && threads_ <= most_with_caller ? make_next(lock) : progressed_.wait(lock);
  if (failure_) std::rethrow_exception(failure_);
}

void OrderedWork::drop_all(Lock& lock) {
  jobs_.resize(begun_);
  progressed_.wait(lock, [this] { return at_work_ == 0; });
  jobs_.clear();
  begun_ = 0;
  failure_ = nullptr;
}

}  // namespace tapewarp
