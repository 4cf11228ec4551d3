#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "proto/parts.pb.h"

namespace millrace {

/// One task's hold on the directory of a file output. Part files carry the name of their writer, a run and unit, so
/// that no other's are mistaken for them. They are staged under hidden names, and renamed into sight.
class OutputDirectory {
 public:
  struct Writer {
    std::string runId;
    std::string unit;
    int task;
    std::uint32_t attempt;
  };

  /// Throws if another run is writing to `path`, or has written to it and `overwrite` is not set.
  OutputDirectory(fs::path path, const Writer& writer, bool overwrite);
  OutputDirectory(const OutputDirectory&) = delete;
  OutputDirectory& operator=(const OutputDirectory&) = delete;
  ~OutputDirectory();

  std::string nameNextPart();
  bool isOfThisAttempt(const std::string& part) const { return part.starts_with(attemptPrefix_); }
  /// Where a part is written, out of sight.
  fs::path stagedPath(const std::string& part) const;
  /// Makes staged parts and their names durable.
  void sync(const std::vector<std::string>& parts) const;
  /// Shows each part up to its size. May be repeated.
  void publish(const std::vector<pb::StagedPart>& parts);
  /// Removes what earlier attempts of this task have staged.
  void discardEarlierAttempts();
  /// Throws unless this task's `parts` are all there.
  void markComplete(std::uint64_t parts);

 private:
  std::vector<std::string> entries() const;
  /// The part files and the mark of success, in partitions too, as relative paths.
  std::vector<fs::path> results(const fs::path& partition = {}) const;
  void show(const pb::StagedPart& part);
  void showInStretches(const pb::StagedPart& part);
  bool isEarlierResult(const fs::path& result) const;
  void checkNoOtherWriter() const;
  void removeEarlierResult();

  fs::path path_;
  /// Stands for the run and the unit.
  std::string tag_;
  /// The start of this task's part names, which go on with the attempt.
  std::string partPrefix_;
  std::string attemptPrefix_;
  std::uint32_t attempt_;
  std::uint64_t partsStaged_ = 0;
  std::optional<File> lock_;
  bool replacesEarlierResult_ = false;
};

}  // namespace millrace
