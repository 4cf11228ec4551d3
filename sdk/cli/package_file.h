#pragma once

#include "base/file.h"
#include "proto/package.pb.h"

// A package file is a tar archive, compressed with zstd: the `Package` as `kManifest`, and then its files in order.
namespace millrace::cli {

inline constexpr std::string_view kPackageMagic = "\x28\xB5\x2F\xFD";

/// `target` appears whole, and is the same for the same files.
void writePackageFile(const pb::PackageListing& listing, const fs::path& target);

struct UnpackedPackage {
  fs::path directory;
  fs::path program;
};

/// Checks the file, and unpacks it under `$MILLRACE_HOME` unless that was done before. The copy stays for as long as
/// this process lives, whatever it executes, and is removed once it has not been used for a week.
UnpackedPackage unpack(const fs::path& file);

}  // namespace millrace::cli
