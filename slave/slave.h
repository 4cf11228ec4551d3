#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>

#include "base/background.h"
#include "base/directory_lock.h"
#include "base/stop_signals.h"
#include "client/master_client.h"
#include "client/master_connection.h"
#include "slave/identity.h"
#include "slave/memory_watch.h"
#include "slave/package_cache.h"
#include "slave/slave_core.h"
#include "slave/worker_process.h"
#include "storage/patience.h"

namespace millrace {

struct SlaveOptions {
  fs::path directory;
  Addresses masters;
  ClusterKey key;
  /// How others reach its workers, and where those listen.
  std::string host;
  std::string bindHost;
  PortRange ports;
  std::uint32_t capacity;
  std::uint64_t cacheBytes;
  Duration workerTimeout;
  bool useIpc;
  std::vector<std::string> labels;
  /// Empty for the slave's own.
  std::string workerUser;
  /// 0 for no limit.
  std::uint64_t workerMemoryBytes;
};

/// Joins the slave's core to the master, to processes and to the clock.
class Slave {
 public:
  explicit Slave(SlaveOptions options);
  ~Slave();

  /// Serves until a signal has come and the work has moved elsewhere, or until a second signal.
  void run(const StopSignals& signals);

 private:
  struct Worker {
    fs::path directory;
    /// Set when it is stopped while its package is being fetched.
    std::shared_ptr<std::atomic<bool>> abandoned = std::make_shared<std::atomic<bool>>(false);
    std::unique_ptr<WorkerProcess> process;
    std::uint64_t lastCheckpoint = 0;
  };

  void wait(int stopFd);
  void talkToMaster(Time now);
  void watchWorkers(Time now);
  void watchMemory(Time now);
  void carryOut(const SlaveCore::Action& action);
  void launch(const pb::WorkerOrder& order);
  /// On the thread of `disk_`.
  void install(const pb::WorkerOrder& order, const fs::path& directory, const Patience& patience);
  void spawnWorker(const pb::WorkerOrder& order);
  /// Logs it too. For any thread.
  pb::Failure cannotStart(pb::Failure::Kind kind, const std::exception& cause) const;
  void retire(const WorkerKey& key, pb::Failure failure);

  const SlaveOptions options_;
  DirectoryLock lock_;
  const SlaveIdentity identity_;
  SlaveCore core_;
  Network network_;
  MasterConnection master_;
  std::optional<WorkerUser> workerUser_;
  MemoryWatch memory_;
  Time nextMemoryWatch_;
  std::string lastRefusal_;
  std::map<WorkerKey, Worker> workers_;

  // Used only on the thread of `disk_`.
  PackageCache packages_;
  std::optional<MasterClient> fetcher_;
  Background disk_;
};

}  // namespace millrace
