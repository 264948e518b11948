#include "runtime/record/sent_count.hpp"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "runtime/record/boot_id.hpp"

namespace tapewarp {
namespace {

Nanos wall_time_of_sending() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

SentCount::SentCount(const RecordFolder& folder, std::uint64_t run)
    : file_(folder.path_of(RecordFolder::sent), O_RDWR | O_CREAT), stored_{run, boot_id()} {
  Stored found;
  const std::size_t bytes = file_.read(sizeof found).copy(reinterpret_cast<char*>(&found), sizeof found);
  if (bytes < offsetof(Stored, lead) || found.run != run) return;
  reliable_ = found.boot == stored_.boot || found.closed != 0;
  stored_ = {run, stored_.boot, found.count, found.lead, found.unsure_until};
  // The power went before now.
  if (!reliable_) stored_.unsure_until = std::max(found.unsure_until, wall_time_of_sending() + found.lead);
}

void SentCount::set(std::uint64_t count) {
  stored_.count = count;
  store(false);
}

void SentCount::allow(Nanos time) {
  newest_ = std::max(newest_, time);
  const Nanos lead = newest_ - wall_time_of_sending();
  // A feed that is behind by hours will catch up, but one of another day is a recording.
  const Nanos enough = (lead > -day ? std::max<Nanos>(lead, 0) : lead) + margin_;
  if (lead > stored_.lead) {
    stored_.lead = enough;
    // So a feed that is faster than real time waits for the disk less and less often.
    margin_ = std::min(2 * margin_, 365 * day);
    store(true);
  } else if (enough < stored_.lead - minute) {
    stored_.lead = enough;
    store(false);
  }
}

void SentCount::close() {
  stored_.closed = 1;
  store(true);
}

void SentCount::store(bool syncs) {
  file_.write_at(0, {reinterpret_cast<const char*>(&stored_), sizeof stored_});
  // The disk may still say that the count is closed.
  if (!std::exchange(has_stored_, true) || syncs) file_.sync();
}

}  // namespace tapewarp
