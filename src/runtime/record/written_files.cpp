#include "runtime/record/written_files.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <limits>

#include "runtime/record/boot_id.hpp"

namespace tapewarp {

WrittenFiles::WrittenFiles(const RecordFolder& folder, std::uint64_t run, bool goes_on)
    : folder_(folder),
      run_(run),
      boot_(boot_id()),
      file_(folder.path_of(RecordFolder::written), O_RDWR | O_CREAT) {
  const std::string bytes = file_.read(std::numeric_limits<std::uint64_t>::max());
  slots_.resize(bytes.size() / sizeof(Slot));
  bytes.copy(reinterpret_cast<char*>(slots_.data()), slots_.size() * sizeof(Slot));
  if (!goes_on || std::ranges::none_of(slots_, [&](const Slot& slot) { return slot.run == run; })) {
    slots_.clear();
    file_.truncate(0);
  }
  for (std::size_t place = 0; place < slots_.size(); ++place) {
    Slot& slot = slots_[place];
    if (slot.run == run) places_[slot.name] = place;
    // After a power cut, the count may have reached the disk though the rows have not.
    if (slot.boot != boot_) slot.entry.written = 0;
  }
}

std::optional<FileLedger::Entry> WrittenFiles::find(const std::string& name) const {
  const auto place = places_.find(checksum(name));
  return place == places_.end() ? std::nullopt : std::optional(slots_[place->second].entry);
}

void WrittenFiles::put(const std::string& name, const Entry& entry) {
  const auto [place, is_new] = places_.try_emplace(checksum(name), slots_.size());
  if (is_new) slots_.emplace_back();
  Slot& slot = slots_[place->second];
  needs_sync_ = needs_sync_ || is_new || slot.entry.start.serial != entry.start.serial;
  slot = {run_, boot_, place->first, entry};
  file_.write_at(place->second * sizeof slot, {reinterpret_cast<const char*>(&slot), sizeof slot});
}

void WrittenFiles::sync() {
  if (!std::exchange(needs_sync_, false)) return;
  file_.sync();
  if (!std::exchange(is_named_, true)) folder_.sync();
}

std::string WrittenFiles::keep(const std::string& name, std::string_view bytes) {
  const std::filesystem::path cut = std::filesystem::path(folder_.path()) / "cut";
  std::filesystem::create_directory(cut);
  const DiskFile kept(cut / name, O_WRONLY | O_CREAT);
  kept.write_at(std::filesystem::file_size(kept.path()), bytes);
  kept.sync();
  return kept.path();
}

}  // namespace tapewarp
