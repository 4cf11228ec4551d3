#pragma once

#include <deque>
#include <list>
#include <map>

#include "base/clock.h"
#include "connectors/files/followed_file.h"

namespace millrace {

/// Follows the files whose first line falls to this task, so that a file and its rotated copies meet in one task.
class FollowingFeed final : public Feed {
 public:
  /// Rotated copies that were last written before `began` are no part of the input.
  FollowingFeed(const FileInput::Options& options, fs::path base, Timestamp began, bool isFormatGuessed,
                TaskContext& task, SplitPositions& positions);

  bool pump(RecordEmitter& emitter, int budget) override;
  void save() override;
  void end() override;
  double share() const override { return 1.0 / task_.taskCount(); }

 private:
  struct Sighting {
    std::string path;
    struct stat status;
    /// It is one of the input's paths, and not only a rotated copy or a file that was one.
    bool isWanted;
  };
  /// By inode.
  using Sightings = std::map<std::uint64_t, Sighting>;

  /// A file that is no longer there as it was. Its time of going is 0 during the scan that finds it deleted.
  struct Departed {
    pb::FollowedFile identity;
    std::uint64_t position;
  };
  struct Work {
    FollowedFile* file;
    bool isComplete;
  };

  bool isOwn(const pb::FollowedFile& file) const {
    return file.first_line() % static_cast<unsigned>(task_.taskCount()) == static_cast<unsigned>(task_.taskIndex());
  }
  Sightings look() const;
  void scan();
  void reopen(const Sightings& sightings);
  void noteTruncation(const pb::FollowedFile& identity, std::uint64_t position);
  bool seemsComplete(const struct stat& status, bool isRotated) const;
  /// Follows a new file if it should. Returns true if it need not be looked at again until it changes.
  bool consider(const Sighting& sighting);
  /// If `file` is a copy of one that is gone, takes over that one's position.
  bool inherit(FollowedFile& file);
  void plan(const Sightings& sightings);
  void noteDepartures();
  void noteStuckRecord(const FollowedFile* stuck);

  const FileInput::Options& options_;
  const fs::path base_;
  const Timestamp began_;
  const bool isFormatGuessed_;
  TaskContext& task_;
  SplitPositions& positions_;

  /// By inode.
  std::map<std::uint64_t, std::unique_ptr<FollowedFile>> files_;
  /// From a checkpoint, until the first scan.
  std::vector<Departed> restored_;
  std::list<Departed> departed_;
  /// The change times of files that are not this task's to read, by inode.
  std::map<std::uint64_t, Timestamp> passedOver_;
  std::deque<Work> work_;
  Time nextScan_;
  bool isStuck_ = false;
  const Time started_ = Clock::now();
};

}  // namespace millrace
