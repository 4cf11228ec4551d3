#pragma once

#include <span>
#include <string>

#include "base/process.h"

namespace millrace {

/// The user that a slave, which runs as root, starts its workers as.
class WorkerUser {
 public:
  /// What the slave's own program is started with, to become a worker.
  static constexpr std::string_view kSwitchFlag = "--switch-to-worker";

  /// Lets the user through the slave's `directory`, and throws unless it can get there.
  WorkerUser(std::string name, const fs::path& directory);

  /// Lets the user read the package in a worker's `directory`, and write beside it.
  void handOver(const fs::path& directory) const;
  /// `posix_spawn` cannot change the user, so the slave's program runs first and does. The package's libraries are
  /// named only after that.
  void wrap(SpawnOptions& options) const;

  /// That step. `words` are those after `kSwitchFlag`.
  [[noreturn]] static void becomeWorker(std::span<char* const> words);

 private:
  std::string name_;
  uid_t user_;
  gid_t group_;
  std::string home_;
};

}  // namespace millrace
