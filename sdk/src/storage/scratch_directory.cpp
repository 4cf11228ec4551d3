#include "storage/scratch_directory.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>

#include "base/fail.h"
#include "base/process.h"

namespace millrace {
namespace {

constexpr std::string_view kPrefix = "millrace-scratch-";

bool isAbandoned(const fs::path& path) {
  // A young one may not be locked yet.
  constexpr std::time_t kYouthSeconds = 60;
  const Descriptor directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  return directory && ::fstat(directory.get(), &status) == 0 && status.st_uid == ::geteuid() &&
         status.st_mtime + kYouthSeconds < std::time(nullptr) && ::flock(directory.get(), LOCK_EX | LOCK_NB) == 0;
}

fs::path makeScratch() {
  const std::string given = environmentValue("TMPDIR");
  const fs::path parent = fs::absolute(given.empty() ? "/tmp" : given);
  for (const fs::path& entry : listDirectory(parent)) {
    if (entry.filename().string().starts_with(kPrefix) && isAbandoned(entry)) discard(entry);
  }
  std::string path = parent / (std::string(kPrefix) + "XXXXXX");
  if (::mkdtemp(path.data()) == nullptr)
    failWithErrno("cannot make a scratch directory in '{}' ($TMPDIR)", parent.string());
  return path;
}

}  // namespace

ScratchDirectory::ScratchDirectory() : ScratchDirectory(makeScratch()) {}

ScratchDirectory::ScratchDirectory(fs::path path) : held_(std::move(path), O_RDONLY | O_DIRECTORY) {
  ::flock(held_.fd(), LOCK_SH);
}

}  // namespace millrace
