#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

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

  /// Creates the next part file, out of sight. Its file name is the handle for `publish`.
  File stage();
  /// Makes a staged file's name durable.
  void sync() const { syncDirectory(path_); }
  /// May be repeated.
  void publish(const std::string& staged);
  /// Removes what earlier attempts of this task have staged.
  void discardEarlierAttempts();
  /// Throws unless this task's `parts` are all there.
  void markComplete(std::uint64_t parts);

 private:
  std::vector<std::string> entries() const;
  bool isEarlierResult(const std::string& name) const;
  void checkNoOtherWriter() const;
  void removeEarlierResult();

  fs::path path_;
  /// Stands for the run and the unit.
  std::string tag_;
  /// The start of this task's part names, which go on with the attempt.
  std::string partPrefix_;
  std::uint32_t attempt_;
  std::uint64_t partsStaged_ = 0;
  std::optional<File> lock_;
  bool replacesEarlierResult_ = false;
};

}  // namespace millrace
