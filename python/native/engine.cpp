#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <utility>

#include "feeds/decoders/text/time_text.hpp"
#include "feeds/open_decoder.hpp"
#include "feeds/tables/lacked_headings.hpp"
#include "python/native/matrices.hpp"
#include "python/native/shutdown.hpp"
#include "python/native/tables.hpp"
#include "runtime/pushed_stream.hpp"
#include "runtime/saved_stream.hpp"
#include "runtime/warning_queue.hpp"

namespace tapewarp::python {
namespace {

/// The Python class around it sees to it that one thread uses it at a time.
class TableStream {
 public:
  TableStream(const Config& config, const nb::dict& values) {
    const RunOptions options = run_options(values, nb::list());
    reading_ = options.reading;
    reading_.options.read.extra_columns = config.plan.columns;
    reading_.options.read.framing = framing_of(config.plan);
    reading_.options.read.lacked = std::make_shared<LackedHeadings>();
    check_read_options(reading_.options.read);
    const WithoutGil released;
    stream_.emplace(config, options, context_);
    stream_->on_release = [this](const IdleSymbols& idle) {
      bars_.spacing.forget(idle);
      bars_.repeats.forget(idle);
    };
    sink_.emplace(stream_->plan(), stream_->symbols(), [this](const std::string& table, auto rows) {
      delivered_.emplace_back(table, std::move(rows));
    });
  }

  nb::list push(nb::handle table) {
    if (table.is_none()) return compute([] {});
    return compute([&] {
      queue(table);
      stream_->flush(*sink_);
    });
  }

  nb::list advance(const nb::bytes& time) {
    const Nanos nanos = parse_time_option(from_bytes(time), reading_.options.read);
    return compute([&] {
      stream_->push_clock(nanos);
      stream_->flush(*sink_);
    });
  }

  nb::list finish() {
    return compute([&] { stream_->finish(*sink_); });
  }

  nb::bytes save() {
    std::string state;
    {
      const WithoutGil released;
      state = stream_->save();
    }
    return as_bytes(state);
  }

  void save_to_file(const nb::bytes& path) {
    const std::string name = from_bytes(path);
    const WithoutGil released;
    write_state_file(name, stream_->save());
  }

  std::vector<std::string> restore(const nb::bytes& state) {
    const std::string_view bytes(state.c_str(), state.size());
    const WithoutGil released;
    return stream_->restore(bytes);
  }

  std::vector<std::string> restore_from_file(const nb::bytes& path) {
    const std::string name = from_bytes(path);
    const WithoutGil released;
    return stream_->restore(read_state_file(name));
  }

  nb::dict summary() {
    Runtime& runtime = stream_->runtime();
    nb::dict fields = summary_fields(runtime.totals(), context_.counts, runtime.pipeline().backend_name());
    fields["replaced"] = context_.counts.replaced + runtime.totals().replaced;
    return fields;
  }

  Matrices matrices() { return copy_matrices(stream_->plan(), stream_->runtime().pipeline()); }

  nb::list take_warnings() {
    nb::list texts;
    for (const std::string& text : warnings_.take()) texts.append(to_text(text));
    return texts;
  }

 private:
  /// No Python code runs while the pipeline does, so Ctrl-C cannot tear a batch.
  nb::list compute(const std::function<void()>& work) {
    stream_->check_ready();
    {
      const WithoutGil released;
      work();
      sink_->flush();
    }
    nb::list batches;
    for (auto& [table, rows] : std::exchange(delivered_, {}))
      batches.append(nb::make_tuple(to_text(table), to_python(std::move(rows))));
    return batches;
  }

  /// All is read before anything is computed, so that a bad row leaves the state as it was.
  void queue(nb::handle table) {
    ReadContext reading;
    reading.warn = context_.warn;
    const auto bars = std::make_shared<PushedBars>(bars_);
    const auto source = read_pushed_table(table, reading_.options, bars, stream_->symbols(), reading);
    stream_->push_all(*source);
    bars_ = std::move(*bars);
    // A later batch may have the heading, but a feed may never end, so a slip must show now.
    const std::string lack = reading_.options.read.lacked->fault();
    if (!lack.empty() && !std::exchange(has_warned_of_lack_, true)) context_.warn(lack + " so far");
    context_.counts.skipped += reading.counts.skipped;
    context_.counts.replaced += reading.counts.replaced;
    context_.counts.malformed += reading.counts.malformed;
  }

  Reading reading_;
  PushedBars bars_;
  bool has_warned_of_lack_ = false;
  ReadContext context_;
  WarningQueue warnings_{context_};
  std::optional<PushedStream> stream_;
  std::optional<TableSink> sink_;
  std::vector<std::pair<std::string, std::unique_ptr<ArrowBatch>>> delivered_;
};

}  // namespace

void bind_engine(nb::module_& module) {
  nb::class_<TableStream>(module, "Stream")
      .def(nb::init<const Config&, const nb::dict&>())
      .def("push", &TableStream::push, nb::arg().none())
      .def("advance", &TableStream::advance)
      .def("finish", &TableStream::finish)
      .def("save", &TableStream::save)
      .def("save_to_file", &TableStream::save_to_file)
      .def("restore", &TableStream::restore)
      .def("restore_from_file", &TableStream::restore_from_file)
      .def("matrices", &TableStream::matrices, nb::call_guard<WithoutGil>())
      .def("summary", &TableStream::summary)
      .def("take_warnings", &TableStream::take_warnings);
}

}  // namespace tapewarp::python
