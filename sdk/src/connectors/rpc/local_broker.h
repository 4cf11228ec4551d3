#pragma once

#include <millrace/task_context.h>

#include <optional>
#include <thread>

#include "base/file.h"
#include "transport/network.h"

namespace millrace {

/// Stands in for the master where a local run serves a function. It listens on loopback, with a key of its own, and
/// leaves both in a private file under `$MILLRACE_HOME`.
class LocalBroker {
 public:
  /// Throws if another local run serves the function.
  explicit LocalBroker(const std::string& function);
  ~LocalBroker();

  /// None unless one is running.
  static std::optional<ClusterAccess> find(const std::string& function);

 private:
  void serve(zmq::socket_t socket);

  const fs::path directory_;
  const File lock_;
  const ClusterKey key_ = ClusterKey::generate();
  Network network_{key_};
  Wakeup stop_;
  std::thread thread_;
};

}  // namespace millrace
