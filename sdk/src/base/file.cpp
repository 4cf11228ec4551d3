#include "base/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace millrace {
namespace {

fs::path directoryOf(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

/// Writes `contents` beside `path`, and lets `publish` give it its name.
template <class Publish>
bool publishFile(const fs::path& path, std::string_view contents, mode_t mode, Publish publish) {
  const fs::path draft = directoryOf(path) / fmt::format(".{}.{}", path.filename().string(), randomHex(8));
  bool published = false;
  try {
    File file(draft, O_WRONLY | O_CREAT | O_EXCL, mode);
    file.write(contents);
    file.sync();
    published = publish(draft.c_str(), path.c_str()) == 0;
    if (!published && errno != EEXIST) failWithErrno("cannot write '{}'", path.string());
  } catch (const Error&) {
    discard(draft);
    throw;
  }
  discard(draft);
  syncDirectory(directoryOf(path));
  return published;
}

}  // namespace

File::File(fs::path path, int flags, mode_t mode)
    : path_(std::move(path)), fd_(::open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  if (!fd_) failWithErrno("cannot {} '{}'", (flags & O_CREAT) != 0 ? "create" : "open", path_.string());
}

std::uint64_t File::size() const {
  struct stat status{};
  if (::fstat(fd(), &status) != 0) failWithErrno("cannot inspect '{}'", path_.string());
  return static_cast<std::uint64_t>(status.st_size);
}

std::size_t File::readAt(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        ::pread(fd(), buffer.data() + filled, buffer.size() - filled, static_cast<off_t>(offset + filled)));
    if (count < 0) failWithErrno("cannot read '{}'", path_.string());
    if (count == 0) break;
    filled += static_cast<std::size_t>(count);
  }
  return filled;
}

std::string File::readAt(std::uint64_t offset, std::size_t atMost) const {
  std::string data(atMost, '\0');
  data.resize(readAt(offset, std::span(data)));
  return data;
}

void File::write(std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(fd(), data.data(), data.size()));
    if (count < 0) failWithErrno("cannot write '{}'", path_.string());
    data.remove_prefix(static_cast<std::size_t>(count));
  }
}

void File::writeAt(std::uint64_t offset, std::string_view data) {
  if (::lseek(fd(), static_cast<off_t>(offset), SEEK_SET) < 0) failWithErrno("cannot write '{}'", path_.string());
  write(data);
}

void File::sync() {
  if (::fsync(fd()) != 0) failWithErrno("cannot write '{}' to its disk", path_.string());
}

std::string readFile(const fs::path& path) {
  const File file(path, O_RDONLY);
  // Files under /proc report no size.
  const std::size_t step = std::max<std::size_t>(file.size() + 1, 4096);
  std::string contents = file.readAt(0, step);
  for (std::size_t expected = step; contents.size() == expected; expected += step) {
    contents += file.readAt(contents.size(), step);
  }
  return contents;
}

void replaceFile(const fs::path& path, std::string_view contents, mode_t mode) {
  publishFile(path, contents, mode, ::rename);
}

bool createFile(const fs::path& path, std::string_view contents, mode_t mode) {
  return publishFile(path, contents, mode, ::link);
}

void syncDirectory(const fs::path& directory) { File(directory, O_RDONLY | O_DIRECTORY).sync(); }

void makeDirectories(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) fail("cannot create the directory '{}': {}", directory.string(), error.message());
}

void makePrivateDirectory(const fs::path& directory) {
  if (fs::is_directory(directory)) return;
  makeDirectories(directory);
  fs::permissions(directory, fs::perms::owner_all);
}

std::vector<fs::path> listDirectory(const fs::path& directory) {
  std::vector<fs::path> entries;
  std::error_code ignored;
  for (fs::directory_iterator entry(directory, ignored); entry != fs::directory_iterator(); entry.increment(ignored)) {
    entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

void discard(const fs::path& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

bool isContainedPath(std::string_view name) {
  const fs::path path(name);
  return !name.empty() && name.find('\0') == std::string_view::npos && path.is_relative() &&
         std::ranges::none_of(path, [](const fs::path& part) { return part.empty() || part == "." || part == ".."; });
}

}  // namespace millrace
