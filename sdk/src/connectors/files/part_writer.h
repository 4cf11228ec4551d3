#pragma once

#include <millrace/file_output.h>

#include <map>
#include <unordered_map>

#include "connectors/files/output_directory.h"

namespace millrace {

/// The files that one task is writing, from their first row to their commit. It keeps none of them open, so that there
/// can be many.
class PartWriter {
 public:
  PartWriter(const FileOutput::Options& options, TaskContext& task, std::string header, std::string_view extension);

  /// Lets `write` append a row to the buffer of a partition's file.
  template <class Write>
  void append(const std::string& partition, Write write) {
    Part& part = current_ != nullptr && current_->staged.partition() == partition ? *current_ : find(partition);
    const std::size_t before = part.buffer.size();
    write(part.buffer);
    part.plainBytes += part.buffer.size() - before;
    buffered_ += part.buffer.size() - before;
    if (part.buffer.size() >= bufferBytes_ || part.plainBytes >= rollBytes_ || buffered_ >= kMostBuffered) spill(part);
  }

  /// From now on no file stays open at a checkpoint.
  void finish() { rollAfter_ = {}; }

  /// Makes all rows durable. Adds the number of files that are in a handle for the first time to `parts`.
  std::string prepare(std::uint64_t& parts);
  void commit(const std::string& handle);
  /// Shows what was committed of the files that are open.
  void close();

  OutputDirectory& directory() { return directory_; }

 private:
  static constexpr std::size_t kMostBuffered = 16 << 20;

  struct Part {
    /// Has no name until there is something to write.
    pb::StagedPart staged;
    Timestamp began;
    std::string buffer{};
    std::uint64_t plainBytes = 0;
    std::uint64_t syncedBytes = 0;
  };

  Part& find(const std::string& partition);
  void spill(Part& part);
  void flush(Part& part);
  void seal(Part& part);

  TaskContext& task_;
  const FileOutput::Compression compression_;
  const std::uint64_t rollBytes_;
  std::chrono::milliseconds rollAfter_;
  const std::size_t bufferBytes_;
  const std::string header_;
  const std::string extension_;
  OutputDirectory directory_;

  /// By partition.
  std::unordered_map<std::string, Part> open_;
  Part* current_ = nullptr;
  /// Since the last checkpoint.
  std::vector<Part> sealed_;
  std::size_t buffered_ = 0;
  /// By name, the files that were open in the last commit.
  std::map<std::string, pb::StagedPart> committed_;
};

}  // namespace millrace
