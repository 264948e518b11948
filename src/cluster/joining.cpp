#include "cluster/joining.hpp"

#include <filesystem>

#include "cluster/checkpoint_store.hpp"
#include "cluster/log/bookmark.hpp"
#include "cluster/membership.hpp"
#include "cluster/nats/retry.hpp"
#include "runtime/record/recorder.hpp"
#include "runtime/record/seal.hpp"

namespace tapewarp {
namespace {

namespace fs = std::filesystem;

constexpr Nanos patience_with_former_log = 10 * second;

std::optional<LogEnd> find_end(JetStream& log) {
  const std::optional<JetStream::Range> range = log.range();
  if (!range) return std::nullopt;
  if (range->last == 0) return LogEnd{*range};
  // The replica that answers may be a moment behind.
  for (int tries = 0; tries < 3; ++tries) {
    if (const auto last = log.get(range->last)) return LogEnd{*range, decode_entry(last->data())};
  }
  return std::nullopt;
}

std::optional<std::uint64_t> recorded_run(const RecordFolder& folder) {
  const std::vector<RecordFile> tapes = folder.tapes();
  const auto start = tapes.empty() ? std::nullopt : read_part_start(tapes.front().path);
  return start ? std::optional(start->header.run) : std::nullopt;
}

[[noreturn]] void refuse_other_run(const RecordFolder& folder, const JoinOptions& options, std::uint64_t own,
                                   std::uint64_t run) {
  throw UsageError(fmt::format(
      "the folder '{}' holds the run {:016x}, and the cluster '{}' has the run {:016x}. Move the folder and "
      "the --out files away to join that cluster, or give the cluster a new name to go on with this "
      "recording",
      folder.path(), own, options.cluster.name, run));
}

/// Under a mistyped name, a run would have two leaders that no log keeps apart. `former` has the name that
/// the folder had.
void refuse_second_leader(const RecordFolder& folder, const ClusterConfig& former, std::uint64_t run,
                          const std::atomic<bool>& stop) {
  NatsConnection connection(former.servers);
  JetStream log(connection, log_stream_name(former));
  std::uint64_t seen = 0;
  for (Nanos deadline = steady_now() + patience_with_former_log; !stop && steady_now() < deadline;
       std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
    if (log.exists() == false) return;
    const std::optional<LogEnd> end = find_end(log);
    if (!end) continue;
    const std::optional<LogEntry>& last = end->last;
    if (!last || last->run != run || last->kind == EntryKind::resignation || last->kind == EntryKind::end)
      return;
    if (seen == 0) {
      seen = end->range.last;
      deadline = steady_now() + former.lease;
      log_info(
          fmt::format("waiting for the lease of the cluster {}, which this recording was in", former.name));
    } else if (seen != end->range.last) {
      throw UsageError(fmt::format(
          "the folder '{}' belongs to the cluster '{}', which {} still leads. Correct `name`, or stop "
          "all daemons before you change it",
          folder.path(), former.name, last->node));
    }
  }
}

/// Checkpoints go first: without them, a start after a crash comes here again.
void set_recording_aside(const RecordFolder& folder, const JoinOptions& options, const Checkpoint& next) {
  const std::vector<RecordFile> tapes = folder.tapes();
  if (tapes.empty()) return;
  const std::string name = "until-" + fs::path(tapes.back().path).stem().string();
  const fs::path aside = fs::path(folder.path()) / name;
  fs::create_directory(aside);
  const auto move = [&](const fs::path& file) {
    if (fs::exists(file)) fs::rename(file, aside / file.filename());
  };
  for (const RecordFile& file : folder.checkpoints()) move(file.path);
  options.set_results_aside(name, next);
  for (const std::string_view file : RecordFolder::progress_files) move(folder.path_of(file));
  for (const RecordFile& file : tapes) move(file.path);
  log_warning(fmt::format(
      "the tapes and --out files so far cannot be continued, and are now in folders named {}", name));
}

/// It begins at part 2, so that nothing takes it for the whole of the run.
void begin_recording(const RecordFolder& folder, const JoinOptions& options, Checkpoint checkpoint) {
  const SymbolTable no_symbols;
  Recorder recorder(folder, options.record, no_symbols, checkpoint.run, 1);
  recorder.begin(checkpoint.opening, Onset::replace, checkpoint.engine);
  checkpoint.position = recorder.position();
  checkpoint.name_blocks = recorder.name_blocks();
  recorder.close();
  options.adopt(checkpoint);
  write_checkpoint(folder, checkpoint);
}

bool begin_from_store(const RecordFolder& folder, const JoinOptions& options, const JetStream::Range& range,
                      std::uint64_t origin, const std::atomic<bool>& stop) {
  // The folder removes a file of this name that a crash leaves.
  const std::string path = folder.checkpoint_path({}).append(unfinished_ending);
  const bool is_whole = CheckpointStore(options.cluster).download(path, [&] { return stop.load(); });
  std::optional<Checkpoint> checkpoint = is_whole ? read_checkpoint(path) : std::nullopt;
  fs::remove(path);
  const std::optional<LogPosition> position = checkpoint ? find_bookmark(checkpoint->feeds) : std::nullopt;
  if (!checkpoint || !position || position->origin != origin || position->sequence + 1 < range.first)
    return false;
  set_recording_aside(folder, options, *checkpoint);
  begin_recording(folder, options, std::move(*checkpoint));
  log_info(fmt::format("joining from the cluster's checkpoint at entry {}", position->sequence));
  return true;
}

void warn_of_few_replicas(const ClusterConfig& config, const JetStream::Range& range) {
  if (range.replicas >= config.servers.size()) return;
  log_warning(
      fmt::format("the cluster's log is kept on only {} of the {} servers, since no more were listed at its "
                  "founding. To have it on all, stop all daemons and give the cluster a new name",
                  range.replicas, config.servers.size()));
}

}  // namespace

LogEnd join_cluster(const JoinOptions& options, const RecordFolder& folder, LogWriter& writer,
                    const std::atomic<bool>& stop) {
  const ClusterConfig& config = options.cluster;
  NatsConnection connection(config.servers);
  JetStream log(connection, log_stream_name(config));
  const auto is_stopped = [&] { return stop.load(); };
  const std::optional<std::uint64_t> own_run = recorded_run(folder);
  Membership membership(folder);
  if (own_run && !membership.cluster().empty() && membership.cluster() != config.name) {
    // The former log may be damaged and never answer, so this one shows when the servers are up.
    retry("the cluster's log", connection, is_stopped, [&] { return log.exists(); });
    ClusterConfig former = config;
    former.name = membership.cluster();
    refuse_second_leader(folder, former, *own_run, stop);
  }
  if (stop) throw NotJoined();
  retry("the cluster's log", connection, is_stopped, [&] { return log.create(log_definition(config)); });

  std::uint64_t seen = 0;
  Nanos seen_at = 0;
  for (Nanos next_warning = steady_now() + second; !stop;) {
    const std::optional<LogEnd> end =
        retry("the cluster's log", connection, is_stopped, [&] { return find_end(log); });
    if (!end) break;
    const std::optional<LogEntry>& last = end->last;
    if (std::exchange(seen, end->range.last) != end->range.last) seen_at = steady_now();
    const bool is_founded = last && last->kind != EntryKind::founding;
    if (is_founded) {
      const bool is_other_run = own_run && *own_run != last->run;
      if (is_other_run && !membership.is_tentative()) refuse_other_run(folder, options, *own_run, last->run);
      const bool goes_on = !is_other_run && !options.is_anew && !folder.checkpoints().empty();
      if (goes_on || begin_from_store(folder, options, end->range, last->position.origin, stop)) {
        membership.set(config.name, false);
        warn_of_few_replicas(config, end->range);
        return *end;
      }
    } else if (!last || steady_now() - seen_at >= config.lease) {
      if (writer.claim(last ? last->position : LogPosition{}, 0, 0)) {
        if (!own_run) membership.set(config.name, true);
        return {};
      }
    }
    if (last && steady_now() >= next_warning) {
      log_info(fmt::format("waiting for {} to share a checkpoint", last->node));
      next_warning = steady_now() + 10 * second;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(is_founded ? 500 : 100));
  }
  throw NotJoined();
}

LogEnd await_cluster(const ClusterConfig& config, const std::atomic<bool>& stop) {
  NatsConnection connection(config.servers);
  JetStream log(connection, log_stream_name(config));
  const auto find_whole_end = [&]() -> std::optional<LogEnd> {
    std::optional<LogEnd> end = find_end(log);
    if (!end || (end->last && end->last->kind != EntryKind::founding && !end->last->has_more)) return end;
    connection.give_up_server("no leader has begun it");
    return std::nullopt;
  };
  const std::optional<LogEnd> end = retry(
      "the cluster's log", connection, [&] { return stop.load(); }, find_whole_end);
  if (!end) throw NotJoined();
  return *end;
}

}  // namespace tapewarp
