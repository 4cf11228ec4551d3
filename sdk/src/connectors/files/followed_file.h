#pragma once

#include <sys/stat.h>

#include "connectors/files/feed.h"
#include "proto/listing.pb.h"

namespace millrace {

/// An open file that may grow, be renamed, or be truncated, with how far it has been read.
class FollowedFile {
 public:
  /// Throws if it cannot be opened.
  explicit FollowedFile(const std::string& path);
  FollowedFile(const FollowedFile&) = delete;
  FollowedFile& operator=(const FollowedFile&) = delete;

  /// Looks at its size and times again.
  const struct stat& refresh();
  const struct stat& status() const { return status_; }
  bool isCompressed() const { return isCompressed_; }

  /// The start of its text, decompressed.
  std::string readHead() const;
  /// Whether it starts as the file did that `known` names; and also has the same bytes where that one ended.
  bool startsLike(const pb::FollowedFile& known) const;
  bool continues(const pb::FollowedFile& known) const;

  /// Takes what it holds now for its contents, and returns false if that does not carry on from what it held.
  bool update();
  /// Whether there may be records to emit. If it `isComplete`, the last needs no line end.
  bool hasWork(bool isComplete) const;
  /// Returns false once there is nothing more for now.
  bool pump(const FileInput::Options& options, RecordEmitter& emitter, int& budget, bool isComplete);
  bool endsWithinRecord() const { return endsWithinRecord_; }
  /// Whether that record has had several lines for a while.
  bool seemsStuck() const { return Clock::now() >= stuckAt_; }

  pb::FollowedFile identity;
  std::uint64_t position = 0;
  std::unique_ptr<SplitClock> clock;

 private:
  class Source;

  std::uint64_t hashTail(std::uint64_t size) const;

  std::shared_ptr<const File> file_;
  struct stat status_{};
  timespec updatedFor_{};
  bool isCompressed_;
  std::unique_ptr<RecordReader> reader_;
  /// Of `reader_`.
  Source* source_ = nullptr;
  /// The size at which it was last read to its end.
  std::optional<std::uint64_t> drainedAt_;
  bool endsWithinRecord_ = false;
  Time stuckAt_ = Time::max();
  std::uint64_t stuckPosition_ = 0;
};

}  // namespace millrace
