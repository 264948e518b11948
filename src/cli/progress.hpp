#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "events/event_source.hpp"

namespace tapewarp::cli {

/// Times a run, and draws a bar on stderr if that is a terminal.
class Progress {
 public:
  /// The references outlive it. With `prints_data`, there is no bar if stdout may lead to the terminal too.
  /// The run has already been reading for `head_start`.
  Progress(const ReadContext& context, const std::atomic<std::uint64_t>& ticks, bool prints_data,
           Nanos head_start = 0);
  ~Progress();

  /// Removes the bar. Returns the time and rate so far, as `0.52 s, 1.9 M ticks/s`.
  std::string finish();

 private:
  class Meter;
  std::unique_ptr<Meter> meter_;
};

}  // namespace tapewarp::cli
