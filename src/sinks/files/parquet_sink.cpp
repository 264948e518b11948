#include "sinks/files/parquet_sink.hpp"

#include "core/affordable_threads.hpp"
#include "sinks/files/csv_sinks.hpp"

namespace tapewarp {
namespace {

/// Each holds a row group of 16 MiB, and they would outrun the writing, which takes one at a time.
constexpr unsigned max_encoders = 16;

}  // namespace

ParquetSink::ParquetSink(const Plan& plan, const SymbolTable& symbols, const std::string& folder,
                         unsigned threads)
    : folder_(folder),
      encoders_(affordable_threads(threads, max_encoders), 1),
      tables_(plan, symbols, std::bind_front(&ParquetSink::append, this), threads) {
  prepare_folder(plan, folder);
  // This starts the files. An earlier run's must go now, even if this run fails before a table has a row.
  tables_.flush();
}

void ParquetSink::set_plan(const Plan& plan) {
  tables_.set_plan(plan);
  tables_.flush();
}

void ParquetSink::finish(bool complete) {
  if (!complete) return;
  tables_.flush();
  encoders_.finish();
  // No file takes its name until all are safely written, and the signals are the last.
  for (auto& [table, file] : files_) {
    file.writer->finish();
    file.bytes.close();
  }
  for (auto& [table, file] : files_) {
    if (table != TableSink::signals) file.bytes.commit();
  }
  files_.at(TableSink::signals).bytes.commit();
}

std::vector<std::string> ParquetSink::table_names() const {
  std::vector<std::string> names;
  names.reserve(files_.size());
  for (const auto& [table, file] : files_) names.push_back(table);
  return names;
}

void ParquetSink::append(const std::string& table, std::unique_ptr<ArrowBatch> rows) {
  File& file = files_.try_emplace(table, folder_ / (table + ".parquet")).first->second;
  if (!file.writer)
    file.writer = arrow_.open_writer(rows->schema, std::bind_front(&OutputFile::write, &file.bytes));
  if (rows->array.length == 0) return;
  const std::shared_ptr<ParquetWriter::RowGroup> group = file.writer->add_rows(rows->array);
  encoders_.add([group] { group->encode(); }, [group] { group->write(); });
}

}  // namespace tapewarp
