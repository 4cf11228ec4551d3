#include "storage/directory_store.h"

#include <sys/stat.h>

#include "base/fail.h"
#include "base/text.h"

namespace millrace {

bool DirectoryStore::exists() {
  std::error_code ignored;
  return fs::exists(folder_ / kMarker, ignored);
}

void DirectoryStore::whileMounted(const std::function<void()>& work) {
  patience_.retry([&] {
    try {
      work();
      // What is missing may be so only because everything is.
      if (exists()) return;
    } catch (const std::exception&) {
      if (exists()) throw;
    }
    throw StorageOutage(fmt::format("the storage '{}' is not there, or is not open to this user", folder_.string()));
  });
}

fs::perms DirectoryStore::permissions() const {
  return fs::status(folder_.parent_path()).permissions() & ~fs::perms::sticky_bit;
}

void DirectoryStore::makeFolder(const fs::path& folder) const {
  if (fs::is_directory(folder)) return;
  if (folder.parent_path() != folder_ && folder != folder_) makeFolder(folder.parent_path());
  if (::mkdir(folder.c_str(), 0700) == 0) {
    fs::permissions(folder, permissions());
  } else if (errno != EEXIST) {
    failWithErrno("cannot create the directory '{}'", folder.string());
  }
  syncDirectory(folder.parent_path());
}

void DirectoryStore::publish(const fs::path& target, std::uint64_t size, const Source& source) const {
  makeFolder(target.parent_path());
  File draft(target.string() + ".draft-" + randomHex(16), O_WRONLY | O_CREAT | O_EXCL, 0600);
  try {
    fs::permissions(draft.path(), permissions() & fs::perms{0666});
    for (std::uint64_t offset = 0; offset < size; offset += kPartBytes)
      draft.write(source(offset, std::min<std::uint64_t>(size - offset, kPartBytes)));
    draft.sync();
    fs::rename(draft.path(), target);
    syncDirectory(target.parent_path());
  } catch (...) {
    discard(draft.path());
    throw;
  }
}

void DirectoryStore::create() {
  if (!fs::is_directory(folder_.parent_path()))
    fail("the storage '{}' is not a directory; make or mount it first", folder_.parent_path().string());
  publish(folder_ / kMarker, kMarkerText.size(), [](auto... /*all of it*/) { return kMarkerText; });
}

void DirectoryStore::write(const std::string& name, std::uint64_t size, const Source& source) {
  whileMounted([&] {
    if (!exists()) fail("it is away");
    publish(folder_ / name, size, source);
  });
}

std::optional<std::string> DirectoryStore::read(const std::string& name, std::uint64_t offset, std::size_t atMost) {
  std::optional<std::string> bytes;
  whileMounted([&] {
    if (!fs::exists(folder_ / name)) return;
    const File file(folder_ / name, O_RDONLY);
    bytes = file.readAt(offset, std::min<std::uint64_t>(atMost, file.size() - std::min(file.size(), offset)));
  });
  return bytes;
}

std::vector<ObjectStore::Entry> DirectoryStore::list(const std::string& folder) {
  std::vector<Entry> entries;
  whileMounted([&] {
    entries.clear();
    for (const fs::path& path : listDirectory(folder_ / folder)) {
      struct stat status{};
      if (::stat(path.c_str(), &status) == 0)
        entries.push_back({path.filename(), std::int64_t{status.st_mtime} * 1000});
    }
  });
  return entries;
}

void DirectoryStore::remove(const std::vector<std::string>& names) {
  std::error_code ignored;
  for (const std::string& name : names) fs::remove(folder_ / name, ignored);
}

void DirectoryStore::touch(const std::string& name) {
  whileMounted([&] {
    if (::utimensat(AT_FDCWD, (folder_ / name).c_str(), nullptr, 0) != 0) failWithErrno("cannot touch '{}'", name);
  });
}

}  // namespace millrace
