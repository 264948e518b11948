#pragma once

#include <memory>
#include <vector>

#include "core/thread_pool.hpp"
#include "cpu/map_runs.hpp"
#include "engine/scoring/score_job.hpp"

namespace tapewarp::cpu {

struct Kernels;

/// Adds a batch to a sweep's scores. Threads share the positions, since each sum goes over all symbols in
/// turn.
class ScoreAdder {
 public:
  /// `schedule` outlives this.
  ScoreAdder(const Schedule& schedule, const Kernels* kernels, unsigned threads);
  ~ScoreAdder();

  void add(ThreadPool& pool, const ScoreJob& job);

 private:
  class Room;

  const Schedule& schedule_;
  const Kernels* kernels_;
  std::vector<std::vector<MapRun>> own_maps_;  // by position
  std::vector<std::unique_ptr<Room>> rooms_;   // by thread, made on first use
};

}  // namespace tapewarp::cpu
