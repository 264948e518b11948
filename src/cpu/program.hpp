#pragma once

#include <memory>
#include <vector>

#include "engine/scoring/score_job.hpp"

namespace tapewarp::cpu {

class Device;
class ScoreAdder;
class SortedWindows;
class Worker;
struct Kernels;
struct StageGroups;

/// Runs a frame's stages: symbols are shared among threads by their rows, and each thread takes its rows
/// through all stages a chunk at a time.
class Program {
 public:
  /// `schedule` outlives the program.
  Program(Device& device, const Schedule& schedule);
  ~Program();

  static bool writes_values(const Rows& /*rows*/) { return false; }
  void run(Device& device, std::size_t first_stage, std::size_t end_stage, const FrameView& view);
  void run_across(Device& device, std::size_t stage, const FrameView& view, const StepRows& steps);
  void add_scores(Device& device, const ScoreJob& job);
  /// Frees what it has derived from these symbols' state.
  void forget(std::span<const SymbolId> symbols);

 private:
  Worker& worker(Device& device, unsigned index);

  const Schedule& schedule_;
  const Kernels* kernels_;
  std::unique_ptr<SortedWindows> sorted_windows_;
  std::vector<StageGroups> groups_;               // by stage
  std::vector<std::unique_ptr<Worker>> workers_;  // made on first use
  std::unique_ptr<ScoreAdder> score_adder_;       // the same
};

}  // namespace tapewarp::cpu
