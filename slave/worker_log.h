#pragma once

#include <memory>
#include <string_view>

#include "base/file.h"

namespace spdlog {
class logger;
}

namespace millrace {

/// The newest of what one worker printed, in a file and its predecessor.
class WorkerLog {
 public:
  static constexpr std::size_t kFileBytes = std::size_t{2} << 20;

  explicit WorkerLog(fs::path file) : file_(std::move(file)) {}

  /// A log that cannot be written is no reason to stop a worker, so this never throws.
  void append(std::string_view text);

 private:
  fs::path file_;
  /// Opened by the first text, since most workers print nothing.
  std::shared_ptr<spdlog::logger> logger_;
  bool failed_ = false;
};

}  // namespace millrace
