#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/file.h"
#include "proto/listing.pb.h"

namespace millrace {

/// The files that `pattern` stands for, with their sizes now. Throws if there are none.
pb::FileListing listFiles(const fs::path& base, const std::string& pattern, bool areRecoded = false);

/// Throws if `pattern` here stands for a file that is older than `listing` but not in it.
void checkNothingUnlisted(const fs::path& base, const std::string& pattern, const pb::FileListing& listing);

/// Throws, naming a file, unless the two list the same files in the same state.
void checkSameFiles(const pb::FileListing& earlier, const pb::FileListing& now);

/// Opens a listed file. Throws if it is no longer the same; it may have grown.
File openListed(const pb::ListedFile& listed);

/// A range of bytes of one file. It owns the records that start within it.
struct Split {
  int file;
  std::uint64_t begin;
  std::uint64_t end;
};

/// Depends on the listing alone, never on the number of tasks.
std::vector<Split> splitFiles(const pb::FileListing& listing);

}  // namespace millrace
