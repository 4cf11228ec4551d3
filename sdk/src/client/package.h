#pragma once

#include <millrace/topology_builder.h>

#include <map>
#include <optional>
#include <string>

#include "base/file.h"
#include "proto/package.pb.h"

namespace millrace {

class MasterClient;

inline constexpr std::uint32_t kPackageFormat = 1;
inline constexpr std::string_view kResourceFolder = "resources/";

/// The resources that hold a topology in YAML, which its units do not see.
inline constexpr std::string_view kOwnResources = ".millrace/";
/// The `Package`, as the first entry of a package file and at the top of an unpacked one.
inline constexpr const char* kManifest = "millrace-manifest";

/// `LD_LIBRARY_PATH` for the program of a package whose files are in `directory`.
std::string libraryPathOf(const fs::path& directory);

/// The unpacked package file that this program runs from, if it does.
std::optional<fs::path> unpackedPackage();

/// The name of a package's file in the master's store.
inline std::string packageObject(const std::string& sha256) { return "packages/" + sha256; }

/// Absolute paths by name, those of an unpacked package first. Throws if one is missing.
std::map<std::string, std::string, std::less<>> findResources(const TopologyBuilder& builder);

/// Throws unless `package` is well formed and within the limits.
void checkPackage(const pb::Package& package);

/// This program, the libraries that it has loaded from outside the system's directories, and its resources.
class OwnPackage {
 public:
  explicit OwnPackage(const TopologyBuilder& builder);

  const pb::Package& description() const { return listing_.package(); }
  const pb::PackageListing& listing() const { return listing_; }
  /// Sends the files that the master lacks, and returns their bytes.
  std::uint64_t upload(MasterClient& master) const;

 private:
  pb::PackageListing listing_;
};

}  // namespace millrace
