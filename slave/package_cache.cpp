#include "slave/package_cache.h"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>

#include "base/fail.h"
#include "base/sha256.h"
#include "client/package.h"

namespace millrace {

PackageCache::PackageCache(fs::path directory, std::uint64_t capacityBytes)
    : directory_(std::move(directory)), capacityBytes_(capacityBytes) {
  makeDirectories(directory_);
}

void PackageCache::install(const pb::Package& package, const fs::path& target, const Fetch& fetch) {
  checkPackage(package);
  for (const pb::PackageFile& file : package.files()) {
    const fs::path cached = directory_ / file.sha256();
    if (!fs::exists(cached) || sha256OfFile(cached) != file.sha256()) add(file, fetch);
    fs::last_write_time(cached, fs::file_time_type::clock::now());
    makeDirectories((target / file.path()).parent_path());
    fs::create_hard_link(cached, target / file.path());
  }
}

void PackageCache::add(const pb::PackageFile& file, const Fetch& fetch) {
  const fs::path draft = directory_ / "download";
  discard(draft);
  {
    // Closed before it is run, which would otherwise fail with ETXTBSY.
    File out(draft, O_WRONLY | O_CREAT | O_EXCL, 0555);
    fetch(packageObject(file.sha256()), [&](std::string_view part) { out.write(part); });
  }
  if (sha256OfFile(draft) != file.sha256()) {
    discard(draft);
    fail("the package is damaged: the master's copy of '{}' does not match its SHA-256; submit it again", file.path());
  }
  // Whatever the umask, for workers that run as another user.
  fs::permissions(draft, fs::perms{0555});
  fs::rename(draft, directory_ / file.sha256());
}

void PackageCache::evict() {
  constexpr std::time_t kWeek = std::time_t{7} * 24 * 3600;
  struct Unused {
    fs::file_time_type lastUse;
    std::uint64_t bytes;
    fs::path path;
  };
  std::vector<Unused> unused;
  for (const fs::path& path : listDirectory(directory_)) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || status.st_nlink > 1) continue;
    std::error_code ignored;
    if (status.st_mtime + kWeek < std::time(nullptr)) {
      discard(path);
    } else {
      unused.push_back({fs::last_write_time(path, ignored), static_cast<std::uint64_t>(status.st_size), path});
    }
  }
  std::ranges::sort(unused, std::greater(), &Unused::lastUse);
  std::uint64_t kept = 0;
  for (const Unused& file : unused) {
    kept += file.bytes;
    if (kept > capacityBytes_) discard(file.path);
  }
}

}  // namespace millrace
