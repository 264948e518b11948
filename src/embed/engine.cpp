#include "tapewarp/engine.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/limits.hpp"
#include "core/spelling.hpp"
#include "embed/callback_sink.hpp"
#include "embed/user_bars.hpp"
#include "embed/user_events.hpp"
#include "feeds/decoders/record_source.hpp"
#include "runtime/pushed_stream.hpp"
#include "runtime/saved_stream.hpp"
#include "runtime/warning_queue.hpp"

// A project that builds this one as its part hands down its flags.
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "tapewarp needs exact arithmetic and NaN: set -ffast-math or -Ofast only on your own targets"
#endif

namespace tapewarp {
inline namespace v1 {
namespace {

constexpr std::size_t longest_queue = std::size_t{1} << 18;

RunOptions run_options(const Engine::Options& options) {
  if (options.threads > max_threads) throw UsageError(fmt::format("the limit is {} threads", max_threads));
  return {.computing = {.backend = static_cast<BackendChoice>(options.backend),
                        .threads = options.threads,
                        .device = options.device}};
}

}  // namespace

double Row::value(std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return values[found - names.begin()];
  throw UsageError(fmt::format("frame '{}' has no value '{}'{}", frame, name,
                               suggestion(name, {names.begin(), names.end()})));
}

class Engine::Impl {
 public:
  Impl(const Config& config, Options options)
      : options_(std::move(options)), stream_(config, run_options(options_), context_) {
    stream_.on_release = [this](const IdleSymbols& idle) {
      if (bars_) bars_->forget(idle);
    };
  }

  std::string backend_name() { return stream_.runtime().pipeline().backend_name(); }

  void push(UserEvent given, std::string_view symbol, Columns columns) {
    stream_.check_ready();
    if (!given.is_kept) return skip(given.event.time, symbol);
    given.event.symbol = stream_.symbols().intern(symbol);
    const EventSpan row = stream_.push(given.event);
    for (const Column& column : columns) {
      double* cell = row.further(column_key(column.name));
      if (cell != nullptr && std::isfinite(column.value)) *cell = column.value;
    }
    flush_if_long();
  }

  void push_bar(const Bar& bar, Columns columns) {
    UserEvent given = event_of(bar);
    if (given.is_kept && bar.length.count() != 0) {
      stream_.check_ready();
      given.event.symbol = stream_.symbols().intern(bar.symbol);
      if (!bars_) bars_.emplace(framing_of(stream_.plan()), stream_.symbols());
      if (!bars_->place(given.event, bar.length.count())) return;
    }
    push(given, bar.symbol, columns);
  }

  void advance(Time time) {
    stream_.check_ready();
    stream_.push_clock(time.time_since_epoch().count());
    flush_if_long();
  }

  void flush() {
    stream_.flush(sink_);
    warn();
  }

  void finish() {
    stream_.finish(sink_);
    warn();
  }

  std::string save() {
    flush();
    return stream_.save();
  }

  std::vector<std::string> restore(std::string_view state) {
    std::vector<std::string> frames = stream_.restore(state);
    warn();
    return frames;
  }

 private:
  void flush_if_long() {
    if (stream_.queued() >= longest_queue) flush();
  }

  void skip(Nanos time, std::string_view symbol) {
    if (context_.counts.skipped++ > 0) return;
    context_.warn(fmt::format("skipped a tick of {} at {}: a number is not finite, or the size is 0",
                              quote_for_message(symbol), format_time(time)));
  }

  void warn() {
    for (const std::string& text : warnings_.take()) {
      if (options_.on_warning) options_.on_warning(text);
    }
  }

  Options options_;
  ReadContext context_;
  WarningQueue warnings_{context_};
  PushedStream stream_;
  std::optional<UserBars> bars_;
  CallbackSink sink_{stream_.plan(), stream_.symbols(), options_};
};

Engine Engine::from_file(const std::filesystem::path& config, Options options) {
  return Engine(std::make_unique<Impl>(load_config(config), std::move(options)));
}

Engine Engine::from_text(std::string_view toml, Options options) {
  return Engine(std::make_unique<Impl>(parse_config(toml, "<config>"), std::move(options)));
}

Engine::Engine(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Engine::Engine(Engine&& other) noexcept = default;
Engine& Engine::operator=(Engine&& other) noexcept = default;
Engine::~Engine() = default;

void Engine::push(const Trade& trade) {
  push(trade, Condition::regular);
}

void Engine::push(const Trade& trade, Columns columns) {
  push(trade, Condition::regular, columns);
}

void Engine::push(const Trade& trade, Condition condition, Columns columns) {
  impl_->push(event_of(trade, condition), trade.symbol, columns);
}

void Engine::push(const Quote& quote) {
  push(quote, {});
}

void Engine::push(const Quote& quote, Columns columns) {
  impl_->push(event_of(quote), quote.symbol, columns);
}

void Engine::push_bar(const Bar& bar, Columns columns) {
  impl_->push_bar(bar, columns);
}

void Engine::push_action(const Action& action) {
  impl_->push(event_of(action), action.symbol, {});
}

void Engine::push_columns(Time time, std::string_view symbol, Columns columns) {
  impl_->push({values_event(checked_time(time), 0)}, symbol, columns);
}

void Engine::advance(Time time) {
  impl_->advance(time);
}

void Engine::flush() {
  impl_->flush();
}

void Engine::finish() {
  impl_->finish();
}

std::string Engine::save() {
  return impl_->save();
}

void Engine::save_to_file(const std::filesystem::path& path) {
  write_state_file(path, save());
}

std::vector<std::string> Engine::restore(std::string_view state) {
  return impl_->restore(state);
}

std::vector<std::string> Engine::restore_from_file(const std::filesystem::path& path) {
  return restore(read_state_file(path));
}

std::string Engine::backend_name() const {
  return impl_->backend_name();
}

}  // namespace v1
}  // namespace tapewarp
