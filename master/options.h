#pragma once

#include <boost/program_options/options_description.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file.h"
#include "master/zookeeper/session.h"
#include "proto/storage.pb.h"

namespace millrace {

struct MasterOptions {
  fs::path directory;
  fs::path keyFile;
  Address listen;
  /// How others reach it. With port 0, at the one that it listens on.
  Address advertised;
  Duration slaveTimeout;
  /// None chooses a port on loopback.
  std::optional<Address> http;
  std::vector<std::string> httpHosts;
  std::optional<zookeeper::Location> zookeeper;
  /// None keeps packages and checkpoints in `directory`.
  std::optional<pb::StorageAccess> storage;
};

/// The master's flags, and what they come to.
class MasterFlags {
 public:
  /// `secrets` gets those that must not show in `ps`.
  MasterFlags(boost::program_options::options_description& flags, boost::program_options::options_description& secrets);
  MasterFlags(const MasterFlags&) = delete;

  /// Once they are parsed. Throws for those that are wrong, or do not go together.
  MasterOptions options() const;

 private:
  pb::StorageAccess storage() const;

  std::string listen_;
  std::string advertise_;
  std::string directory_;
  std::string keyFile_;
  double slaveTimeout_ = 4;
  std::string http_;
  std::vector<std::string> httpHosts_;
  std::string zookeeper_;
  pb::StorageAccess storage_;
  std::string authoritiesFile_;
};

}  // namespace millrace
