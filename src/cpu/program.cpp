#include "cpu/program.hpp"

#include <algorithm>

#include "cpu/device.hpp"
#include "cpu/scoring.hpp"
#include "cpu/sorted_windows.hpp"
#include "cpu/worker.hpp"

namespace tapewarp::cpu {
namespace {

constexpr std::uint32_t min_share_rows = 1024;
/// In nodes times rows, of about a nanosecond each: enough to pay for waking a thread.
constexpr std::size_t min_share_work = 40'000;
/// What it costs a node, in rows, to turn to another symbol.
constexpr std::size_t rows_per_segment = 8;
constexpr std::uint32_t shares_per_thread = 16;

std::size_t count_nodes(const Stage& stage) {
  std::size_t nodes = stage.maps.size() + stage.horizontals.size() + stage.look_backs.size() +
                      stage.windows.size() + stage.recurrences.size();
  for (const Serial& serial : stage.serials) nodes += serial.end - serial.first;
  return nodes;
}

}  // namespace

Program::Program(Device& device, const Schedule& schedule)
    : schedule_(schedule),
      kernels_(chosen_kernels()),
      sorted_windows_(std::make_unique<SortedWindows>(schedule)),
      workers_(device.pool().size()) {
  for (const Stage& stage : schedule.stages) groups_.emplace_back(schedule, stage, kernels_);
}

Program::~Program() = default;

Worker& Program::worker(Device& device, unsigned index) {
  if (!workers_[index])
    workers_[index] = std::make_unique<Worker>(schedule_, groups_, kernels_, device.scratch(index),
                                               *sorted_windows_, device.resizer());
  return *workers_[index];
}

void Program::run(Device& device, std::size_t first_stage, std::size_t end_stage, const FrameView& view) {
  const Rows& rows = view.rows;
  sorted_windows_->prepare(rows);
  std::size_t nodes = 0;
  for (std::size_t index = first_stage; index < end_stage; ++index)
    nodes += count_nodes(schedule_.stages[index]);
  const std::size_t work = nodes * (rows.count + rows_per_segment * rows.segments);
  const unsigned threads = device.pool().size();
  const std::size_t shares = std::clamp<std::size_t>(
      work / min_share_work, 1, threads == 1 ? 1 : std::min(rows.segments, threads * shares_per_thread));
  // A symbol goes whole to the share that holds its last row.
  const auto boundary = [&](std::size_t share) {
    return share == shares ? rows.count : rows.first[rows.segment[rows.count * share / shares]];
  };
  const auto run_share = [&](std::size_t share, unsigned thread) {
    worker(device, thread)
        .run(first_stage, end_stage, view, boundary(share), boundary(share + 1), device.abandon());
  };
  device.pool().run(shares, std::cref(run_share));
}

void Program::run_across(Device& device, std::size_t stage, const FrameView& view, const StepRows& steps) {
  const std::vector<Task>& tasks = schedule_.stages[stage].cross_sections;
  const std::size_t jobs = tasks.size() * view.rows.steps;
  const std::size_t shares =
      std::clamp<std::size_t>(tasks.size() * view.rows.count / min_share_rows, 1, jobs);
  const auto run_share = [&](std::size_t share, unsigned thread) {
    for (std::size_t job = jobs * share / shares; job < jobs * (share + 1) / shares; ++job) {
      device.abandon().check();
      worker(device, thread)
          .cross_sections.run(tasks[job / view.rows.steps], view, steps, job % view.rows.steps);
    }
  };
  device.pool().run(shares, std::cref(run_share));
}

void Program::add_scores(Device& device, const ScoreJob& job) {
  if (!score_adder_) score_adder_ = std::make_unique<ScoreAdder>(schedule_, kernels_, device.pool().size());
  score_adder_->add(device.pool(), job);
}

void Program::forget(std::span<const SymbolId> symbols) {
  sorted_windows_->forget(symbols);
}

}  // namespace tapewarp::cpu
