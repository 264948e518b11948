#pragma once

#include <utility>
#include <vector>

#include "core/ordered_work.hpp"
#include "core/output_file.hpp"
#include "sinks/files/csv_lines.hpp"

namespace tapewarp {

/// Threads that format slices of a batch's values as CSV, and write them in order.
class ValueWriters {
 public:
  using Files = std::vector<std::pair<FrameId, OutputFile*>>;

  /// 0 `threads` is every core.
  explicit ValueWriters(unsigned threads);

  /// False, with nothing written, for a batch that one thread writes sooner.
  bool write(CsvLines& lines, const Results& results, const Files& files);

 private:
  std::vector<std::vector<char>> texts_;  ///< the jobs take them in turn
  OrderedWork work_;
};

}  // namespace tapewarp
