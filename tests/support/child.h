#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/helpers.h"

namespace millrace::test {

using Command = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

struct Outcome {
  /// 128 plus the signal's number if one ended it.
  int status;
  std::string out;
  std::string err;
};

/// A process that a test has started. It is killed if it outlives this object.
class Child {
 public:
  /// A program without a directory is one of the project's. `outputFd` replaces the capture of standard output.
  explicit Child(Command command, const Variables& variables = {}, int outputFd = -1);
  ~Child();

  int pid() const { return pid_; }
  void signal(int number) const;
  std::string out() const { return readFile(files_ / "out"); }
  std::string err() const { return readFile(files_ / "err"); }
  void awaitOut(const std::string& text) const;
  void awaitErr(const std::string& text) const;

  bool hasExited();
  Outcome wait();

 private:
  TempDir files_;
  int pid_ = 0;
  std::optional<int> status_;
};

std::string programPath(const std::string& name);
/// False for a zombie too.
bool isRunning(int pid);
/// 0 if the process is gone.
int parentOf(int pid);

}  // namespace millrace::test
