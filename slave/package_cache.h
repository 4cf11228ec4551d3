#pragma once

#include <cstdint>
#include <functional>

#include "base/file.h"

#include "proto/package.pb.h"

namespace millrace {

/// The files of packages, each fetched once and kept under its SHA-256. For one thread.
class PackageCache {
 public:
  using Fetch = std::function<void(const std::string& object, const std::function<void(std::string_view)>& takePart)>;

  PackageCache(fs::path directory, std::uint64_t capacityBytes);

  /// Verifies the package's files, fetches those that are missing or damaged, and links them into `target`.
  void install(const pb::Package& package, const fs::path& target, const Fetch& fetch);

  /// Of the files that no worker uses, removes those unused for a week, and the oldest while over capacity.
  void evict();

 private:
  void add(const pb::PackageFile& file, const Fetch& fetch);

  fs::path directory_;
  std::uint64_t capacityBytes_;
};

}  // namespace millrace
