#include "cluster/checkpoint_store.hpp"

#include <fcntl.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <utility>

#include "cluster/nats/json_fields.hpp"
#include "cluster/nats/retry.hpp"
#include "runtime/record/disk_file.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

constexpr std::string_view object_name = "checkpoint";
constexpr std::string_view awaited_store = "the cluster's store of checkpoints";
constexpr std::size_t most_chunk_bytes = std::size_t{256} << 10;
/// A chunk that is still missing then has been replaced.
constexpr Nanos patience_with_chunk = 5 * second;
constexpr auto between_checks = std::chrono::seconds(2);

std::string base64url(std::string_view bytes) {
  std::string text(4 * ((bytes.size() + 2) / 3), '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

class ObjectDigest {
 public:
  ObjectDigest() { EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr); }
  void add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }
  std::string finish() {
    std::array<char, 32> sum{};
    EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(sum.data()), nullptr);
    return "SHA-256=" + base64url({sum.data(), sum.size()});
  }

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

CheckpointStore::CheckpointStore(const ClusterConfig& config)
    : config_(config),
      bucket_("tapewarp_" + config.name),
      connection_(config.servers),
      stream_(connection_, "OBJ_" + bucket_) {}

std::string CheckpointStore::subject(char family, std::string_view last) const {
  return fmt::format("$O.{}.{}.{}", bucket_, family, last);
}

/// The one that is replaced stays until the next upload, for those who are downloading it.
bool CheckpointStore::drop_older_objects() {
  const auto head = stream_.get_last(subject('M', base64url(object_name)));
  if (!head) return true;
  const auto first = stream_.get_next(subject('C', JsonFields(head->data()).text("/nuid")), 1);
  return !first || stream_.purge(JetStream::sequence_of(*first));
}

bool CheckpointStore::upload(const std::string& path, const GivesUp& gives_up) {
  uploaded_id_.clear();
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Error("cannot read " + path);
  const auto insist = [&](const auto& attempt) {
    return static_cast<bool>(retry(awaited_store, connection_, gives_up, attempt));
  };
  const JetStream::Definition definition{{subject('C', ">"), subject('M', ">")},
                                         config_.servers.size(),
                                         -1,
                                         R"(,"discard":"new","allow_rollup_hdrs":true)"};
  if (!insist([&] { return stream_.create(definition) && drop_older_objects(); })) return false;

  const std::string inbox = NatsConnection::new_inbox();
  const std::string id = inbox.substr(inbox.find('.') + 1);
  std::string room(std::min(most_chunk_bytes, connection_.max_payload() / 2), '\0');
  ObjectDigest digest;
  std::uint64_t size = 0;
  std::uint64_t chunks = 0;
  for (; file.read(room.data(), std::ssize(room)).gcount() > 0; ++chunks) {
    const std::string_view chunk(room.data(), file.gcount());
    const std::vector<NatsHeader> once{{"Nats-Msg-Id", fmt::format("{}-{}", id, chunks)}};
    if (gives_up() || !insist([&] { return stream_.append(subject('C', id), chunk, once); })) return false;
    digest.add(chunk);
    size += chunk.size();
  }
  if (file.bad()) throw Error("cannot read " + path);

  const std::string head = fmt::format(
      R"({{"name":"{}","bucket":"{}","nuid":"{}","size":{},"chunks":{},"digest":"{}","options":{{"max_chunk_size":{}}}}})",
      object_name, bucket_, id, size, chunks, digest.finish(), room.size());
  const std::vector<NatsHeader> in_place{{"Nats-Rollup", "sub"}};
  if (!insist([&] { return stream_.append(subject('M', base64url(object_name)), head, in_place); }))
    return false;
  uploaded_path_ = path;
  uploaded_id_ = id;
  return true;
}

std::string CheckpointStore::overwritten() {
  if (uploaded_id_.empty()) return {};
  const auto head = stream_.get_last(subject('M', base64url(object_name)));
  return head && JsonFields(head->data()).text("/nuid") != uploaded_id_ ? uploaded_path_ : "";
}

bool CheckpointStore::download(const std::string& path, const GivesUp& gives_up) {
  const auto head = stream_.get_last(subject('M', base64url(object_name)));
  if (!head) return false;
  const JsonFields object(head->data());
  const std::string chunks = subject('C', object.text("/nuid"));
  const DiskFile file(path, O_WRONLY | O_CREAT | O_TRUNC);
  ObjectDigest digest;
  std::uint64_t size = 0;
  std::uint64_t sequence = 0;
  for (std::int64_t left = object.number("/chunks"); left > 0; --left) {
    const Nanos deadline = steady_now() + patience_with_chunk;
    const auto chunk = retry(
        awaited_store, connection_, [&] { return gives_up() || steady_now() >= deadline; },
        [&] { return stream_.get_next(chunks, sequence + 1); });
    if (!chunk || gives_up()) return false;
    sequence = JetStream::sequence_of(*chunk);
    file.write_at(size, chunk->data());
    size += chunk->data().size();
    digest.add(chunk->data());
  }
  return digest.finish() == object.text("/digest");
}

CheckpointUploader::CheckpointUploader(CheckpointStore& store)
    : store_(store), thread_([this](const std::stop_token& stop) { upload_offered(stop); }) {}

void CheckpointUploader::offer(std::string path) {
  const std::scoped_lock lock(mutex_);
  path_ = std::move(path);
  offered_.notify_one();
}

void CheckpointUploader::upload_offered(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (true) {
    offered_.wait_for(lock, stop, between_checks, [&] { return !path_.empty(); });
    if (stop.stop_requested()) return;
    std::string path = std::exchange(path_, {});
    lock.unlock();
    try {
      if (path.empty()) path = store_.overwritten();
      if (!path.empty()) store_.upload(path, [&] { return stop.stop_requested(); });
    } catch (const Error& error) {
      log_warning(fmt::format("a checkpoint was not shared with the cluster: {}", error.what()));
    }
    lock.lock();
  }
}

}  // namespace tapewarp
