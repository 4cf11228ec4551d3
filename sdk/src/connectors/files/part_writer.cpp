#include "connectors/files/part_writer.h"

#include <millrace/limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fail.h"
#include "connectors/files/compression.h"

namespace millrace {

using Compression = FileOutput::Compression;

PartWriter::PartWriter(const FileOutput::Options& options, TaskContext& task, std::string header,
                       std::string_view extension)
    : task_(task),
      compression_(options.compression),
      rollBytes_(static_cast<std::uint64_t>(options.rollBytes)),
      rollAfter_(options.rollAfter),
      bufferBytes_(compression_ == Compression::None ? 128 << 10 : 1 << 20),
      header_(compression_ == Compression::None || header.empty() ? std::move(header) : compress(header, compression_)),
      extension_(std::string(extension) + std::array{"", ".gz", ".zst"}[static_cast<std::size_t>(compression_)]),
      directory_(options.directory, {task.runId(), task.unitName(), task.taskIndex(), task.attempt()},
                 options.overwrite) {}

PartWriter::Part& PartWriter::find(const std::string& partition) {
  const auto [entry, isNew] = open_.try_emplace(partition);
  if (open_.size() > limits::kOpenPartitions) {
    failFatally("it has rows for more than {} partitions at once, such as '{}'; partition by a field with fewer values",
                limits::kOpenPartitions, partition);
  }
  current_ = &entry->second;
  if (isNew) {
    current_->staged.set_partition(partition);
    current_->began = task_.now();
  }
  return *current_;
}

void PartWriter::flush(Part& part) {
  if (part.buffer.empty()) return;
  pb::StagedPart& staged = part.staged;
  const bool isNew = staged.name().empty();
  if (isNew) {
    staged.set_name(directory_.nameNextPart());
    staged.set_extension(extension_);
    staged.set_header_size(header_.size());
    staged.set_size(header_.size());
  }
  File file(directory_.stagedPath(staged.name()), O_WRONLY | (isNew ? O_CREAT | O_EXCL : 0));
  if (isNew) file.write(header_);
  const std::string compressed = compression_ == Compression::None ? "" : compress(part.buffer, compression_);
  const std::string_view bytes = compression_ == Compression::None ? part.buffer : compressed;
  file.writeAt(staged.size(), bytes);
  // The disk starts on each stretch now, which leaves little for the checkpoint to wait for.
  constexpr std::uint64_t kStretch = 8 << 20;
  if ((staged.size() + bytes.size()) / kStretch > staged.size() / kStretch)
    ::sync_file_range(file.fd(), 0, static_cast<off_t>((staged.size() + bytes.size()) / kStretch * kStretch),
                      SYNC_FILE_RANGE_WRITE);
  staged.set_size(staged.size() + bytes.size());
  buffered_ -= part.buffer.size();
  part.buffer.clear();
  if (open_.size() > 1) part.buffer.shrink_to_fit();
}

void PartWriter::seal(Part& part) {
  flush(part);
  part.buffer.shrink_to_fit();
  const std::string partition = part.staged.partition();
  if (!part.staged.name().empty()) sealed_.push_back(std::move(part));
  open_.erase(partition);
  current_ = nullptr;
}

void PartWriter::spill(Part& part) {
  part.plainBytes >= rollBytes_ ? seal(part) : flush(part);
  if (buffered_ < kMostBuffered) return;
  for (auto& [partition, each] : open_) flush(each);
}

std::string PartWriter::prepare(std::uint64_t& parts) {
  const Timestamp now = task_.now();
  for (auto each = open_.begin(); each != open_.end();) {
    Part& part = (each++)->second;
    rollAfter_ == 0ms || now - part.began >= rollAfter_ || part.plainBytes == 0 ? seal(part) : flush(part);
  }
  pb::StagedParts handle;
  std::vector<std::string> unsynced;
  const auto add = [&](Part& part, bool isOpen) {
    if (part.syncedBytes == 0) ++parts;
    if (std::exchange(part.syncedBytes, part.staged.size()) < part.staged.size())
      unsynced.push_back(part.staged.name());
    part.staged.set_is_open(isOpen);
    part.staged.set_was_open(isOpen || part.staged.was_open());
    *handle.add_parts() = part.staged;
  };
  for (Part& part : sealed_) add(part, false);
  for (auto& [partition, part] : open_) add(part, true);
  directory_.sync(unsynced);
  sealed_.clear();
  return handle.SerializeAsString();
}

void PartWriter::commit(const std::string& handle) {
  pb::StagedParts staged;
  if (!staged.ParseFromString(handle)) fail("the list of staged files is damaged");
  std::vector<pb::StagedPart> due;
  committed_.clear();
  for (const pb::StagedPart& part : staged.parts()) {
    // A file that an earlier attempt left open is not written to again, since that one may not be dead.
    if (part.is_open() && directory_.isOfThisAttempt(part.name())) {
      committed_.emplace(part.name(), part);
    } else {
      due.push_back(part);
    }
  }
  directory_.publish(due);
}

void PartWriter::close() {
  std::vector<pb::StagedPart> due;
  due.reserve(committed_.size());
  for (const auto& [name, part] : committed_) due.push_back(part);
  directory_.publish(due);
  // A restart may need what a checkpoint has seen, though this task has not heard of its commit.
  const auto discardUnlessNeeded = [&](const Part& part) {
    const auto shown = committed_.find(part.staged.name());
    if (!part.staged.name().empty() && part.syncedBytes == (shown == committed_.end() ? 0 : shown->second.size()))
      discard(directory_.stagedPath(part.staged.name()));
  };
  for (const auto& [partition, part] : open_) discardUnlessNeeded(part);
  for (const Part& part : sealed_) discardUnlessNeeded(part);
}

}  // namespace millrace
