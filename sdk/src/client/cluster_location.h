#pragma once

#include <string>

#include "base/file.h"
#include "transport/address.h"
#include "transport/cluster_key.h"

namespace millrace {

/// `$MILLRACE_HOME`, or `~/.millrace`.
fs::path millraceHome();

/// Where a master that keeps its files in `masterDirectory` writes the address that it listens on.
inline fs::path addressFileIn(const fs::path& masterDirectory) { return masterDirectory / "address"; }

Address readAddressFile(const fs::path& file);

/// Finds a cluster: by flags, else by the environment, else under the home directory.
struct ClusterLocation {
  /// `--master` and `--key-file`; empty if not given.
  std::string master;
  std::string keyFile;

  Addresses addresses() const;
  /// The file that `addresses` reads; empty if there is none, or the address was given.
  fs::path addressFile() const;
  fs::path keyPath() const;
  ClusterKey key() const { return ClusterKey::load(keyPath()); }
};

}  // namespace millrace
