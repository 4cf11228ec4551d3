#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

#include "base/file.h"

namespace millrace {

/// Keeps other processes out of a directory until this one ends, however it ends. The file `lock` holds the pid.
class DirectoryLock {
 public:
  /// Makes the directory if need be. `owner` says who would be holding it, for the error.
  DirectoryLock(const fs::path& directory, std::string_view owner);

  /// The process that holds `directory`, if any. Not for the holder itself: closing the file would release its lock.
  static std::optional<pid_t> holder(const fs::path& directory);

 private:
  File file_;
};

}  // namespace millrace
