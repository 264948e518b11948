#include "cli/progress.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "cli/console.hpp"
#include "core/readable.hpp"

namespace tapewarp::cli {
namespace {

constexpr std::chrono::milliseconds redraw_interval{200};

bool can_draw(bool prints_data) {
  const char* terminal = std::getenv("TERM");
  if (::isatty(STDERR_FILENO) == 0 || (terminal != nullptr && std::string_view(terminal) == "dumb"))
    return false;
  struct stat out {};
  ::fstat(STDOUT_FILENO, &out);
  return !prints_data || (::isatty(STDOUT_FILENO) == 0 && !S_ISFIFO(out.st_mode));
}

bool is_in_background() {
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

std::size_t terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

class Progress::Meter {
 public:
  Meter(const ReadContext& context, const std::atomic<std::uint64_t>& ticks, bool draws, Nanos head_start)
      : context_(context),
        ticks_(ticks),
        start_(std::chrono::steady_clock::now() - std::chrono::nanoseconds(head_start)) {
    if (draws) painter_ = std::jthread([this](const std::stop_token& token) { paint_until(token); });
  }

  std::string finish() {
    painter_ = {};
    return fmt::format("{:.2f} s, {}", seconds(), tick_rate(ticks_, seconds()));
  }

 private:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  void paint_until(const std::stop_token& token) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    while (!sleep.wait_for(lock, token, redraw_interval, [&] { return token.stop_requested(); })) {
      // A row that wrapped could not be erased.
      const std::size_t columns = terminal_columns() - 1;
      set_status_line(is_in_background() ? "" : line(columns).substr(0, columns));
    }
    set_status_line("");
  }

  std::string line(std::size_t columns) const {
    if (context_.stop) return "stopping; Ctrl-C again quits at once";
    const std::uint64_t ticks = ticks_;
    std::string figures =
        fmt::format("{:.0f} s  {}", seconds(),
                    ticks == 0 ? "reading" : counted(ticks, "tick") + "  " + tick_rate(ticks, seconds()));
    const auto total = static_cast<double>(context_.counts.work_total);
    if (total == 0) return figures;
    const double share = std::min(1.0, static_cast<double>(context_.counts.work_done) / total);
    const std::size_t width = std::min<std::size_t>(30, columns / 3);
    const std::string bar(static_cast<std::size_t>(share * static_cast<double>(width)), '#');
    return fmt::format("[{:.<{}}] {:3}%  {}", bar, width, static_cast<int>(share * 100), figures);
  }

  const ReadContext& context_;
  const std::atomic<std::uint64_t>& ticks_;
  std::chrono::steady_clock::time_point start_;
  std::jthread painter_;
};

Progress::Progress(const ReadContext& context, const std::atomic<std::uint64_t>& ticks, bool prints_data,
                   Nanos head_start)
    : meter_(std::make_unique<Meter>(context, ticks, can_draw(prints_data), head_start)) {}

Progress::~Progress() = default;

std::string Progress::finish() {
  return meter_->finish();
}

}  // namespace tapewarp::cli
