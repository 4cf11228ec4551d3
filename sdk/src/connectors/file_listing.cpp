#include "connectors/file_listing.h"

#include <glob.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <set>

#include "base/fail.h"

namespace millrace {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t kSampleBytes = 4096;

bool isPassedOver(const fs::path& path) {
  return path.filename().string().starts_with('.') || path.filename() == "_SUCCESS";
}

void addFiles(const fs::path& path, std::set<fs::path>& directoriesSeen, std::set<std::string>& files) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_regular_file(status)) {
    files.insert(path);
    return;
  }
  if (!error && !fs::is_directory(status))
    fail("the input '{}' is neither a regular file nor a directory", path.string());
  // Links may lead to a directory twice, or in a circle.
  if (!error && directoriesSeen.insert(fs::canonical(path)).second) {
    std::set<fs::path> entries;
    for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) entries.insert(entry);
    for (const fs::path& entry : entries) {
      if (!isPassedOver(entry)) addFiles(entry, directoriesSeen, files);
    }
  }
  if (error) fail("cannot read the input '{}': {}", path.string(), error.message());
}

std::vector<fs::path> matchGlob(const fs::path& base, const std::string& pattern) {
  std::string escapedBase;
  for (const char c : base.string())
    escapedBase += "*?[]{}\\"sv.find(c) == std::string_view::npos ? std::string{c} : std::string{'\\', c};
  glob_t found{};
  const auto stopAtUnreadable = [](const char* /*path*/, int error) {
    return error == ENOENT || error == ENOTDIR ? 0 : 1;
  };
  const int result = ::glob((fs::path(escapedBase) / pattern).c_str(), GLOB_BRACE, stopAtUnreadable, &found);
  std::vector<fs::path> matches(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  if (result != 0 && result != GLOB_NOMATCH)
    fail("cannot read a directory on the way to '{}'", (base / pattern).string());
  std::erase_if(matches, [](const fs::path& match) {
    return match.filename() == "." || match.filename() == ".." || match.filename() == "_SUCCESS";
  });
  return matches;
}

void checkIsText(const std::string& path, std::string_view head) {
  constexpr std::array kArchives{"\x1f\x8b\x08"sv, "\x28\xb5\x2f\xfd"sv, "\xfd\x37zXZ"sv, "PK\x03\x04"sv};
  const bool isBzip2 = head.starts_with("BZh") && head.ends_with("1AY&SY");
  if (isBzip2 || std::ranges::any_of(kArchives, [&](std::string_view magic) { return head.starts_with(magic); })) {
    fail("the input '{}' is compressed; decompress it first", path);
  }
  if ((head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) &&
      head.substr(2, 2).find('\0') != std::string_view::npos) {
    fail("the input '{}' is UTF-16 or UTF-32; save it as UTF-8", path);
  }
}

std::uint64_t fingerprint(const File& file, std::uint64_t size) {
  const std::uint64_t sample = std::min(size, kSampleBytes);
  const std::string ends = file.readAt(0, sample) + file.readAt(size - sample, sample);
  return XXH3_64bits(ends.data(), ends.size());
}

}  // namespace

std::vector<std::string> expandPath(const fs::path& base, const std::string& pattern) {
  const fs::path path = base / pattern;
  std::error_code ignored;
  const bool isGlob = pattern.find_first_of("*?[{") != std::string::npos && !fs::exists(path, ignored);
  std::set<fs::path> directoriesSeen;
  std::set<std::string> files;
  for (const fs::path& match : isGlob ? matchGlob(base, pattern) : std::vector{path})
    addFiles(match, directoriesSeen, files);
  // A link such as `latest` beside the file that it stands for is no second file.
  std::set<fs::path> originals;
  for (const fs::path file : files) {
    if (!fs::is_symlink(file)) originals.insert(fs::canonical(file));
  }
  std::erase_if(files,
                [&](const fs::path& file) { return fs::is_symlink(file) && originals.contains(fs::canonical(file)); });
  if (files.empty()) fail("the input '{}' {}", path.string(), isGlob ? "matches no file" : "holds no file");
  return {files.begin(), files.end()};
}

pb::FileListing listFiles(const fs::path& base, const std::string& pattern) {
  pb::FileListing listing;
  listing.set_listed_unix_seconds(std::time(nullptr));
  for (const std::string& path : expandPath(base, pattern)) {
    const File file(path, O_RDONLY);
    const std::string head = file.readAt(0, 10);
    checkIsText(path, head);
    pb::ListedFile& listed = *listing.add_files();
    listed.set_path(path);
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
  fail("the input '{}' {} since the run began, so it cannot be resumed; remove the state directory to start afresh",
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
  const std::uint64_t step = std::max<std::uint64_t>(total / 1024, 64 << 10);
  std::vector<Split> splits;
  for (int file = 0; file < listing.files_size(); ++file) {
    const std::uint64_t size = listing.files(file).size();
    for (std::uint64_t begin = 0; begin < size; begin += step)
      splits.push_back({file, begin, std::min(size, begin + step)});
  }
  return splits;
}

}  // namespace millrace
