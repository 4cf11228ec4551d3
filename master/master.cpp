#include "master/master.h"

#include <algorithm>
#include <array>

#include "base/directory_lock.h"
#include "base/fail.h"
#include "base/log.h"
#include "master/server.h"
#include "master/sqlite_store.h"
#include "master/storage_binding.h"
#include "master/zookeeper/store.h"

namespace millrace {
namespace {

bool needsObjects(const StoredRun& run) {
  const pb::RunRecord record = run.open().record;
  return record.phase() != pb::RunRecord::OVER || record.keeps_savepoint();
}

class Master {
 public:
  Master(MasterOptions options, const StopSignals& signals)
      : options_(std::move(options)),
        signals_(signals),
        lock_(options_.directory, "master"),
        database_(options_.directory / "master.db"),
        own_(database_),
        key_(ClusterKey::loadOrCreate(options_.keyFile)) {}

  void runAlone() {
    const std::string recorded = own_.storageFolder();
    if (recorded.empty() == options_.storage.has_value())
      requireNoTopologies(options_.storage ? "on its own disk, not in --storage" : "in a --storage");
    const auto record = [this](const std::string& name) {
      own_.setStorageFolder(name);
      return name;
    };
    options_.storage ? bindStorage(*options_.storage, recorded, patience_, record) : void(record({}));
    Server(options_, key_, database_, own_).run(signals_.fd());
  }

  void runAmongStandbys() {
    requireNoTopologies("without ZooKeeper");
    // Better found out now than when it is needed.
    {
      Network network(key_);
      zmq::socket_t socket = network.socket(zmq::socket_type::router);
      network.listen(socket, options_.listen);
    }
    while (!isStopping()) {
      try {
        standAndLead();
      } catch (const Deposed& reason) {
        if (std::exchange(isLeading_, false)) {
          logging::warn("it no longer leads: {}", reason.what());
        } else if (std::exchange(lastTrouble_, reason.what()) != reason.what()) {
          logging::warn("{}; trying again", lastTrouble_);
        }
        waitFor(-1, 200ms);
      }
    }
  }

 private:
  void requireNoTopologies(std::string_view where) {
    const std::vector<StoredRun> runs = own_.load();
    const auto run = std::ranges::find_if(runs, needsObjects);
    if (run == runs.end()) return;
    fail(
        "'{}' holds the topology '{}', which this master kept {}. Start it as before, and first end that with "
        "'millrace stop' or 'millrace kill'",
        options_.directory.string(), run->openSubmission().plan().name(), where);
  }

  /// It leaves the signal to be seen again.
  bool isStopping() const {
    std::array<pollfd, 1> descriptors{{{signals_.fd(), POLLIN, 0}}};
    waitForDescriptors(descriptors, 0s);
    return descriptors[0].revents != 0;
  }

  void waitFor(int news, Duration atMost) const {
    std::array<pollfd, 2> descriptors{{{signals_.fd(), POLLIN, 0}, {news, POLLIN, 0}}};
    waitForDescriptors(descriptors, atMost);
  }

  void standAndLead() {
    zookeeper::Session session(*options_.zookeeper, key_);
    const zookeeper::Cipher cipher(key_);
    const std::string recorded = readStorageFolder(session, cipher);
    // Only once, so that a master can be elected while the storage is down.
    if (recorded.empty() || recorded != options_.storage->cluster()) {
      bindStorage(*options_.storage, recorded, patience_,
                  [&](const std::string& name) { return proposeStorageFolder(session, cipher, name); });
    }
    zookeeper::Election election(session, options_.advertised);
    lastTrouble_.clear();
    if (!election.isWon()) logging::info("standing by");
    for (; !election.isWon(); session.clearNews()) {
      waitFor(session.fd(), 1s);
      if (isStopping()) return;
    }
    zookeeper::Store store(session, cipher, election);
    Server server(options_, key_, database_, store);
    isLeading_ = true;
    server.run(signals_.fd());
  }

  MasterOptions options_;
  const StopSignals& signals_;
  DirectoryLock lock_;
  Database database_;
  SqliteStore own_;
  const ClusterKey key_;
  const Patience patience_{.isCancelled = [this] { return isStopping(); }, .tell = logging::writeWarning};
  bool isLeading_ = false;
  std::string lastTrouble_;
};

}  // namespace

void runMaster(MasterOptions options, const StopSignals& signals) {
  const bool hasStandbys = options.zookeeper.has_value();
  Master master(std::move(options), signals);
  hasStandbys ? master.runAmongStandbys() : master.runAlone();
}

}  // namespace millrace
