#include "base/process.h"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <sstream>

#include "base/fail.h"

namespace millrace {
namespace {

std::vector<char*> pointersTo(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environmentWith(const std::map<std::string, std::string>& additions) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!additions.contains(std::string(text.substr(0, text.find('='))))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : additions) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

}  // namespace

pid_t spawn(const SpawnOptions& options) {
  const int count = static_cast<int>(options.descriptors.size());
  // Copies above the child's numbers, so that placing one descriptor cannot overwrite another.
  std::vector<Descriptor> sources;
  const File null("/dev/null", O_RDWR);
  for (const int fd : options.descriptors) {
    sources.emplace_back(::fcntl(fd < 0 ? null.fd() : fd, F_DUPFD_CLOEXEC, count));
    if (!sources.back()) failWithErrno("cannot start '{}'", options.command.front());
  }
  std::vector<std::string> command = options.command;
  std::vector<std::string> environment = environmentWith(options.environment);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (int fd = 0; fd < count; ++fd) ::posix_spawn_file_actions_adddup2(&actions, sources[fd].get(), fd);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, count);
  if (!options.directory.empty()) ::posix_spawn_file_actions_addchdir_np(&actions, options.directory.c_str());

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, command.front().c_str(), &actions, &attributes, pointersTo(command).data(),
                                  pointersTo(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) failWithErrno("cannot start '{}'", command.front());
  return pid;
}

void executeAnew(const std::map<std::string, std::string>& environment) {
  std::vector<std::string> command;
  std::istringstream arguments(readFile("/proc/self/cmdline"));
  for (std::string argument; std::getline(arguments, argument, '\0');) command.push_back(argument);
  std::vector<std::string> variables = environmentWith(environment);
  // A pending alarm and the signal mask would both be inherited.
  ::alarm(0);
  sigset_t none;
  ::sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
  ::execve(thisExecutable().c_str(), pointersTo(command).data(), pointersTo(variables).data());
}

void executeInstead(std::vector<std::string> command, const std::map<std::string, std::string>& environment) {
  std::vector<std::string> variables = environmentWith(environment);
  ::execve(command.front().c_str(), pointersTo(command).data(), pointersTo(variables).data());
  failWithErrno("cannot run '{}'", command.front());
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) failWithErrno("cannot create a pipe");
  readEnd = Descriptor(ends[0]);
  writeEnd = Descriptor(ends[1]);
}

std::string describeExit(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  const char* name = ::sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", WTERMSIG(status));
}

fs::path thisExecutable() { return fs::read_symlink("/proc/self/exe"); }

fs::path thisLibrary() {
  Dl_info own{};
  ::dladdr(reinterpret_cast<const void*>(&pointersTo), &own);
  return own.dli_fname;
}

std::string environmentValue(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace millrace
