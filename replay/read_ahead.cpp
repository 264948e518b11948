#include "replay/read_ahead.hpp"

#include "core/steady_clock.hpp"
#include "replay/read_buffer.hpp"

namespace tapewarp {
namespace {

/// Enough to tell a few symbols from a market.
constexpr std::size_t rows_read_ahead = std::size_t{1} << 14;

}  // namespace

ReadAhead::ReadAhead(std::unique_ptr<EventSource> source, ReadContext& context)
    : source_(std::move(source)),
      context_(context),
      rules_(source_->clock_rules()),
      began_(steady_now()),
      buffer_(rows_read_ahead),
      reading_(std::async(std::launch::async, [this] {
        const std::size_t count = source_->read(buffer_.span());
        rows_ = buffer_.span().first(count);
        is_empty_ = count == 0;
        ended_ = steady_now();
      })) {}

ReadAhead::~ReadAhead() {
  if (reading_.valid() && !wait(0)) context_.stop = true;
}

std::size_t ReadAhead::read(EventSpan out) {
  if (reading_.valid()) reading_.get();
  if (is_empty_) return 0;
  return rows_.count != 0 ? move_rows(rows_, out) : source_->read(out);
}

void ReadAhead::let_go(IdleSymbols& idle) {
  idle.keep(rows_);
  source_->let_go(idle);
}

bool ReadAhead::wait(Nanos patience) const {
  return reading_.wait_for(std::chrono::nanoseconds(patience)) == std::future_status::ready;
}

Nanos ReadAhead::head_start() const {
  return (wait(0) && ended_ != never ? ended_ : steady_now()) - began_;
}

}  // namespace tapewarp
