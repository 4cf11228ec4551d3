#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/file.h"
#include "proto/listing.pb.h"

namespace millrace {

/// The files that `pattern` stands for, sorted. A relative pattern starts at `base`. Throws if there are none.
std::vector<std::string> expandPath(const fs::path& base, const std::string& pattern);

/// The same with their sizes now. Throws for a file that is plainly not text.
pb::FileListing listFiles(const fs::path& base, const std::string& pattern);

/// Throws if `pattern` here stands for a file that is older than `listing` but not in it.
void checkNothingUnlisted(const fs::path& base, const std::string& pattern, const pb::FileListing& listing);

/// Throws, naming a file, unless the two list the same files in the same state.
void checkSameFiles(const pb::FileListing& earlier, const pb::FileListing& now);

/// Opens a listed file. Throws if it is no longer the same; it may have grown.
File openListed(const pb::ListedFile& listed);

/// A range of bytes of one file. It owns the lines that start within it.
struct Split {
  int file;
  std::uint64_t begin;
  std::uint64_t end;
};

/// Depends on the listing alone, never on the number of tasks.
std::vector<Split> splitFiles(const pb::FileListing& listing);

}  // namespace millrace
