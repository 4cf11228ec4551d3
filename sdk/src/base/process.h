#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "base/file.h"

namespace millrace {

struct SpawnOptions {
  /// The program's path, then its arguments.
  std::vector<std::string> command;
  /// Added to this process's environment.
  std::map<std::string, std::string> environment;
  /// The child's descriptors, from 0 on; -1 stands for /dev/null. It inherits no others.
  std::vector<int> descriptors;
  fs::path directory;
};

/// Starts a process in a session of its own, so that a terminal's signals pass it by and `kill(-pid)` reaches its
/// children too.
pid_t spawn(const SpawnOptions& options);

/// Starts this process's program again in its place, with the same arguments and more variables. Returns if it cannot.
void executeAnew(const std::map<std::string, std::string>& environment);

/// The same for another program. It throws if it cannot.
[[noreturn]] void executeInstead(std::vector<std::string> command,
                                 const std::map<std::string, std::string>& environment);

struct Pipe {
  Pipe();
  Descriptor readEnd;
  Descriptor writeEnd;
};

/// Such as `exited with status 3` or `was killed by SIGKILL`, for a status from `waitpid`.
std::string describeExit(int status);

fs::path thisExecutable();
/// Where libmillrace was loaded from.
fs::path thisLibrary();
/// The variable's value, or an empty string.
std::string environmentValue(const char* name);

}  // namespace millrace
