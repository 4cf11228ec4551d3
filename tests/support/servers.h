#pragma once

#include <memory>

#include "proto/storage.pb.h"
#include "tests/support/child.h"

namespace millrace::test {

/// One that was free on loopback a moment ago.
std::uint16_t freePort();

/// Debian's ZooKeeper, on loopback.
class ZooKeeperServer {
 public:
  static bool isInstalled();

  ZooKeeperServer() { restart(); }
  /// Kills it first, if it runs.
  void restart();
  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

 private:
  TempDir dir_;
  std::uint16_t port_ = freePort();
  std::unique_ptr<Child> server_;
};

/// MinIO on loopback, with the bucket `streams`.
class MinioServer {
 public:
  static bool isInstalled();

  MinioServer();
  const pb::StorageAccess& access() const { return access_; }

 private:
  TempDir dir_;
  pb::StorageAccess access_;
  std::unique_ptr<Child> server_;
};

}  // namespace millrace::test
