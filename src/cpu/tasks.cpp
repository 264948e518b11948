#include <algorithm>
#include <utility>

#include "cpu/instruction_set.hpp"
#include "cpu/sorted_windows.hpp"
#include "cpu/task_groups.hpp"
#include "engine/operand_row.hpp"
#include "engine/task_views.hpp"
#include "ops/look_back.hpp"
#include "ops/recurrence.hpp"
#include "ops/visit.hpp"

namespace tapewarp::cpu {
namespace {

template <Op op>
void run_look_back(const Task& task, const Chunk& chunk) {
  for (const Segment& segment : chunk.segments) {
    const ops::Series a = series_of(task.a, segment, chunk);
    const double* b = chunk.column(task.b.column) + segment.first;
    double* out = chunk.column(task.out) + segment.first;
    std::uint32_t end = segment.count;
    if (op == Op::delay && task.parameters.length < end) {
      end = task.parameters.length;
      std::copy_n(a.now, segment.count - end, out + end);
    }
    if (SortedWindows::serves(op) && task.parameters.length >= SortedWindows::least_length(op)) {
      end = std::clamp<std::int64_t>(task.parameters.length - 1 - static_cast<std::int64_t>(a.steps), 0, end);
      if (end < segment.count) {
        chunk.sorted_windows->compute(op, segment.symbol, {&task, 0},
                                      *reinterpret_cast<std::uint64_t*>(segment.cache + task.offset), a, b,
                                      end, segment.count, task.parameters, out);
      }
    }
    for (std::uint32_t i = 0; i < end; ++i) {
      // A row of it may take a millisecond.
      if constexpr (op == Op::mean_deviation) chunk.abandon.check();
      out[i] = ops::look_back<op>(a, b[i], i, task.parameters);
    }
  }
}

/// Whether the window is undefined throughout. Its cache then stays untouched, and so takes no memory yet.
bool is_unfilled(const Task& task, const Segment& segment) {
  return std::cmp_less(segment.steps + segment.count, task.parameters.length);
}

void leave_undefined(const Task& task, const Segment& segment, const Chunk& chunk) {
  for (const ColumnId column : {task.out, task.mean_out}) {
    if (column != no_column) std::fill_n(chunk.column(column) + segment.first, segment.count, ops::undefined);
  }
}

template <Op op>
void run_window(const Task& task, std::uint32_t below_rows, const Chunk& chunk) {
  using Window = ops::Window<op>;
  static_assert(sizeof(typename Window::Sum) <= max_window_width * sizeof(double));
  for (const Segment& segment : chunk.segments) {
    if (segment.count >= below_rows) continue;
    if (is_unfilled(task, segment)) {
      leave_undefined(task, segment, chunk);
      continue;
    }
    window_of<Window>(task, segment, chunk)
        .all(static_cast<int>(segment.count), cache_of<Window>(task, segment),
             reinterpret_cast<typename Window::Sum*>(chunk.window_scratch));
  }
}

/// Steps several recurrences side by side, since one alone waits on its own latency.
template <Op op, int lanes>
void run_recurrences(const Task* tasks, std::uint32_t below_rows, const Chunk& chunk) {
  using Recurrence = ops::Recurrence<op>;
  const double* a[lanes];
  const double* b[lanes];
  double* out[lanes];
  ops::Parameters parameters[lanes];
  for (int lane = 0; lane < lanes; ++lane) {
    a[lane] = chunk.column(tasks[lane].a.column);
    b[lane] = chunk.column(tasks[lane].b.column);
    out[lane] = chunk.column(tasks[lane].out);
    parameters[lane] = tasks[lane].parameters;
  }
  for (const Segment& segment : chunk.segments) {
    if (segment.count >= below_rows) continue;
    Recurrence states[lanes];
    bool all_warm = true;
    for (int lane = 0; lane < lanes; ++lane) {
      states[lane] = *segment.state_at<Recurrence>(tasks[lane].offset);
      all_warm &= states[lane].is_warm(parameters[lane]);
    }
    const auto run = [&](auto warm) {
      for (std::size_t row = segment.first, end = row + segment.count; row < end; ++row) {
#pragma GCC unroll 4
        for (int lane = 0; lane < lanes; ++lane) {
          out[lane][row] = states[lane].template step<warm()>(a[lane][row], b[lane][row], parameters[lane]);
        }
      }
    };
    all_warm ? run(std::true_type{}) : run(std::false_type{});
    for (int lane = 0; lane < lanes; ++lane) *segment.state_at<Recurrence>(tasks[lane].offset) = states[lane];
  }
}

template <Op op>
void run_recurrences(const TaskGroup& group, const Chunk& chunk) {
  constexpr int lanes = 4;
  std::size_t i = 0;
  for (; i + lanes <= group.tasks.size(); i += lanes)
    run_recurrences<op, lanes>(&group.tasks[i], group.min_rows, chunk);
  for (; i < group.tasks.size(); ++i) run_recurrences<op, 1>(&group.tasks[i], group.min_rows, chunk);
}

bool may_gain_from_vectors(const TaskGroup& group, const Chunk& chunk) {
  return group.min_rows <= chunk.count + 1 - chunk.segments.size();
}

bool has_short_segments(const TaskGroup& group, const Chunk& chunk) {
  return std::ranges::any_of(chunk.segments,
                             [&](const Segment& each) { return each.count < group.min_rows; });
}

void run_windows_in_vectors(const TaskGroup& group, const Chunk& chunk) {
  if (!may_gain_from_vectors(group, chunk)) return;
  for (const Segment& segment : chunk.segments) {
    if (segment.count < group.min_rows) continue;
    if (is_unfilled(group.tasks.front(), segment)) {
      for (const Task& task : group.tasks) leave_undefined(task, segment, chunk);
    } else {
      chunk.kernels->run_windows(group, segment, chunk);
    }
  }
}

void run_recurrences_in_vectors(std::span<const TaskGroup> groups, const Chunk& chunk) {
  while (!groups.empty()) {
    const bool is_pair =
        groups.size() > 1 && groups[1].op == groups[0].op && groups[1].min_rows == groups[0].min_rows;
    const std::size_t count = is_pair ? 2 : 1;
    if (may_gain_from_vectors(groups[0], chunk)) chunk.kernels->run_recurrences(groups.first(count), chunk);
    groups = groups.subspan(count);
  }
}

void fill_ring(const History& ring, const Chunk& chunk) {
  for (const Segment& segment : chunk.segments) {
    if (segment.count == 1) {
      remember(ring, segment, chunk, 0);
      continue;
    }
    const std::uint32_t first = first_remembered(ring, segment);
    const std::uint32_t count = segment.count - first;
    const std::uint32_t head = (segment.steps + first) & ring.mask;
    const std::uint32_t before_wrap = std::min(count, ring.mask - head + 1);
    const double* from = chunk.column(ring.column) + segment.first + first;
    double* to = segment.state_at<double>(ring.offset);
    std::copy_n(from, before_wrap, to + head);
    std::copy_n(from + before_wrap, count - before_wrap, to);
  }
}

/// Where each of many symbols has a row or two, tasks would wait for their state one miss at a time.
/// GCC would drop the call of a function that only prefetches.
[[gnu::always_inline]] inline void prefetch_stage(const Stage& stage, const StageGroups& groups,
                                                  const Segment& segment) {
  constexpr std::uint32_t line = 8;
  constexpr std::uint32_t recent = 32;
  for (const History& ring : stage.rings) {
    const double* values = segment.state_at<double>(ring.offset);
    for (std::uint32_t back = 0; back <= std::min(recent, ring.mask); back += line)
      __builtin_prefetch(values + ((segment.steps - back) & ring.mask), 1, 2);
  }
  for (const TaskGroup& group : groups.windows) {
    if (segment.count >= group.min_rows) continue;
    for (const Task& task : group.tasks) __builtin_prefetch(segment.cache + task.offset, 1, 2);
  }
}

}  // namespace

void run_tasks(const Stage& stage, const StageGroups& groups, const Chunk& chunk) {
  if (chunk.segments.size() > 1) {
    for (const Segment& segment : chunk.segments) prefetch_stage(stage, groups, segment);
  }
  for (const Task& task : stage.horizontals) {
    ops::visit<OpClass::horizontal>(task.op, [&](auto tag) {
      run_tuned([&] {
        for (std::uint32_t row = 0; row < chunk.count; ++row)
          run_horizontal<decltype(tag)::value>(task, chunk.operand_lists, chunk, row);
      });
    });
  }
  for (const Task& task : stage.look_backs) {
    ops::visit<OpClass::look_back>(
        task.op, [&](auto tag) { run_tuned([&] { run_look_back<decltype(tag)::value>(task, chunk); }); });
  }
  for (const TaskGroup& group : groups.windows) {
    run_windows_in_vectors(group, chunk);
    if (!has_short_segments(group, chunk)) continue;
    ops::visit<OpClass::window>(group.op, [&](auto tag) {
      run_tuned([&] {
        for (const Task& task : group.tasks) run_window<decltype(tag)::value>(task, group.min_rows, chunk);
      });
    });
  }
  run_recurrences_in_vectors(groups.recurrences, chunk);
  for (const TaskGroup& group : groups.recurrences) {
    if (!has_short_segments(group, chunk)) continue;
    ops::visit<OpClass::recurrence>(
        group.op, [&](auto tag) { run_tuned([&] { run_recurrences<decltype(tag)::value>(group, chunk); }); });
  }
  for (const History& ring : stage.rings) fill_ring(ring, chunk);
}

}  // namespace tapewarp::cpu
