#include "connectors/output_directory.h"

#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>

#include "base/fail.h"

namespace millrace {
namespace {

constexpr std::string_view kPartPrefix = "part-";
constexpr std::string_view kStagedPrefix = ".millrace-staged-";
constexpr std::string_view kLockPrefix = ".millrace-lock-";
constexpr std::string_view kIncompletePrefix = ".millrace-incomplete-";
constexpr const char* kSuccess = "_SUCCESS";

bool isHeld(const fs::path& lockFile) {
  const Descriptor file(::open(lockFile.c_str(), O_RDONLY | O_CLOEXEC));
  return file && ::flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

}  // namespace

OutputDirectory::OutputDirectory(fs::path path, const Writer& writer, bool overwrite)
    : path_(std::move(path)), attempt_(writer.attempt) {
  const std::string identity = writer.runId + writer.unit;
  tag_ = fmt::format("{:012x}", XXH3_64bits(identity.data(), identity.size()) >> 16);
  partPrefix_ = fmt::format("{}{}-{:04}-", kPartPrefix, tag_, writer.task);
  makeDirectories(path_);

  const std::vector<std::string> names = entries();
  const auto earlier = std::ranges::find_if(names, [this](const std::string& name) { return isEarlierResult(name); });
  replacesEarlierResult_ = earlier != names.end();
  if (replacesEarlierResult_ && !overwrite) {
    fail(
        "the output directory '{}' already holds '{}' from an earlier run; choose another, remove the files, or ask to "
        "overwrite them",
        path_.string(), *earlier);
  }

  // Lock first, look second: of two runs that start together, at least one sees the other.
  lock_.emplace(path_ / fmt::format("{}{}-{}-{}", kLockPrefix, tag_, writer.task, writer.attempt), O_RDWR | O_CREAT);
  try {
    if (TEMP_FAILURE_RETRY(::flock(lock_->fd(), LOCK_EX)) != 0)
      failWithErrno("cannot lock '{}'", lock_->path().string());
    checkNoOtherWriter();
  } catch (const Error&) {
    discard(lock_->path());
    throw;
  }
}

OutputDirectory::~OutputDirectory() { discard(lock_->path()); }

std::vector<std::string> OutputDirectory::entries() const {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) names.push_back(entry.path().filename());
  return names;
}

bool OutputDirectory::isEarlierResult(const std::string& name) const {
  if (name.starts_with(kPartPrefix)) return name.find(tag_) == std::string::npos;
  if (name != kSuccess) return false;
  try {
    return readFile(path_ / name).find(tag_) == std::string::npos;
  } catch (const Error&) {
    // Another task of this run may just have removed it.
    return fs::exists(path_ / name);
  }
}

void OutputDirectory::checkNoOtherWriter() const {
  for (const std::string& name : entries()) {
    if (name.starts_with(kLockPrefix) && name.find(tag_) == std::string::npos && isHeld(path_ / name)) {
      fail("another run or unit is writing to the output directory '{}'; choose another", path_.string());
    }
  }
}

File OutputDirectory::stage() {
  return {path_ / fmt::format("{}{}{:04}-{:08}", kStagedPrefix, partPrefix_, attempt_, partsStaged_++),
          O_WRONLY | O_CREAT | O_EXCL};
}

void OutputDirectory::removeEarlierResult() {
  if (!std::exchange(replacesEarlierResult_, false)) return;
  // The marker goes first, so that it never vouches for part of a result.
  if (isEarlierResult(kSuccess)) fs::remove(path_ / kSuccess);
  sync();
  for (const std::string& name : entries()) {
    if (isEarlierResult(name)) fs::remove(path_ / name);
  }
}

void OutputDirectory::publish(const std::string& staged) {
  removeEarlierResult();
  const fs::path from = path_ / staged;
  const fs::path to = path_ / staged.substr(kStagedPrefix.size());
  if (::rename(from.c_str(), to.c_str()) != 0 && (errno != ENOENT || !fs::exists(to))) {
    failWithErrno("cannot show the output file '{}' (after a restart on another slave, the directory must be shared)",
                  to.string());
  }
  sync();
}

void OutputDirectory::discardEarlierAttempts() {
  const std::string prefix = std::string(kStagedPrefix) + partPrefix_;
  for (const std::string& name : entries()) {
    if (name.starts_with(prefix) && std::strtoul(name.c_str() + prefix.size(), nullptr, 10) < attempt_)
      discard(path_ / name);
  }
}

void OutputDirectory::markComplete(std::uint64_t parts) {
  const auto found =
      std::ranges::count_if(entries(), [&](const std::string& name) { return name.starts_with(partPrefix_); });
  const std::string notice = std::string(kIncompletePrefix) + partPrefix_;
  if (static_cast<std::uint64_t>(found) < parts) {
    // Another task may have marked it already, or be about to; that one looks for this notice afterwards.
    createFile(path_ / notice, "");
    discard(path_ / kSuccess);
    fail("only {} of this task's {} part files are still in '{}', so the result is not complete", found, parts,
         path_.string());
  }
  discard(path_ / notice);
  removeEarlierResult();
  // Everything is committed, so what is still staged was left by a crash.
  for (const std::string& name : entries()) {
    const bool isOwn = name.find(tag_) != std::string::npos;
    if (name.starts_with(kStagedPrefix) || (name.starts_with(kIncompletePrefix) && !isOwn) ||
        (name.starts_with(kLockPrefix) && (isOwn || !isHeld(path_ / name))))
      discard(path_ / name);
  }
  if (!fs::exists(path_ / kSuccess)) createFile(path_ / kSuccess, tag_ + '\n');
  const auto isNotice = [&](const std::string& name) {
    return name.starts_with(kIncompletePrefix) && name.find(tag_) != std::string::npos;
  };
  if (std::ranges::any_of(entries(), isNotice)) discard(path_ / kSuccess);
}

}  // namespace millrace
