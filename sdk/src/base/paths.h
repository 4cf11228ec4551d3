#pragma once

#include <string>
#include <vector>

#include "base/file.h"

// A pattern is a file, a directory or a glob. A relative one starts at `base`. The files that it stands for come
// sorted.
namespace millrace {

/// Throws if there are none, or something cannot be read.
std::vector<std::string> expandPath(const fs::path& base, const std::string& pattern);

/// The same for files that come and go, so that it is no error if there are none.
std::vector<std::string> currentFiles(const fs::path& base, const std::string& pattern);

/// In the submitter, where a problem is no news: the files may be on the slaves alone.
std::vector<std::string> visibleFiles(const fs::path& base, const std::string& pattern);

/// Throws unless the pattern is there up to its first wildcard, or with `mayBeAway` at least its directory is.
void checkVisible(const fs::path& base, const std::string& pattern, bool mayBeAway);

}  // namespace millrace
