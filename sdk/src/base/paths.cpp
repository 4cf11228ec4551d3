#include "base/paths.h"

#include <glob.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "base/fail.h"

namespace millrace {
namespace {

using namespace std::string_view_literals;

bool isPassedOver(const fs::path& path) {
  return path.filename().string().starts_with('.') || path.filename() == "_SUCCESS";
}

struct Walk {
  bool mayChange;
  std::set<fs::path> directoriesSeen{};
  std::set<std::string> files{};
};

void addFiles(const fs::path& path, Walk& walk) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_regular_file(status)) {
    walk.files.insert(path);
    return;
  }
  if (!error && !fs::is_directory(status) && walk.mayChange) return;
  if (!error && !fs::is_directory(status))
    fail("the input '{}' is neither a regular file nor a directory", path.string());
  // Links may lead to a directory twice, or in a circle.
  if (!error && walk.directoriesSeen.insert(fs::canonical(path, error)).second) {
    std::set<fs::path> entries;
    for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) entries.insert(entry);
    for (const fs::path& entry : entries) {
      if (!isPassedOver(entry)) addFiles(entry, walk);
    }
  }
  if (error && !(walk.mayChange && error == std::errc::no_such_file_or_directory))
    fail("cannot read the input '{}': {}", path.string(), error.message());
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

/// Of the first wildcard, unless there is a file of just that name.
std::size_t findWildcard(const fs::path& base, const std::string& pattern) {
  std::error_code ignored;
  return fs::exists(base / pattern, ignored) ? std::string::npos : pattern.find_first_of("*?[{");
}

std::vector<std::string> findFiles(const fs::path& base, const std::string& pattern, bool mayChange) {
  Walk walk{mayChange};
  const bool isGlob = findWildcard(base, pattern) != std::string::npos;
  for (const fs::path& match : isGlob ? matchGlob(base, pattern) : std::vector{base / pattern}) addFiles(match, walk);
  // A link such as `latest` beside the file that it stands for is no second file.
  std::error_code gone;
  std::set<std::string> links;
  std::ranges::copy_if(walk.files, std::inserter(links, links.end()),
                       [&](const fs::path& file) { return fs::is_symlink(file, gone); });
  std::set<fs::path> originals;
  for (const std::string& file : walk.files) {
    if (!links.empty() && !links.contains(file)) originals.insert(fs::canonical(file, gone));
  }
  for (const std::string& link : links) {
    if (originals.contains(fs::canonical(link, gone))) walk.files.erase(link);
  }
  if (walk.files.empty() && !mayChange)
    fail("the input '{}' {}", (base / pattern).string(), isGlob ? "matches no file" : "holds no file");
  return {walk.files.begin(), walk.files.end()};
}

}  // namespace

std::vector<std::string> expandPath(const fs::path& base, const std::string& pattern) {
  return findFiles(base, pattern, false);
}

std::vector<std::string> currentFiles(const fs::path& base, const std::string& pattern) {
  return findFiles(base, pattern, true);
}

std::vector<std::string> visibleFiles(const fs::path& base, const std::string& pattern) {
  try {
    return currentFiles(base, pattern);
  } catch (const Error&) {
    return {};
  }
}

void checkVisible(const fs::path& base, const std::string& pattern, bool mayBeAway) {
  const std::size_t wildcard = findWildcard(base, pattern);
  const fs::path fixed = base / pattern.substr(0, wildcard);
  const fs::path needed = wildcard != std::string::npos || mayBeAway ? fixed.parent_path() : fixed;
  std::error_code error;
  if (!fs::exists(fs::status(needed, error))) fail("cannot read the input '{}': {}", needed.string(), error.message());
}

}  // namespace millrace
