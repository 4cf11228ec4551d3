#include "connectors/files/file_listing.h"

#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <ctime>

#include "base/fail.h"
#include "base/paths.h"
#include "connectors/files/compression.h"

namespace millrace {
namespace {

constexpr std::uint64_t kSampleBytes = 4096;

std::uint64_t fingerprint(const File& file, std::uint64_t size) {
  const std::uint64_t sample = std::min(size, kSampleBytes);
  const std::string ends = file.readAt(0, sample) + file.readAt(size - sample, sample);
  return XXH3_64bits(ends.data(), ends.size());
}

}  // namespace

pb::FileListing listFiles(const fs::path& base, const std::string& pattern, bool areRecoded) {
  pb::FileListing listing;
  listing.set_listed_unix_seconds(std::time(nullptr));
  for (const std::string& path : expandPath(base, pattern)) {
    const File file(path, O_RDONLY);
    const std::string head = file.readAt(0, kMagicBytes);
    pb::ListedFile& listed = *listing.add_files();
    listed.set_path(path);
    listed.set_is_whole(areRecoded || isCompressed(head));
    listed.set_size(file.size());
    if (listed.size() == 0 && !head.empty())
      fail("the input '{}' does not tell its size; copy it to a regular file", path);
    listed.set_modified(fs::last_write_time(path).time_since_epoch().count());
    listed.set_fingerprint(fingerprint(file, listed.size()));
  }
  return listing;
}

void checkNothingUnlisted(const fs::path& base, const std::string& pattern, const pb::FileListing& listing) {
  // Allows for clocks that differ between hosts.
  constexpr std::int64_t kSlackSeconds = 2;
  for (const std::string& path : expandPath(base, pattern)) {
    struct stat status{};
    if (std::ranges::binary_search(listing.files(), path, {}, &pb::ListedFile::path) ||
        ::stat(path.c_str(), &status) != 0)
      continue;
    if (status.st_ctime + kSlackSeconds < listing.listed_unix_seconds()) {
      fail("the input '{}' is on this slave, but not on the one that listed the files; every slave must see the same",
           path);
    }
  }
}

void checkSameFiles(const pb::FileListing& earlier, const pb::FileListing& now) {
  const auto isSame = [](const pb::ListedFile& a, const pb::ListedFile& b) {
    return a.SerializeAsString() == b.SerializeAsString();
  };
  const auto [was, is] = std::ranges::mismatch(earlier.files(), now.files(), isSame);
  const bool hasWas = was != earlier.files().end();
  const bool hasIs = is != now.files().end();
  if (!hasWas && !hasIs) return;
  const bool isNew = !hasWas || (hasIs && is->path() < was->path());
  fail("the input '{}' {} since the run began, so it cannot be resumed; start afresh, without the earlier state",
       isNew ? is->path() : was->path(),
       isNew                                ? "was added"
       : hasIs && is->path() == was->path() ? "has changed"
                                            : "was dropped");
}

File openListed(const pb::ListedFile& listed) {
  File file(listed.path(), O_RDONLY);
  if (file.size() < listed.size() || fingerprint(file, listed.size()) != listed.fingerprint()) {
    fail("the input '{}' is not the file that was listed when the run began: it has changed, or differs between slaves",
         listed.path());
  }
  return file;
}

std::vector<Split> splitFiles(const pb::FileListing& listing) {
  std::uint64_t total = 0;
  for (const pb::ListedFile& file : listing.files()) total += file.size();
  // Enough splits to keep any number of tasks evenly busy, and few enough to remember.
  const std::uint64_t usual = std::max<std::uint64_t>(total / 1024, 64 << 10);
  std::vector<Split> splits;
  for (int file = 0; file < listing.files_size(); ++file) {
    const std::uint64_t size = listing.files(file).size();
    const std::uint64_t step = listing.files(file).is_whole() ? size : usual;
    for (std::uint64_t begin = 0; begin < size; begin += step)
      splits.push_back({file, begin, std::min(size, begin + step)});
  }
  return splits;
}

}  // namespace millrace
