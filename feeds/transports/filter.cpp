#include "feeds/transports/filter.hpp"

#include <fmt/core.h>

#include "feeds/transports/buffered_source.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

class FilteredSource final : public BufferedSource {
 public:
  FilteredSource(std::unique_ptr<ByteSource> input, std::unique_ptr<Codec> codec, ReadContext& context)
      : BufferedSource(input->name()),
        input_(std::move(input)),
        codec_(std::move(codec)),
        context_(context) {}

  std::string_view inner_name() const override { return input_->inner_name(); }

 private:
  std::size_t fill(std::span<char> out) override {
    // The codec may hold output back, so it is asked before there is any wait for input.
    for (std::size_t wanted = 0;;) {
      const std::string_view held = input_->peek(wanted);
      if (held.size() < wanted || context_.stop) return finish(held.empty());
      std::string_view unread = held;
      std::span<char> room = out;
      try {
        codec_->convert(unread, room);
      } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", name(), error.what()));
      }
      input_->consume(held.size() - unread.size());
      if (room.size() < out.size()) return out.size() - room.size();
      wanted = unread.size() < held.size() ? 0 : held.size() + 1;
    }
  }

  bool fill_would_wait(std::size_t /*count*/) override {
    // There is no telling how much input some output takes.
    return input_->would_wait(std::size_t{1} << 40);
  }

  std::size_t finish(bool all_read) {
    if (input_->cut_short() || context_.stop) {
      mark_cut_short();
    } else if (!all_read || !codec_->at_boundary()) {
      mark_cut_short();
      warn_cut_short(*this, context_);
    }
    return 0;
  }

  std::unique_ptr<ByteSource> input_;
  std::unique_ptr<Codec> codec_;
  ReadContext& context_;
};

}  // namespace

std::unique_ptr<ByteSource> filter(std::unique_ptr<ByteSource> input, std::unique_ptr<Codec> codec,
                                   ReadContext& context) {
  return std::make_unique<FilteredSource>(std::move(input), std::move(codec), context);
}

void warn_cut_short(const ByteSource& source, ReadContext& context) {
  context.warn(
      fmt::format("{}: the file is cut short (truncated); reading all that is whole", source.name()));
}

}  // namespace tapewarp
