#include "base/directory_lock.h"

#include <unistd.h>

#include "base/fail.h"

namespace millrace {
namespace {

struct flock wholeFile() {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  return lock;
}

File openLock(const fs::path& directory) {
  makePrivateDirectory(directory);
  return {directory / "lock", O_RDWR | O_CREAT, 0600};
}

}  // namespace

DirectoryLock::DirectoryLock(const fs::path& directory, std::string_view owner) : file_(openLock(directory)) {
  struct flock lock = wholeFile();
  if (::fcntl(file_.fd(), F_SETLK, &lock) != 0) {
    if (errno != EAGAIN && errno != EACCES) failWithErrno("cannot lock '{}'", directory.string());
    fail("'{}' is in use by another {} (pid {}); stop that one, or choose another directory", directory.string(), owner,
         holder(directory).value_or(0));
  }
  if (::ftruncate(file_.fd(), 0) != 0) failWithErrno("cannot write '{}'", file_.path().string());
  file_.write(fmt::format("{}\n", ::getpid()));
}

std::optional<pid_t> DirectoryLock::holder(const fs::path& directory) {
  const Descriptor file(::open((directory / "lock").c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock = wholeFile();
  if (!file || ::fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return std::nullopt;
  return lock.l_pid;
}

}  // namespace millrace
