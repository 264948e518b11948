#include "sinks/files/value_writers.hpp"

#include <algorithm>
#include <memory>

#include "core/affordable_threads.hpp"

namespace tapewarp {
namespace {

/// They would outrun the writing, which takes one slice at a time.
constexpr unsigned max_value_writers = 16;
constexpr unsigned slices_per_writer = 3;
/// About half a MiB of text.
constexpr std::size_t cells_of_slice = std::size_t{1} << 15;

/// Takes rows as a file does.
class SliceText {
 public:
  explicit SliceText(std::vector<char>& room) : room_(&room) {}

  char* reserve(std::size_t bytes) {
    if (room_->size() - used_ < bytes) room_->resize((used_ + bytes) * 3 / 2);
    return room_->data() + used_;
  }
  void advance(const char* end) { used_ = end - room_->data(); }
  std::string_view text() const { return {room_->data(), used_}; }

 private:
  std::vector<char>* room_;
  std::size_t used_ = 0;
};

}  // namespace

ValueWriters::ValueWriters(unsigned threads)
    : work_(affordable_threads(threads, max_value_writers), slices_per_writer) {
  texts_.resize(work_.most_jobs());
}

bool ValueWriters::write(CsvLines& lines, const Results& results, const Files& files) {
  std::size_t cells = 0;
  for (const auto& [frame, file] : files) cells += results[frame].count * lines.width(frame);
  if (texts_.size() == slices_per_writer || cells < 2 * cells_of_slice) return false;

  lines.share();
  std::size_t jobs = 0;
  for (const auto& [frame, file] : files) {
    const FrameRows& rows = results[frame];
    const std::size_t slice_rows = cells_of_slice / lines.width(frame) + 1;
    for (std::size_t first = 0; first < rows.count; first += slice_rows) {
      std::vector<char>& room = texts_[jobs++ % texts_.size()];
      const auto made = std::make_shared<std::string_view>();
      const auto format = [&lines, &rows, &room, made, id = frame, first, slice_rows] {
        SliceText slice(room);
        TimeText time;
        lines.write_values(id, rows, first, std::min(first + slice_rows, rows.count), time, slice);
        *made = slice.text();
      };
      work_.add(format, [made, to = file] { to->write(*made); });
    }
  }
  work_.finish();
  return true;
}

}  // namespace tapewarp
