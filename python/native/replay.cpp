#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <optional>

#include "python/native/matrices.hpp"
#include "python/native/tables.hpp"
#include "python/native/watch.hpp"
#include "runtime/output_guard.hpp"
#include "sinks/files/parquet_sink.hpp"

namespace tapewarp::python {
namespace {

NodeId input_node(Frame& frame, Input input) {
  const Node node{.op = Op::input, .input = input};
  const auto id = static_cast<NodeId>(std::ranges::find(frame.nodes, node) - frame.nodes.begin());
  if (id == frame.nodes.size()) frame.nodes.push_back(node);
  return id;
}

/// Gives each frame of bars that has values four more, for `plot`, under names that no user's can have.
void add_candles(Plan& plan) {
  for (Frame& frame : plan.frames) {
    const bool has_bars =
        frame.events == EventGroup::trades && (frame.cadence == Cadence::time || frame.threshold > 0);
    if (!has_bars || frame.values.empty() || !frame.shows_symbols) continue;
    for (const auto& [name, input] : {std::pair(".open", Input::open), std::pair(".high", Input::high),
                                      std::pair(".low", Input::low), std::pair(".close", Input::close)}) {
      frame.values.push_back({name, input_node(frame, input)});
    }
  }
}

/// Not across a reload, where further values are not those that its state is for.
void add_candles(std::vector<ReplaySegment>& segments) {
  const auto differs = [&](const ReplaySegment& segment) {
    return !segment.formulas->same_plan(*segments[0].formulas);
  };
  if (std::any_of(segments.begin() + 1, segments.end(), differs)) return;
  for (ReplaySegment& segment : segments) {
    auto formulas = std::make_shared<Formulas>(*segment.formulas);
    add_candles(formulas->plan);
    segment.formulas = std::move(formulas);
  }
}

/// `output` is a folder for Parquet files, or a function that receives the batches.
nb::dict replay(const Config& config, const nb::dict& values, const nb::list& files, nb::handle tables,
                nb::handle output, nb::handle progress) {
  RunOptions options = run_options(values, files);
  const bool writes_files = nb::isinstance<nb::bytes>(output);
  const std::string folder = writes_files ? from_bytes(output) : "";
  if (writes_files) {
    refuse_to_overwrite_results({.out = folder, .out_format = FileFormat::parquet}, config.plan,
                                options.reading.files);
  }
  options.reading.has_stream = !can_read_twice(tables);
  options.computing.job.gives_values = true;
  Watch watch(progress);
  options.computing.abandon = watch.abandon();
  std::vector<std::pair<Adjustment, std::string>> adjustments;
  options.computing.on_adjustment = [&](const Adjustment& adjustment, std::string_view symbol) {
    adjustments.emplace_back(adjustment, symbol);
  };
  nb::dict summary;
  watch.run([&] {
    Replayer replayer(config, options, watch.context, opener(tables));
    replayer.check_held_symbols();
    if (!writes_files) add_candles(replayer.segments());
    Runtime& runtime = replayer.start();
    std::optional<ParquetSink> parquet;
    std::optional<TableSink> batches;
    ReloadableSink* sink = nullptr;
    if (writes_files) {
      sink = &parquet.emplace(runtime.plan(), replayer.symbols(), folder, options.computing.threads);
    } else {
      sink =
          &batches.emplace(runtime.plan(), replayer.symbols(), deliver_to(output), options.computing.threads);
    }
    if (!replayer.run({sink}, watch.ticks)) return;
    replayer.warn_of_absences(true);
    Matrices matrices = copy_matrices(runtime.plan(), runtime.pipeline());
    const nb::gil_scoped_acquire acquired;
    summary = summary_fields(replayer.totals(), watch.context.counts, runtime.pipeline().backend_name());
    nb::list actions;
    for (const auto& [made, symbol] : adjustments)
      actions.append(nb::make_tuple(made.time, to_text(symbol), made.split, made.ratio));
    summary["actions"] = actions;
    nb::list time_frames;
    for (const Frame& frame : runtime.plan().frames) {
      if (frame.cadence == Cadence::time) time_frames.append(to_text(frame.name));
    }
    summary["time_frames"] = time_frames;
    summary["matrices"] = std::move(matrices);
    summary["written"] = parquet ? parquet->table_names() : std::vector<std::string>();
    summary["read_columnar"] = watch.context.counts.columnar_files > 0;
  });
  return summary;
}

}  // namespace

void bind_replay(nb::module_& module) {
  module.def("replay", replay, nb::arg("config"), nb::arg("options"), nb::arg("files"),
             nb::arg("tables").none(), nb::arg("output"), nb::arg("progress").none());
}

}  // namespace tapewarp::python
