#include "replay/inputs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "core/thread_pool.hpp"
#include "feeds/open_decoder.hpp"
#include "feeds/tables/bars/bar_fit.hpp"
#include "feeds/tables/bars/bar_length.hpp"
#include "feeds/tables/bars/repeated_bars.hpp"
#include "feeds/tables/lacked_headings.hpp"
#include "feeds/tables/running_values.hpp"
#include "replay/clock_rules.hpp"
#include "replay/columnar_file.hpp"
#include "replay/deferred_source.hpp"
#include "replay/factor_files.hpp"
#include "replay/filter.hpp"
#include "replay/input_files.hpp"
#include "replay/join.hpp"
#include "replay/jump_guard.hpp"
#include "replay/merge.hpp"
#include "replay/pacer.hpp"
#include "replay/read_buffer.hpp"
#include "replay/table_sort.hpp"
#include "replay/tape/plain_file.hpp"
#include "replay/tape/reader.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

/// Past this, memory is the limit and more threads only take cores from the back end.
constexpr unsigned max_tape_threads = 16;
constexpr std::size_t min_chunk_ticks = std::size_t{1} << 14;
/// Each input holds a descriptor and buffers, and a market may come as a file for each symbol and day.
constexpr std::size_t max_opened_at_once = 16;
constexpr std::size_t max_read_at_once = 32;

struct Input {
  std::string name;
  std::unique_ptr<EventSource> source;
  bool is_table = false;
  bool has_running_values = false;
  bool has_only_quotes = false;
  /// A tape gives all its further columns, and a table only those asked for.
  bool has_unasked_columns = false;
  bool may_wait = false;
  std::uint64_t work = 0;
  std::optional<Nanos> earliest;  ///< of a stream that is opened later
  TapeHeader tape;                ///< for what is no tape: run 0, and a stream's rules
};

/// Inputs that are read one after another: the parts of a run, or tables that are sorted as one.
using Group = std::vector<Input>;

void check(const std::vector<std::string>& paths, const InputOptions& options) {
  if (paths.empty()) throw UsageError("no input was named; `-` is stdin");
  if (std::ranges::count_if(paths, is_stdin) > 1) throw UsageError("stdin can be read only once");
  if (options.from && options.to && *options.from >= *options.to) {
    throw UsageError(
        fmt::format("--from {} is not before --to {}", format_time(*options.from), format_time(*options.to)));
  }
  if (!std::isfinite(options.speed) || options.speed < 0) {
    throw UsageError(fmt::format("--speed must be max or a positive factor, not {}", options.speed));
  }
  for (const std::string& name : options.symbols) {
    if (const char* fault = symbol_fault(name)) throw UsageError(fmt::format("--symbols: {}", fault));
  }
  if (options.read.format != "tape") check_read_options(options.read);
}

/// Opens files as sources. Sources that are opened later share it.
class Opener {
 public:
  Opener(const InputOptions& options, std::size_t files, SymbolTable& symbols, ReadContext& context)
      : read_(options.read),
        is_alone_(files == 1 && !options.read.lacked),
        hopeful_inputs_(std::make_shared<std::size_t>(files)),
        threads_(options.threads),
        spans_(options.spans),
        sequence_(options.sequence != nullptr ? *options.sequence : own_sequence_),
        symbols_(symbols),
        context_(context) {}

  Input open(const InputFile& file) { return open(file, symbols_, context_); }

  /// Checks the start of the file, and leaves its warnings and counts for when it is read.
  static Input open_later(const std::shared_ptr<Opener>& self, const InputFile& file) {
    ReadContext trial;
    SymbolTable trial_symbols;
    Input input = self->open(file, trial_symbols, trial);
    if (!input.is_table) input.earliest = earliest_at_start(*input.source);
    const std::uint64_t work = trial.counts.work_total;
    self->context_.counts.work_total += work;
    input.source = defer(input.source->clock_rules(), [self, file, work] {
      self->context_.counts.work_total -= work;  // opening adds it again
      return self->open(file).source;
    });
    return input;
  }

 private:
  static Nanos earliest_at_start(EventSource& source) {
    const EventBuffer buffer(1024);
    const Nanos* times = buffer.span().time();
    const std::size_t count = source.read(buffer.span());
    return count == 0 ? min_time : *std::min_element(times, times + count);
  }

  Input open(const InputFile& file, SymbolTable& symbols, ReadContext& context) {
    std::unique_ptr<PlainFile> plain = file.is_unpacked() ? nullptr : PlainFile::open(file.name);
    Input input{.name = file.name, .may_wait = !file.can_reopen};
    if (plain && is_tape(plain->peek(tape_magic.size()))) {
      const unsigned threads = threads_ != 0 ? threads_ : available_cores();
      if (!pool_) pool_ = std::make_shared<ThreadPool>(std::min(threads, max_tape_threads));
      open_tape(std::move(plain), input, symbols, context);
      return input;
    }
    plain.reset();

    const std::uint64_t work_before = context.counts.work_total;
    std::unique_ptr<ByteSource> bytes = file.open(context);
    TableSetting setting{!is_stdin(file.name), file.inner_path,
                         file.beside ? file.beside->open(context) : nullptr};
    setting.is_named_file = file.can_reopen && file.inner_path.empty();
    setting.threads = threads_;
    setting.is_alone = is_alone_;
    setting.hopeful_inputs = hopeful_inputs_;
    input.name = bytes->name();
    input.work = context.counts.work_total - work_before;
    if (read_.format == "tape" || is_tape(bytes->peek(tape_magic.size()))) {
      open_tape(std::move(bytes), input, symbols, context);
    } else {
      const auto format = columnar_format(bytes->peek(columnar_magic_bytes));
      Decoder decoder = format
                            ? open_columnar(*format, file, std::move(bytes), read_, setting, symbols, context)
                            : open_decoder(std::move(bytes), read_, symbols, context, std::move(setting));
      input.source = std::move(decoder.source);
      if (!decoder.is_table) {
        fit(input, symbols);
      } else if (is_stdin(file.name)) {
        input.source = without_repeats(std::move(input.source), read_, false, symbols, context);
      }
      input.is_table = decoder.is_table && !is_stdin(file.name);
      input.has_running_values = decoder.has_running_values;
      input.has_only_quotes = decoder.has_only_quotes;
    }
    return input;
  }

  template <class Bytes>
  void open_tape(std::unique_ptr<Bytes> bytes, Input& input, SymbolTable& symbols, ReadContext& context) {
    TapeReadOptions options{.skip_bad = read_.skip_bad, .pool = pool_};
    if (const auto span = spans_.find(input.name); span != spans_.end()) options.span = span->second;
    auto reader = std::make_unique<TapeReader>(std::move(bytes), std::move(options), symbols, context);
    input.tape = reader->header();
    input.has_unasked_columns = reader->may_have_further();
    // A trial reads out of turn.
    if (input.tape.run != 0 && &context == &context_) reader->follow(sequence_.migrations[input.tape.run]);
    input.source = std::move(reader);
    // A run of the daemon replays as it ran.
    if (input.tape.run == 0) fit(input, symbols);
  }

  void fit(Input& input, const SymbolTable& symbols) const {
    if (read_.framing) input.source = fit_bars(std::move(input.source), read_.framing, symbols, input.name);
  }

  ReadOptions read_;
  bool is_alone_;
  std::shared_ptr<std::size_t> hopeful_inputs_;
  unsigned threads_;
  std::map<std::string, TapeSpan> spans_;
  InputSequence own_sequence_;
  InputSequence& sequence_;
  SymbolTable& symbols_;
  ReadContext& context_;
  std::shared_ptr<ThreadPool> pool_;
};

/// Sorting neighbouring tables as one gives what merging them would, in one buffer and one temporary file.
void add_to_group(std::vector<Group>& groups, Input input) {
  const auto is_same_run = [&](const Group& other) { return other[0].tape.run == input.tape.run; };
  auto group = input.tape.run != 0 ? std::ranges::find_if(groups, is_same_run) : groups.end();
  if (input.is_table && !groups.empty() && groups.back()[0].is_table) group = groups.end() - 1;
  (group != groups.end() ? *group : groups.emplace_back()).push_back(std::move(input));
}

/// The numbers give the order that the names were recorded in, and still do if someone has renamed a part.
void order_parts(Group& parts, const ReadContext& context) {
  std::ranges::stable_sort(parts, {}, [](const Input& input) { return input.tape.part; });
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const Input& before = parts[i - 1];
    const Input& after = parts[i];
    if (after.tape.part == before.tape.part) {
      throw UsageError(fmt::format("{} and {} are both part {} of one recording", before.name, after.name,
                                   after.tape.part));
    }
    if (after.tape.part != before.tape.part + 1) {
      context.warn(fmt::format("a part of the recording is missing between {} (part {}) and {} (part {})",
                               before.name, before.tape.part, after.name, after.tape.part));
    }
  }
}

ClockRules rules_of(const Group& group, const ClockRules& chosen) {
  if (group[0].is_table) return ClockRules::table();
  std::vector<ClockRules> rules;
  for (const Input& input : group) rules.push_back(with_choices(input.tape.rules, chosen));
  return largest_rules(rules);
}

std::unique_ptr<EventSource> assemble(Group& group, ClockRules rules,
                                      const std::shared_ptr<EventFilter>& filter, SortLimits limits,
                                      bool reject_jumps, const ReadOptions& read, const SymbolTable& symbols,
                                      ReadContext& context) {
  std::vector<std::unique_ptr<EventSource>> parts;
  std::uint64_t work = 0;
  // A quote with the time of a trade is the book after it.
  std::stable_partition(group.begin(), group.end(),
                        [](const Input& input) { return !input.has_only_quotes; });
  for (Input& input : group) {
    parts.push_back(std::move(input.source));
    work += input.work;
  }
  std::unique_ptr<EventSource> source = join(std::move(parts), rules, context);
  // A selection must not hide the rows that later ones build on.
  const bool resolves = std::ranges::any_of(group, &Input::has_running_values);
  if (resolves) source = resolve_running_values(sort_table(std::move(source), work, context, limits));
  if (filter) source = filter_ticks(std::move(source), filter, context);
  if (group[0].is_table) {
    if (!resolves) source = sort_table(std::move(source), work, context, limits);
    return without_repeats(std::move(source), read, true, symbols, context);
  }
  if (!reject_jumps || rules.max_jump == never) return source;
  return guard_jumps(std::move(source), rules.grace.value_or(default_grace),
                     rules.max_jump.value_or(default_max_jump), group[0].name, context,
                     std::ranges::any_of(group, &Input::has_unasked_columns));
}

}  // namespace

std::unique_ptr<EventSource> without_repeats(std::unique_ptr<EventSource> tables, const ReadOptions& options,
                                             bool are_sorted, const SymbolTable& symbols,
                                             ReadContext& context) {
  if (parse_bar_length(options.bar_length) == 0) return tables;
  const auto input = are_sorted ? RepeatedBars::Input::sorted : RepeatedBars::Input::unsorted;
  return replace_repeated_bars(std::move(tables), std::make_shared<RepeatedBars>(input), symbols, context);
}

std::unique_ptr<EventSource> open_inputs(const std::vector<std::string>& paths, const InputOptions& options,
                                         SymbolTable& symbols, ReadContext& context) {
  check(paths, options);
  std::shared_ptr<EventFilter> own_filter;
  std::shared_ptr<EventFilter>& filter = options.sequence != nullptr ? options.sequence->filter : own_filter;
  if (!filter && (options.from || options.to || !options.symbols.empty())) {
    filter = std::make_shared<EventFilter>(options.from, options.to, options.symbols, symbols);
  }

  const std::vector<InputFile> files = list_input_files(paths, options.read, context);
  const bool are_many = files.size() > max_opened_at_once;
  InputOptions for_each_file = options;
  const auto lacked = files.size() > 1 && !options.read.lacked ? std::make_shared<LackedHeadings>() : nullptr;
  if (lacked) for_each_file.read.lacked = lacked;
  const auto opener = std::make_shared<Opener>(for_each_file, files.size(),
                                               filter ? filter->input_symbols() : symbols, context);
  std::vector<Group> groups;
  for (const InputFile& file : files) {
    if (context.stop && !groups.empty()) break;
    Input input = are_many && file.can_reopen ? Opener::open_later(opener, file) : opener->open(file);
    if (options.sequence != nullptr && !input.has_only_quotes) options.sequence->may_have_trades = true;
    add_to_group(groups, std::move(input));
  }
  if (lacked && !context.stop && !lacked->fault().empty()) throw Error(lacked->fault());

  // Tables that are sorted apart share the memory of one.
  const std::size_t sorts =
      std::ranges::count_if(groups, [](const Group& group) { return group[0].is_table; });
  SortLimits limits{.threads = sorts == 1 ? options.threads : 1};
  limits.chunk_ticks = std::max(limits.chunk_ticks / std::max<std::size_t>(sorts, 1), min_chunk_ticks);
  // Wide rows take no more of it than narrow ones.
  limits.chunk_ticks = limits.chunk_ticks * usual_row_bytes /
                       (usual_row_bytes + options.read.extra_columns.size() * sizeof(double));

  const auto read = std::make_shared<const ReadOptions>(options.read);
  std::vector<MergeInput> inputs;
  inputs.reserve(groups.size());
  const auto seats =
      std::make_shared<Seats>(std::min<std::size_t>(max_read_at_once, sysconf(_SC_OPEN_MAX) / 2), context);
  for (Group& group : groups) {
    if (group[0].tape.run != 0) order_parts(group, context);
    const ClockRules rules = rules_of(group, options.chosen);
    MergeInput& input = inputs.emplace_back();
    const bool is_unopened = std::ranges::none_of(group, &Input::may_wait);
    input.may_wait = !group[0].is_table && !is_unopened;
    input.earliest = group[0].earliest;
    const auto open = [group = std::make_shared<Group>(std::move(group)), rules, filter, limits,
                       reject_jumps = options.reject_jumps, read, &symbols, &context] {
      return assemble(*group, rules, filter, limits, reject_jumps, *read, symbols, context);
    };
    input.source = groups.size() > max_opened_at_once && is_unopened ? defer(rules, open, seats) : open();
  }
  std::unique_ptr<EventSource> source =
      with_factor_files(merge_by_time(std::move(inputs), context, Ties::quotes_last), files, symbols);
  if (options.speed == 0) return source;
  return pace(std::move(source), options.speed, context, std::make_unique<Stopwatch>(), options.paced_from);
}

}  // namespace tapewarp
