#pragma once

#include <fcntl.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

namespace millrace {

namespace fs = std::filesystem;

/// An open file whose errors name its path.
class File {
 public:
  /// `flags` and `mode` are those of `open`.
  File(fs::path path, int flags, mode_t mode = 0666);

  const fs::path& path() const { return path_; }
  int fd() const { return fd_.get(); }
  std::uint64_t size() const;

  /// Fills `buffer` unless the file ends first, and returns the number of bytes read.
  std::size_t readAt(std::uint64_t offset, std::span<char> buffer) const;
  std::string readAt(std::uint64_t offset, std::size_t atMost) const;
  void write(std::string_view data);
  void writeAt(std::uint64_t offset, std::string_view data);
  void sync();

 private:
  fs::path path_;
  Descriptor fd_;
};

std::string readFile(const fs::path& path);

/// Replaces `path` durably; a reader sees the old contents or the new.
void replaceFile(const fs::path& path, std::string_view contents, mode_t mode = 0666);

/// Makes `path` durably and whole, and returns false if it was there already.
bool createFile(const fs::path& path, std::string_view contents, mode_t mode = 0666);

/// Makes the creation, renaming and removal of its entries durable.
void syncDirectory(const fs::path& directory);

void makeDirectories(const fs::path& directory);
/// The same, for the owner alone.
void makePrivateDirectory(const fs::path& directory);

/// The entries that can be read, sorted.
std::vector<fs::path> listDirectory(const fs::path& directory);

/// Removes a file or a tree as far as it can. For leftovers, whose staying harms nothing.
void discard(const fs::path& path);

/// Whether `name` is a relative path that stays inside the directory that it is joined to.
bool isContainedPath(std::string_view name);

}  // namespace millrace
