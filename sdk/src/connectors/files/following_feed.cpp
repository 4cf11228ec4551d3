#include "connectors/files/following_feed.h"

#include <xxhash.h>

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/paths.h"
#include "connectors/files/compression.h"
#include "connectors/files/rotation.h"

namespace millrace {
namespace {

constexpr Duration kScanPeriod = 50ms;
/// A copy, compressed or not, is taken to be whole once it has not changed for this long.
constexpr Duration kCopyPatience = 2s;
constexpr Duration kTruncationPatience = 1min;
/// A writer may go on with a file that was rotated away until it is told.
constexpr Duration kWriterPatience = 5s;
constexpr Duration kMemoryOfDeparted = 10min;
constexpr std::size_t kMostDeparted = 1000;
constexpr std::size_t kLongestFirstLine = 1024;

Timestamp toTimestamp(const timespec& time) {
  return Timestamp(std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_nsec / 1000));
}

/// Since it was last written or renamed.
Duration quietOf(const struct stat& status) { return std::chrono::system_clock::now() - toTimestamp(status.st_ctim); }

/// Null if it has gone since it was seen.
std::unique_ptr<FollowedFile> openIfThere(const std::string& path, std::uint64_t inode) {
  try {
    auto file = std::make_unique<FollowedFile>(path);
    return file->identity.inode() == inode ? std::move(file) : nullptr;
  } catch (const Error&) {
    // Rotation moves fast, and may have put another file in its place.
    struct stat status{};
    if (::stat(path.c_str(), &status) == 0 && status.st_ino == inode) throw;
    return nullptr;
  }
}

}  // namespace

FollowingFeed::FollowingFeed(const FileInput::Options& options, fs::path base, Timestamp began, bool isFormatGuessed,
                             TaskContext& task, SplitPositions& positions)
    : options_(options),
      base_(std::move(base)),
      began_(began),
      isFormatGuessed_(isFormatGuessed),
      task_(task),
      positions_(positions) {
  for (const auto& [name, position] : positions) {
    Departed saved{{}, static_cast<std::uint64_t>(position)};
    if (!saved.identity.ParseFromString(name)) fail("the positions of the followed files are damaged");
    // After a rescale, every task has the positions of all.
    if (!isOwn(saved.identity)) continue;
    saved.identity.gone_unix_ms() != 0 ? departed_.push_back(saved) : restored_.push_back(saved);
  }
  // So that a task with no files is idle.
  task.openSplit();
  scan();
}

void FollowingFeed::save() {
  positions_.clear();
  const auto add = [&](const auto& file) {
    positions_[file.identity.SerializeAsString()] = static_cast<std::int64_t>(file.position);
  };
  for (const auto& [inode, file] : files_) add(*file);
  std::ranges::for_each(departed_, add);
  std::ranges::for_each(restored_, add);
}

FollowingFeed::Sightings FollowingFeed::look() const {
  Sightings sightings;
  const auto add = [&](const std::string& path, const auto& isOfInterest, bool isWanted) {
    Sighting sighting{path, {}, isWanted};
    if (::stat(path.c_str(), &sighting.status) != 0 || !S_ISREG(sighting.status.st_mode) ||
        !isOfInterest(sighting.status))
      return;
    const Sighting& first = sightings.emplace(sighting.status.st_ino, sighting).first->second;
    if (first.status.st_dev != sighting.status.st_dev)
      failFatally("'{}' and '{}' are on different file systems; follow each with an input of its own", first.path,
                  path);
  };
  std::set<std::string, std::less<>> wanted;
  for (std::string& path : currentFiles(base_, options_.path))
    add(*wanted.insert(std::move(path)).first, [](auto&) { return true; }, true);

  std::set<std::string, std::less<>> originals = wanted;
  std::set<std::uint64_t> inodes;
  std::set<fs::path> directories;
  const auto know = [&](const pb::FollowedFile& known) {
    originals.insert(known.first_path());
    inodes.insert(known.inode());
    directories.insert(fs::path(known.path()).parent_path());
  };
  for (const auto& [inode, file] : files_) know(file->identity);
  for (const Departed& saved : restored_) know(saved.identity);
  for (const Departed& gone : departed_) originals.insert(gone.identity.first_path());
  if (!fs::is_directory(base_ / options_.path)) originals.insert(base_ / options_.path);
  for (const std::string& path : originals) directories.insert(fs::path(path).parent_path());
  for (const fs::path& directory : directories) {
    for (const std::string path : listDirectory(directory)) {
      if (wanted.contains(path)) continue;
      const bool isRotated = std::ranges::any_of(
          originalsOf(path), [&](const std::string& original) { return originals.contains(original); });
      add(path, [&](const struct stat& status) { return isRotated || inodes.contains(status.st_ino); }, false);
    }
  }
  return sightings;
}

void FollowingFeed::noteTruncation(const pb::FollowedFile& identity, std::uint64_t position) {
  task_.logger().warn(fmt::format("'{}' was truncated or rewritten after byte {}; reading it again from its start",
                                  identity.path(), position));
  task_.counter("truncated-files").add();
  departed_.push_back({identity, position});
  departed_.back().identity.set_gone_unix_ms(unixMillis());
}

void FollowingFeed::reopen(const Sightings& sightings) {
  std::erase_if(restored_, [&](const Departed& saved) {
    const auto sighting = sightings.find(saved.identity.inode());
    if (sighting == sightings.end()) {
      departed_.push_back(saved);
      return true;
    }
    std::unique_ptr<FollowedFile> file = openIfThere(sighting->second.path, sighting->first);
    if (!file) return false;
    file->identity = saved.identity;
    file->position = saved.position;
    files_[sighting->first] = std::move(file);
    return true;
  });
}

bool FollowingFeed::seemsComplete(const struct stat& status, bool isRotated) const {
  const Duration quiet = quietOf(status);
  return status.st_nlink == 0 || (isRotated && quiet >= kWriterPatience) ||
         (options_.completeAfter > 0ms && quiet >= options_.completeAfter);
}

bool FollowingFeed::inherit(FollowedFile& file) {
  const std::string& path = file.identity.path();
  const auto isCopyOf = [&](const Departed& gone) {
    const pb::FollowedFile& known = gone.identity;
    if (known.first_line() != file.identity.first_line()) return false;
    // Under the same name, only a file that has just taken the other's place is not a new one.
    if (known.path() == path && !file.isCompressed()) return known.gone_unix_ms() == 0 && file.continues(known);
    // A copy was written before its original went. Compressing it keeps that time.
    const bool wasWrittenBefore = known.gone_unix_ms() == 0 ||
                                  toTimestamp(file.status().st_mtim).time_since_epoch() <= known.gone_unix_ms() * 1ms;
    const bool isRotation = withoutCompression(path) == known.path() ||
                            (!originalsOf(path).empty() && areGenerations(known.first_path(), path));
    // A copy may lack the last lines that were read, and then has no end to compare.
    const bool hasEnd = !file.isCompressed() && static_cast<std::uint64_t>(file.status().st_size) >= known.size();
    return isRotation && (wasWrittenBefore || withoutCompression(path) == known.path()) &&
           (hasEnd ? file.continues(known) : file.startsLike(known));
  };
  const auto gone = std::ranges::find_if(departed_, isCopyOf);
  if (gone == departed_.end()) return false;
  const bool countsFileBytes = !file.isCompressed() && options_.encoding.empty();
  file.position =
      std::min(gone->position, countsFileBytes ? static_cast<std::uint64_t>(file.status().st_size) : UINT64_MAX);
  file.identity.set_first_path(gone->identity.first_path());
  task_.logger().info(
      fmt::format("'{}' is a copy of '{}', and is read on from byte {}", path, gone->identity.path(), file.position));
  const auto open = files_.find(gone->identity.inode());
  if (open != files_.end() && open->second->status().st_nlink == 0) files_.erase(open);
  departed_.erase(gone);
  return true;
}

bool FollowingFeed::consider(const Sighting& sighting) {
  std::unique_ptr<FollowedFile> file = openIfThere(sighting.path, sighting.status.st_ino);
  if (!file || sighting.status.st_size == 0) return file != nullptr;
  const Duration quiet = quietOf(file->status());
  if (file->isCompressed() && quiet < kCopyPatience) return false;
  const std::string head = file->readHead();
  const std::size_t firstLine = std::min(head.find('\n'), head.size());
  const bool isComplete = file->isCompressed() || seemsComplete(file->status(), !sighting.isWanted);
  if (firstLine == head.size() && firstLine < kLongestFirstLine && !isComplete) return false;
  file->identity.set_first_line(XXH3_64bits(head.data(), firstLine));
  if (!isOwn(file->identity)) return true;

  if (!inherit(*file)) {
    if (!sighting.isWanted && toTimestamp(sighting.status.st_mtim) < began_) return true;
    // Its original may be about to be truncated or deleted. Copying and truncating a large file takes a while.
    const auto isOriginal = [&](const auto& entry) {
      const pb::FollowedFile& known = entry.second->identity;
      return known.first_line() == file->identity.first_line() &&
             originalsOf(known.path()).size() < originalsOf(sighting.path).size() + (file->isCompressed() ? 1 : 0) &&
             areGenerations(known.path(), sighting.path) &&
             (file->isCompressed() ? file->startsLike(known) : entry.second->continues(file->identity));
    };
    file->update();
    if (quiet < kTruncationPatience && std::ranges::any_of(files_, isOriginal)) return false;
  }
  if (isFormatGuessed_) checkGuessedFormat(options_.records.format, sighting.path);
  file->update();
  files_[sighting.status.st_ino] = std::move(file);
  return false;
}

void FollowingFeed::scan() {
  const Time began = Clock::now();
  const Sightings sightings = look();
  reopen(sightings);
  std::erase_if(files_, [&](const auto& entry) {
    FollowedFile& file = *entry.second;
    if (const auto sighting = sightings.find(entry.first); sighting != sightings.end())
      file.identity.set_path(sighting->second.path);
    file.refresh();
    if (file.isCompressed() && quietOf(file.status()) < kCopyPatience && file.status().st_nlink > 0) return false;
    const bool isIntact = file.update();
    if (!isIntact) noteTruncation(file.identity, file.position);
    // For as long as this scan takes, a copy may take over from one that was deleted.
    if (isIntact && file.status().st_nlink == 0) departed_.push_back({file.identity, file.position});
    return !isIntact;
  });

  std::map<std::uint64_t, Timestamp> passedOver;
  for (const auto& [inode, sighting] : sightings) {
    const Timestamp changed = toTimestamp(sighting.status.st_ctim);
    const auto before = passedOver_.find(inode);
    const auto isRestored = [&](const Departed& saved) { return saved.identity.inode() == sighting.status.st_ino; };
    if (files_.contains(inode) || std::ranges::any_of(restored_, isRestored)) continue;
    // File times are coarse, so one that has only just changed may do so again within the same tick.
    if (((before != passedOver_.end() && before->second == changed) || consider(sighting)) &&
        quietOf(sighting.status) > 1s)
      passedOver.emplace(inode, changed);
  }
  passedOver_ = std::move(passedOver);
  noteDepartures();
  plan(sightings);
  nextScan_ = Clock::now() + std::max(kScanPeriod, 10 * (Clock::now() - began));
}

void FollowingFeed::noteDepartures() {
  const std::int64_t now = unixMillis();
  std::erase_if(departed_, [&](Departed& gone) {
    if (gone.identity.gone_unix_ms() != 0) {
      return Clock::now() - started_ > kMemoryOfDeparted &&
             (now - gone.identity.gone_unix_ms()) * 1ms > kMemoryOfDeparted;
    }
    const auto open = files_.find(gone.identity.inode());
    const bool isOpen = open != files_.end() && open->second->status().st_nlink == 0;
    if (isOpen && open->second->hasWork(true)) return true;
    if (isOpen) files_.erase(open);
    if (!isOpen) {
      task_.logger().warn(fmt::format(
          "'{}' has gone since the checkpoint; what it held after byte {} is lost, unless a rotated copy turns up",
          gone.identity.path(), gone.position));
      task_.counter("vanished-files").add();
    }
    gone.identity.set_gone_unix_ms(now);
    return false;
  });
  while (departed_.size() > kMostDeparted) departed_.pop_front();
}

void FollowingFeed::noteStuckRecord(const FollowedFile* stuck) {
  if (!std::exchange(isStuck_, stuck != nullptr) && stuck == nullptr) return;
  task_.setTrouble(
      stuck == nullptr
          ? ""
          : fmt::format("'{}' has gone on for lines since byte {} without ending that record; is a quote never closed?",
                        stuck->identity.path(), stuck->position));
}

void FollowingFeed::end() {
  for (const auto& [inode, file] : files_) {
    if (!file->endsWithinRecord()) continue;
    task_.logger().warn(fmt::format("'{}' ends in an unfinished record at byte {}, which was not emitted",
                                    file->identity.path(), file->position));
  }
}

void FollowingFeed::plan(const Sightings& sightings) {
  double unfinished = 0;
  const FollowedFile* stuck = nullptr;
  std::erase_if(files_, [&](const auto& entry) {
    FollowedFile& file = *entry.second;
    const auto sighting = sightings.find(entry.first);
    const pb::FollowedFile& known = file.identity;
    const bool isRotated = sighting == sightings.end() || !sighting->second.isWanted ||
                           (known.path() != known.first_path() && areGenerations(known.first_path(), known.path()));
    const bool isComplete = seemsComplete(file.status(), isRotated);
    if (!file.clock) file.clock = task_.openSplit();
    if (file.hasWork(isComplete)) {
      file.clock->setCaughtUp(false);
      work_.push_back({&file, isComplete});
      return false;
    }
    unfinished += file.endsWithinRecord() ? 1 : 0;
    if (file.seemsStuck()) stuck = &file;
    // It was moved out of sight, and its writer has had time to notice.
    return sighting == sightings.end() && quietOf(file.status()) >= kWriterPatience;
  });
  noteStuckRecord(stuck);
  // A rotated file comes before the one that took its place.
  std::ranges::sort(work_, {}, [](const Work& work) { return toTimestamp(work.file->status().st_mtim); });
  task_.gauge("followed-files").set(static_cast<double>(files_.size()));
  task_.gauge("unfinished-records").set(unfinished);
}

bool FollowingFeed::pump(RecordEmitter& emitter, int budget) {
  if (work_.empty() && Clock::now() >= nextScan_) scan();
  if (work_.size() > 1 && work_.front().file->clock->isAhead()) {
    work_.push_back(work_.front());
    work_.pop_front();
  }
  while (budget > 0 && !work_.empty()) {
    if (!work_.front().file->pump(options_, emitter, budget, work_.front().isComplete)) work_.pop_front();
  }
  if (work_.empty()) task_.idleFor(nextScan_ - Clock::now());
  return true;
}

}  // namespace millrace
