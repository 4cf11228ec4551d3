#include "connectors/files/output_directory.h"

#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "connectors/files/partition.h"

namespace millrace {
namespace {

constexpr std::string_view kPartPrefix = "part-";
constexpr std::string_view kStagedPrefix = ".millrace-staged-";
constexpr std::string_view kLockPrefix = ".millrace-lock-";
constexpr std::string_view kIncompletePrefix = ".millrace-incomplete-";
constexpr const char* kSuccess = "_SUCCESS";

constexpr std::size_t kMostSingleSyncs = 16;

void syncFileSystem(const File& within) {
  if (::syncfs(within.fd()) != 0) failWithErrno("cannot write to '{}'", within.path().parent_path().string());
}

[[noreturn]] void failToShow(const fs::path& part) {
  failWithErrno("cannot show the output file '{}' (after a restart on another slave, the directory must be shared)",
                part.string());
}

/// The header, and the rows from `from` on.
void copyStretch(const fs::path& staged, const fs::path& copy, const pb::StagedPart& part, std::uint64_t from) {
  const File source(staged, O_RDONLY);
  File target(copy, O_WRONLY | O_CREAT | O_EXCL);
  target.write(source.readAt(0, part.header_size()));
  while (from < part.size()) {
    const std::string bytes = source.readAt(from, std::min<std::uint64_t>(part.size() - from, 1 << 20));
    if (bytes.empty()) fail("the staged file '{}' has been cut short", staged.string());
    target.write(bytes);
    from += bytes.size();
  }
  target.sync();
}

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
  attemptPrefix_ = fmt::format("{}{:04}-", partPrefix_, attempt_);
  makeDirectories(path_);

  const std::vector<fs::path> names = results();
  const auto earlier = std::ranges::find_if(names, [this](const fs::path& name) { return isEarlierResult(name); });
  replacesEarlierResult_ = earlier != names.end();
  if (replacesEarlierResult_ && !overwrite) {
    fail(
        "the output directory '{}' already holds '{}' from an earlier run; choose another, remove the files, or ask to "
        "overwrite them",
        path_.string(), earlier->string());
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

std::vector<fs::path> OutputDirectory::results(const fs::path& partition) const {
  std::vector<fs::path> found;
  for (const fs::path& entry : listDirectory(path_ / partition)) {
    const std::string name = entry.filename();
    std::error_code gone;
    if (isPartitionName(name) && fs::is_directory(entry, gone)) {
      std::ranges::move(results(partition / name), std::back_inserter(found));
    } else if (name.starts_with(kPartPrefix) || (name == kSuccess && partition.empty())) {
      found.push_back(partition / name);
    }
  }
  return found;
}

bool OutputDirectory::isEarlierResult(const fs::path& result) const {
  const std::string name = result.filename();
  if (name.starts_with(kPartPrefix)) return name.find(tag_) == std::string::npos;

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

std::string OutputDirectory::nameNextPart() { return fmt::format("{}{:08}", attemptPrefix_, partsStaged_++); }

fs::path OutputDirectory::stagedPath(const std::string& part) const {
  return path_ / (std::string(kStagedPrefix) + part);
}

void OutputDirectory::sync(const std::vector<std::string>& parts) const {
  if (parts.size() > kMostSingleSyncs) return syncFileSystem(*lock_);
  for (const std::string& part : parts) File(stagedPath(part), O_WRONLY).sync();
  if (!parts.empty()) syncDirectory(path_);
}

void OutputDirectory::removeEarlierResult() {
  if (!std::exchange(replacesEarlierResult_, false)) return;
  // The marker goes first, so that it never vouches for part of a result.
  if (isEarlierResult(kSuccess)) fs::remove(path_ / kSuccess);
  syncDirectory(path_);
  for (const fs::path& result : results()) {
    if (isEarlierResult(result)) fs::remove(path_ / result);
  }
}

void OutputDirectory::show(const pb::StagedPart& part) {
  const fs::path to = path_ / part.partition() / (part.name() + part.extension());
  if (::rename(stagedPath(part.name()).c_str(), to.c_str()) != 0 && (errno != ENOENT || !fs::exists(to)))
    failToShow(to);
}

// An attempt that is stopping and the one that follows may both show a part, up to different sizes. Each stretch is
// named after where it starts and never replaced, so they agree on how it is cut.
void OutputDirectory::showInStretches(const pb::StagedPart& part) {
  const fs::path staged = stagedPath(part.name());
  for (std::uint64_t from = part.header_size(); from < part.size();) {
    const bool isFirst = from == part.header_size();
    const fs::path to =
        path_ / part.partition() / (part.name() + (isFirst ? "" : fmt::format("-{}", from)) + part.extension());
    if (!fs::exists(to)) {
      const bool isWhole = isFirst && !part.is_open();
      const fs::path stretch = isWhole ? staged : stagedPath(nameNextPart());
      if (!isWhole) copyStretch(staged, stretch, part, from);
      if (::link(stretch.c_str(), to.c_str()) != 0 && !fs::exists(to)) failToShow(to);
      if (!isWhole) discard(stretch);
    }
    if (fs::file_size(to) <= part.header_size()) fail("the output file '{}' was changed", to.string());
    from += fs::file_size(to) - part.header_size();
  }
}

void OutputDirectory::publish(const std::vector<pb::StagedPart>& parts) {
  if (parts.empty()) return;
  removeEarlierResult();
  std::set<fs::path> changed{path_};
  for (const pb::StagedPart& part : parts) {
    makeDirectories(path_ / part.partition());
    part.was_open() ? showInStretches(part) : show(part);
    fs::path directory = path_;
    for (const fs::path& name : fs::path(part.partition())) changed.insert(directory /= name);
  }
  changed.size() > kMostSingleSyncs ? syncFileSystem(*lock_) : void(std::ranges::for_each(changed, syncDirectory));
  for (const pb::StagedPart& part : parts) {
    if (part.was_open() && !part.is_open()) discard(stagedPath(part.name()));
  }
}

void OutputDirectory::discardEarlierAttempts() {
  const std::string prefix = std::string(kStagedPrefix) + partPrefix_;
  for (const std::string& name : entries()) {
    if (name.starts_with(prefix) && std::strtoul(name.c_str() + prefix.size(), nullptr, 10) < attempt_)
      discard(path_ / name);
  }
}

void OutputDirectory::markComplete(std::uint64_t parts) {
  const auto found = std::ranges::count_if(
      results(), [&](const fs::path& result) { return result.filename().string().starts_with(partPrefix_); });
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
