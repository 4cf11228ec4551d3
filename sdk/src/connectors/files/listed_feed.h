#pragma once

#include <deque>

#include "connectors/files/feed.h"
#include "connectors/files/file_listing.h"

namespace millrace {

/// Reads a task's splits of the files that were listed when the run began.
class ListedFeed final : public Feed {
 public:
  ListedFeed(const FileInput::Options& options, pb::FileListing listing, TaskContext& task, SplitPositions& positions);

  bool pump(RecordEmitter& emitter, int budget) override;
  double share() const override { return share_; }

 private:
  void openNextSplit();

  const FileInput::Options& options_;
  const pb::FileListing listing_;
  SplitPositions& positions_;
  std::deque<Split> unopened_;
  double share_ = 0;

  /// A file's times say nothing of the next one's, so there is a watermark only within the last.
  std::unique_ptr<SplitClock> unopenedFiles_;
  std::unique_ptr<SplitClock> lastFile_;

  int file_ = -1;
  std::unique_ptr<RecordReader> reader_;
  /// Null between splits.
  std::int64_t* position_ = nullptr;
};

}  // namespace millrace
