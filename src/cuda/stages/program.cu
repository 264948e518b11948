#include "cuda/stages/program.cuh"

namespace tapewarp::cuda {
namespace {

/// A group has one op and one `subkind`.
void group_tasks(Allocator& device, std::vector<Task> tasks, std::uint32_t (*subkind)(const Task&),
                 GroupedTasks& grouped) {
  const auto kind = [&](const Task& task) { return std::pair(task.op, subkind(task)); };
  // Neighbours of like length keep a warp together.
  std::ranges::stable_sort(tasks, {},
                           [&](const Task& task) { return std::pair(kind(task), task.parameters.length); });
  for (std::uint32_t i = 0; i < tasks.size(); ++i) {
    const Task& task = tasks[i];
    const bool is_window = class_of(task.op) == OpClass::window;
    if (i == 0 || kind(tasks[i - 1]) != kind(task))
      grouped.host_groups.push_back({task.op, is_window ? window_run_rows(task) : 0, i, 0});
    ++grouped.host_groups.back().count;
    if (is_window) grouped.longest = std::max<std::uint32_t>(grouped.longest, task.parameters.length);
  }
  grouped.tasks.assign(device, tasks);
  grouped.groups.assign(device, grouped.host_groups);
  grouped.count = tasks.size();
}

}  // namespace

Program::Program(PoolingAllocator& device, const Schedule& schedule)
    : schedule_(schedule),
      few_rows_(device, schedule, constants_.assign(device, schedule.constants)),
      interpreter_(device, schedule),
      parallel_serials_(device, schedule) {
  operand_lists_.assign(device, schedule.operand_lists);
  for (const Stage& stage : schedule.stages) {
    std::vector<Serial> loops = stage.serials;
    std::erase_if(loops, [&](const Serial& serial) { return ParallelSerials::takes(schedule, serial); });
    CompiledLoops compiled(device, schedule, loops);
    SerialList meanwhile(device, schedule, compiled.serials());
    StageOnCard& card =
        stages_.emplace_back(std::move(compiled), std::move(meanwhile), SerialList(device, schedule, loops),
                             MapPass(device, stage.maps), LongRecurrences(device, stage.recurrences));
    card.horizontals.assign(device, stage.horizontals);
    card.look_backs.assign(device, stage.look_backs);
    std::vector<Task> extremes;
    std::vector<Task> others;
    for (const Task& task : stage.windows) (fits_table(task) ? extremes : others).push_back(task);
    group_tasks(device, stage.windows, window_run_rows, card.windows);
    group_tasks(
        device, extremes, [](const Task& task) { return task.a.column; }, card.extremes);
    if (!extremes.empty()) group_tasks(device, others, window_run_rows, card.other_windows);
    group_tasks(
        device, stage.recurrences, [](const Task&) { return 0U; }, card.recurrences);
    card.rings.assign(device, stage.rings);
    card.cross_sections.assign(device, stage.cross_sections);
    for (const Task& task : stage.cross_sections) card.any_grouped |= task.b.column != no_column;
  }
}

void Program::run(PoolingAllocator& device, std::size_t first_stage, std::size_t end_stage,
                  const FrameView& view) {
  if (first_stage == 0) parallel_serials_.start_batch();
  for (std::size_t i = first_stage; i < end_stage; ++i) {
    if (!few_rows_.are_sparse(view.rows)) {
      run_stage(device, i, view);
    } else if (i + 1 == end_stage || !schedule_.stages[i].serials.empty() ||
               !schedule_.stages[i].horizontals.empty()) {
      few_rows_.run_stages(device.stream(), view, std::exchange(first_stage, i + 1), i + 1);
      run_loops(device, stages_[i], view);
      run_unfused(device, i, view);
    }
  }
}

void Program::run_across(Allocator& device, std::size_t stage, const FrameView& view, const StepRows& steps) {
  const StageOnCard& card = stages_[stage];
  launch_cross_sections(device.stream(), view, steps,
                        {card.cross_sections.data(), schedule_.stages[stage].cross_sections.size()},
                        card.any_grouped, device, cross_scratch_);
}

void Program::run_loops(PoolingAllocator& device, StageOnCard& card, const FrameView& view) {
  if (!card.compiled_loops.are_ready()) return interpreter_.run(device, view, card.loops);
  card.compiled_loops.fit_rings(device, view);
  card.compiled_loops.run(device.stream(), view);
  card.compiled_loops.trim_rings(device, view);
}

void Program::run_unfused(PoolingAllocator& device, std::size_t index, const FrameView& view) {
  const StageOnCard& card = stages_[index];
  interpreter_.run(device, view, card.other_loops);
  parallel_serials_.run(device, index, view, few_rows_.are_sparse(view.rows), interpreter_);
  for_each_launch(schedule_.stages[index].horizontals.size(), [&](std::size_t first, std::size_t count) {
    launch_horizontals(device.stream(), view, {card.horizontals.data() + first, count},
                       operand_lists_.data());
  });
}

void Program::run_stage(PoolingAllocator& device, std::size_t index, const FrameView& view) {
  const Stage& stage = schedule_.stages[index];
  StageOnCard& card = stages_[index];
  const cudaStream_t stream = device.stream();
  const bool few_rows = view.rows.count <= FewRows::max_rows;
  if (!stage.maps.empty() && few_rows) {
    few_rows_.run_maps(stream, view, index);
  } else if (!stage.maps.empty()) {
    card.maps.run(stream, view, constants_.data());
  }

  const bool forks_loops = !few_rows && card.compiled_loops.are_ready();
  const bool forks_long = !few_rows && card.long_recurrences.may_have_work(view.rows);
  const bool forks_short = !few_rows && !stage.recurrences.empty() && !stage.windows.empty();
  if (forks_loops) card.compiled_loops.fit_rings(device, view);
  if (forks_loops || forks_long || forks_short) inputs_ready_.record(stream);
  if (forks_loops) card.compiled_loops.run(loop_stream_.fork(inputs_ready_), view);
  if (forks_long) card.long_recurrences.run(long_stream_.fork(inputs_ready_), view);
  if (!stage.recurrences.empty()) {
    launch_recurrences(forks_short ? short_stream_.fork(inputs_ready_) : stream, view, card.recurrences,
                       forks_long ? card.long_recurrences.long_rows(view.rows) : view.rows.count + 1);
  }
  for_each_launch(stage.look_backs.size(), [&](std::size_t first, std::size_t count) {
    launch_look_backs(stream, view, {card.look_backs.data() + first, count});
  });
  const bool uses_tables = tables_pay(view.rows, card.extremes);
  const GroupedTasks& windows = uses_tables ? card.other_windows : card.windows;
  if (windows.count > 0) launch_windows(stream, view, windows, device, scratch_);
  if (uses_tables) launch_extremes(stream, view, card.extremes);
  if (!forks_loops) run_loops(device, card, view);
  run_unfused(device, index, view);
  for_each_launch(stage.rings.size(), [&](std::size_t first, std::size_t count) {
    launch_rings(stream, view, {card.rings.data() + first, count});
  });
  for (SideStream* side : {&loop_stream_, &long_stream_, &short_stream_}) side->join(stream);
  if (forks_loops) card.compiled_loops.trim_rings(device, view);
}

}  // namespace tapewarp::cuda
