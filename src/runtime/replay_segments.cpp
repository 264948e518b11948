#include "runtime/replay_segments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "replay/input_files.hpp"
#include "runtime/record/folder.hpp"
#include "runtime/record/seal.hpp"

namespace tapewarp {
namespace {

namespace fs = std::filesystem;

struct Part {
  std::string path;
  PartStart start;
};

/// Such as `day.tape` or `day.tape.zst`.
bool is_tape_name(const fs::path& path) {
  return path.extension() == ".tape" ||
         (path.stem().extension() == ".tape" && path.extension() != unfinished_ending);
}

/// In recorded order, and empty unless they are all of one run.
std::vector<Part> parts_of_one_run(const std::vector<std::string>& files,
                                   const std::function<void(std::string_view)>& warn) {
  std::vector<Part> parts;
  bool mixed = false;
  for (const std::string& path : files) {
    // A crash can leave a last part without a whole header.
    std::error_code no_file;
    if (is_tape_name(path) && fs::file_size(path, no_file) < tape_header_bytes) continue;
    std::optional<PartStart> start = is_archive(path) ? std::nullopt : read_part_start(path);
    const bool in_run = start && start->header.run != 0;
    mixed = mixed || !in_run || (!parts.empty() && parts[0].start.header.run != start->header.run);
    if (in_run) parts.push_back({path, std::move(*start)});
  }
  std::ranges::stable_sort(parts, {}, [](const Part& part) { return part.start.header.part; });
  if (parts.empty() || !parts[0].start.opening) return {};
  if (!mixed) return parts;
  if (std::ranges::any_of(parts, [&](const Part& part) {
        return part.start.opening &&
               (part.start.opening->warm_up || part.start.opening->onset != Onset::goes_on ||
                part.start.opening->formulas != parts[0].start.opening->formulas);
      })) {
    warn(
        "beside other inputs, a run's tapes are plain ticks: its warm-up gives rows, and its reloads do not "
        "apply");
  }
  return {};
}

/// Null if they no longer compile, which need not stop a replay with other formulas.
std::shared_ptr<const Formulas> try_to_compile(const FormulaText& text, const std::string& origin) {
  try {
    return compile_recorded(text, origin);
  } catch (const Error&) {
    return nullptr;
  }
}

/// Whether the daemon ran these formulas before a file that they name, such as the attributes, was edited.
bool is_recorded_with_other_files(const std::vector<ReplaySegment>& segments, const FormulaText& given,
                                  const std::function<void(std::string_view)>& warn) {
  for (const ReplaySegment& segment : segments) {
    if (!segment.formulas) continue;
    FormulaText then = given;
    then.defaults = segment.formulas->text.defaults;
    std::string edited;
    for (auto& [name, content] : then.files) {
      const auto recorded = segment.formulas->text.files.find(name);
      if (recorded == segment.formulas->text.files.end() || recorded->second == content) continue;
      content = recorded->second;
      edited += (edited.empty() ? "" : ", ") + name;
    }
    const auto formulas = edited.empty() ? nullptr : try_to_compile(then, segment.files[0]);
    if (!formulas || !formulas->same_plan(*segment.formulas)) continue;
    warn(fmt::format(
        "the tapes hold {} as the daemon read it, and that applies. To try the edited file, give it "
        "another name",
        edited));
    return true;
  }
  return false;
}

bool is_daemons_own(const fs::path& name) {
  return std::ranges::count(RecordFolder::progress_files, name.native()) > 0;
}

}  // namespace

std::vector<std::string> with_tapes_of_folders(const std::vector<std::string>& paths,
                                               const std::function<void(std::string_view)>& warn) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code no_folder;
    if (path == "-" || !fs::is_directory(path, no_folder)) {
      files.push_back(path);
      continue;
    }
    const auto first = std::ssize(files);
    std::vector<std::string> others;
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      if (is_tape_name(entry.path())) {
        files.push_back(entry.path());
      } else if (!entry.is_directory(no_folder) && may_hold_ticks(entry.path().filename()) &&
                 !is_daemons_own(entry.path().filename())) {
        others.push_back(entry.path());
      }
    }
    if (std::ssize(files) == first) {
      files.push_back(path);
    } else if (warn && !others.empty()) {
      warn(fmt::format("{} stands for its tapes alone: passed over {}{}", path, std::ranges::min(others),
                       others.size() > 1 ? fmt::format(" and {} more", others.size() - 1) : ""));
    }
    std::sort(files.begin() + first, files.end());
  }
  return files;
}

std::vector<ReplaySegment> find_segments(const std::vector<std::string>& files, const Config& config,
                                         const std::function<void(std::string_view)>& warn) {
  const std::vector<Part> parts = parts_of_one_run(files, warn);
  if (parts.empty()) return {};

  std::vector<ReplaySegment> segments;
  std::vector<const Opening*> openings;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::optional<Opening>& opening = parts[i].start.opening;
    if (opening &&
        (openings.empty() || opening->onset != Onset::goes_on ||
         opening->formulas != openings.back()->formulas || opening->warm_up != openings.back()->warm_up)) {
      if (i > 0 && parts[i].start.header.part != parts[i - 1].start.header.part + 1) {
        warn(fmt::format("a part of the recording is missing between {} and {}", parts[i - 1].path,
                         parts[i].path));
      }
      openings.push_back(&*opening);
      segments.push_back(
          {{}, try_to_compile(opening->formulas, parts[i].path), opening->warm_up, opening->onset});
      segments.back().run = parts[i].start.header.run;
      segments.back().taped = opening->formulas;
      segments.back().compiled = segments.back().formulas;
    }
    segments.back().files.push_back(parts[i].path);
    segments.back().parts.push_back(parts[i].start.header.part);
  }

  const std::shared_ptr<const Formulas> given = formulas_of(config, 0);
  const auto is_given = [&](const std::shared_ptr<const Formulas>& formulas) {
    return formulas && formulas->same_plan(*given);
  };
  const auto was_given = [&](const Opening* opening) {
    FormulaText text = opening->formulas;
    return std::exchange(text.defaults, Defaults::current) != Defaults::current &&
           is_given(try_to_compile(text, ""));
  };
  const bool is_recorded = std::ranges::any_of(segments, is_given, &ReplaySegment::formulas) ||
                           std::ranges::any_of(openings, was_given) ||
                           is_recorded_with_other_files(segments, given->text, warn);
  if (!is_recorded) use_other_formulas(segments, config);
  for (ReplaySegment& segment : segments) {
    segment.is_recorded = is_recorded;
    if (!segment.formulas) segment.formulas = compile_recorded(segment.taped, segment.files[0]);
  }
  return segments;
}

void use_other_formulas(std::vector<ReplaySegment>& segments, const Config& config) {
  for (ReplaySegment& segment : segments) {
    // The actions are part of the market, whatever the formulas.
    Config other = config;
    if (other.plan.actions.file.empty() && segment.compiled)
      other.plan.actions = segment.compiled->plan.actions;
    segment.formulas = formulas_of(other, segment.taped.grace, segment.taped.late);
    segment.is_recorded = false;
  }
}

Config recorded_config(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (std::error_code fault; path != "-" && !fs::exists(path, fault))
      throw Error(fmt::format("cannot open {}: no such file or folder", path));
  }
  const std::vector<Part> parts = parts_of_one_run(with_tapes_of_folders(paths), [](std::string_view) {});
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (const std::optional<Opening>& opening = part->start.opening) {
      const FormulaText& text = opening->formulas;
      return parse_config(text.toml, part->path, text.files, text.defaults);
    }
  }
  throw UsageError("the input is no recording of the daemon, so it holds no formulas: give a configuration");
}

}  // namespace tapewarp
