#include "runtime/reload/taped_past.hpp"

#include <fmt/core.h>

#include <charconv>
#include <filesystem>

#include "feeds/transports/file.hpp"
#include "replay/tape/plain_file.hpp"
#include "runtime/record/seal.hpp"
#include "runtime/replay_segments.hpp"

namespace tapewarp {
namespace {

template <class Work>
auto blaming_part(std::uint32_t number, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw UnreadablePart(number, error.what());
  }
}

class PartSource final : public EventSource {
 public:
  PartSource(std::uint32_t number, std::unique_ptr<TapeReader> reader)
      : number_(number), reader_(std::move(reader)) {}

  std::size_t read(EventSpan out) override {
    return blaming_part(number_, [&] { return reader_->read(out); });
  }
  ClockRules clock_rules() const override { return reader_->clock_rules(); }
  void let_go(IdleSymbols& idle) override { reader_->let_go(idle); }

 private:
  std::uint32_t number_;
  std::unique_ptr<TapeReader> reader_;
};

}  // namespace

void TapedPast::list() {
  paths_.clear();
  // A tape sorts before its compressed copy, which may be unfinished.
  for (const std::string& path : with_tapes_of_folders({folder_})) {
    const std::string name = std::filesystem::path(path).filename();
    std::uint32_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (path != folder_ && number > 0) paths_.emplace(number, path);
  }
}

std::uint32_t TapedPast::first_usable(std::uint32_t lowest, std::uint32_t last) {
  std::uint32_t first = last + 1;
  try {
    while (first > lowest && !context_.stop) {
      const Onset onset = part(first - 1).opening.onset;
      --first;
      if (onset == Onset::afresh) break;
    }
  } catch (const UnreadablePart&) {
    return first;
  }
  return first;
}

TapedPast::Part TapedPast::part(std::uint32_t number) {
  std::error_code gone;
  if (!paths_.contains(number) || !std::filesystem::exists(paths_[number], gone)) list();
  return blaming_part(number, [&] {
    std::optional<PartStart> start = paths_.contains(number) ? read_part_start(paths_[number]) : std::nullopt;
    if (!start || !start->opening || start->header.run != run_ || start->header.part != number)
      throw Error(fmt::format("{} has no whole tape of part {}", folder_, number));
    return Part{number, paths_[number], std::move(*start->opening)};
  });
}

std::unique_ptr<EventSource> TapedPast::open(const Part& part, std::uint64_t begin, std::uint64_t end,
                                             SymbolTable& symbols,
                                             std::shared_ptr<version1::Migration>& migration) {
  return blaming_part(part.number, [&] {
    // A part that has been cut short must not pass for a whole one.
    context_.warn = [end](std::string_view warning) {
      if (end == 0) throw Error(std::string(warning));
    };
    const TapeReadOptions options{.span = {begin}};
    std::unique_ptr<TapeReader> reader;
    if (end > 0) {
      reader = std::make_unique<TapeReader>(std::make_unique<PlainFile>(part.path, end), options, symbols,
                                            context_);
    } else {
      reader = std::make_unique<TapeReader>(open_file(part.path, context_), options, symbols, context_);
    }
    reader->follow(migration);
    return std::make_unique<PartSource>(part.number, std::move(reader));
  });
}

}  // namespace tapewarp
