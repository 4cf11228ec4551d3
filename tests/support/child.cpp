#include "tests/support/child.h"

#include <sys/wait.h>

#include <csignal>

#include "base/fail.h"
#include "base/process.h"

namespace millrace::test {

std::string programPath(const std::string& name) { return thisExecutable().parent_path() / name; }

namespace {

/// The state letter and the parent's pid, or `Z 0` for a process that is gone.
std::string stateAndParent(int pid) {
  try {
    const std::string stat = readFile(fmt::format("/proc/{}/stat", pid));
    return stat.substr(stat.rfind(')') + 2);
  } catch (const Error&) {
    return "Z 0";
  }
}

}  // namespace

bool isRunning(int pid) { return stateAndParent(pid).front() != 'Z'; }

int parentOf(int pid) { return std::stoi(stateAndParent(pid).substr(2)); }

Child::Child(Command command, const Variables& variables, int outputFd) {
  command.front() = programPath(command.front());
  const File output(files_ / "out", O_WRONLY | O_CREAT | O_APPEND);
  const File errors(files_ / "err", O_WRONLY | O_CREAT | O_APPEND);
  pid_ =
      spawn({std::move(command), variables, {-1, outputFd >= 0 ? outputFd : output.fd(), errors.fd()}, files_.path()});
}

Child::~Child() {
  if (status_) return;
  ::kill(-pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Child::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

void Child::awaitOut(const std::string& text) const {
  await(fmt::format("'{}' on standard output", text), [&] { return out().find(text) != std::string::npos; });
}

void Child::awaitErr(const std::string& text) const {
  await(fmt::format("'{}' on standard error", text), [&] { return err().find(text) != std::string::npos; });
}

bool Child::hasExited() {
  int status = 0;
  if (!status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return status_.has_value();
}

Outcome Child::wait() {
  try {
    await("a process to exit", [this] { return hasExited(); });
  } catch (const Error& error) {
    fail("{}; its errors so far:\n{}", error.what(), err());
  }
  return {status_.value(), out(), err()};
}

}  // namespace millrace::test
