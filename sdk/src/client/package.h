#pragma once

#include <millrace/topology_builder.h>

#include <map>
#include <string>

#include "base/file.h"
#include "proto/package.pb.h"

namespace millrace {

class MasterClient;

inline constexpr std::uint32_t kPackageFormat = 1;
inline constexpr std::string_view kResourceFolder = "resources/";

/// The name of a package's file in the master's store.
inline std::string packageObject(const std::string& sha256) { return "packages/" + sha256; }

/// Absolute paths by name. Throws if one is not a readable file.
std::map<std::string, std::string, std::less<>> findResources(const TopologyBuilder& builder);

/// Throws unless `package` is well formed and within the limits.
void checkPackage(const pb::Package& package);

/// This program, the libraries that it has loaded from outside the system's directories, and its resources.
class OwnPackage {
 public:
  explicit OwnPackage(const TopologyBuilder& builder);

  const pb::Package& description() const { return package_; }
  /// Sends the files that the master lacks.
  void upload(MasterClient& master) const;

 private:
  pb::Package package_;
  std::map<std::string, fs::path> sourceBySha256_;
};

}  // namespace millrace
