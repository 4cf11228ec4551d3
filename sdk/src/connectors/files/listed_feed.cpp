#include "connectors/files/listed_feed.h"

#include <fmt/core.h>

#include "connectors/files/file_source.h"
#include "connectors/records/options.h"

namespace millrace {
namespace {

constexpr std::int64_t kDone = INT64_MAX;
/// Each task that shares a table must look through all of it for quotes, so more would gain little.
constexpr std::size_t kMostTasksPerTable = 4;

}  // namespace

ListedFeed::ListedFeed(const FileInput::Options& options, pb::FileListing listing, TaskContext& task,
                       SplitPositions& positions)
    : options_(options),
      listing_(std::move(listing)),
      positions_(positions),
      unopenedFiles_(task.openSplit()),
      lastFile_(task.openSplit()) {
  const auto tasks = static_cast<std::size_t>(task.taskCount());
  const std::size_t tasksPerFile = isTabular(options.records.format) ? std::min(tasks, kMostTasksPerTable) : tasks;
  const std::vector<Split> splits = splitFiles(listing_);
  double allBytes = 0;
  std::size_t firstTask = 0;
  std::size_t withinFile = 0;
  for (const Split& split : splits) {
    if (split.begin == 0) firstTask += std::min(std::exchange(withinFile, 0), tasksPerFile);
    const auto bytes = static_cast<double>(split.end - split.begin);
    allBytes += bytes;
    if ((firstTask + withinFile++ % tasksPerFile) % tasks != static_cast<std::size_t>(task.taskIndex())) continue;
    share_ += bytes;
    unopened_.push_back(split);
  }
  if (share_ > 0) share_ /= allBytes;
}

void ListedFeed::openNextSplit() {
  const Split split = unopened_.front();
  if (split.file == unopened_.back().file) {
    unopenedFiles_.reset();
    lastFile_->select();
  }
  unopened_.pop_front();
  std::int64_t& position = positions_[fmt::format("{}:{}", split.file, split.begin)];
  if (position == kDone) return;
  const pb::ListedFile& listed = listing_.files(split.file);
  if (std::exchange(file_, split.file) != split.file) {
    auto source = std::make_unique<FileSource>(std::make_shared<File>(openListed(listed)), listed.size());
    reader_ = readRecords(options_, std::move(source), listed.path(), listed.is_whole());
  }
  reader_->restrictTo(split.begin, listed.is_whole() ? UINT64_MAX : split.end);
  reader_->resumeAt(static_cast<std::uint64_t>(position));
  position_ = &position;
}

bool ListedFeed::pump(RecordEmitter& emitter, int budget) {
  while (budget > 0) {
    if (position_ == nullptr) {
      if (unopened_.empty()) return false;
      openNextSplit();
    } else if (emitter.pump(*reader_, budget) == RecordReader::Status::End) {
      *std::exchange(position_, nullptr) = kDone;
    } else if (reader_->isPlaced()) {
      *position_ = static_cast<std::int64_t>(reader_->position());
    }
  }
  return true;
}

}  // namespace millrace
