#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "transport/cluster_key.h"

namespace millrace::zookeeper {

/// Encrypts the contents of nodes with AES-256-GCM. They hold users' settings and state, and ZooKeeper's connections
/// and disks are open to more people than the cluster is.
class Cipher {
 public:
  static constexpr char kFormat = 1;

  struct Opened {
    std::string contents;
    bool hasFormerKey;
  };

  explicit Cipher(const ClusterKey& key);

  /// The format (1 byte), a nonce (12), the encrypted contents, and a tag (16) that covers `path` too.
  std::string close(std::string_view path, std::string_view contents) const;
  /// Throws unless it was closed for this path, with this key or one that it replaced.
  Opened open(std::string_view path, std::string_view closed) const;

 private:
  std::vector<std::string> keys_;
};

}  // namespace millrace::zookeeper
