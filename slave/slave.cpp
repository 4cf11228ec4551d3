#include "slave/slave.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/log.h"
#include "base/text.h"
#include "client/transfer.h"
#include "control/failure.h"
#include "launch/worker_contract.h"
#include "storage/object_store.h"
#include "transport/tuple_transport.h"

namespace millrace {
namespace {

constexpr std::size_t kKeptLogs = 200;
constexpr std::size_t kKeptLeftovers = 50;

pb::Heartbeat introduce(const SlaveIdentity& identity, const SlaveOptions& options) {
  pb::Heartbeat heartbeat;
  heartbeat.set_slave_id(identity.id);
  heartbeat.set_incarnation(identity.incarnation);
  heartbeat.set_host(options.host);
  heartbeat.set_pid(::getpid());
  heartbeat.set_capacity(options.capacity);
  heartbeat.mutable_labels()->Assign(options.labels.begin(), options.labels.end());
  return heartbeat;
}

std::string nameOf(const WorkerKey& key) { return fmt::format("{}-{}-{}", key.run, key.attempt, key.index); }

/// Moves what a worker has put into its working directory to `kept`, and returns the names.
std::string keepOwnFiles(const fs::path& directory, const fs::path& kept) {
  const std::set<std::string> engineFiles{"bin", "lib", "resources", worker_contract::kCrashFile, kIpcSocketName};
  std::vector<std::string> names;
  for (const fs::path& entry : listDirectory(directory)) {
    if (engineFiles.contains(entry.filename())) continue;
    std::error_code error;
    fs::create_directories(kept, error);
    fs::rename(entry, kept / entry.filename(), error);
    if (!error) names.push_back(entry.filename());
  }
  return join(names);
}

void keepNewest(const fs::path& directory, std::size_t count) {
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  std::error_code ignored;
  for (const fs::path& entry : listDirectory(directory))
    entries.emplace_back(fs::last_write_time(entry, ignored), entry);
  std::ranges::sort(entries, std::greater());
  for (std::size_t i = count; i < entries.size(); ++i) discard(entries[i].second);
}

}  // namespace

Slave::Slave(SlaveOptions options)
    : options_(std::move(options)),
      lock_(options_.directory, "slave"),
      identity_(beginIncarnation(options_.directory)),
      core_(introduce(identity_, options_), options_.workerTimeout),
      network_(options_.key),
      master_(network_, options_.masters),
      packages_(options_.directory / "packages", options_.cacheBytes) {
  if (options_.directory.string().find_first_of(":;") != std::string::npos) {
    fail("the slave's directory '{}' has ':' or ';' in its path, which the dynamic linker cannot take",
         options_.directory.string());
  }
  discard(options_.directory / "workers");
  for (const char* name : {"logs", "left", "packages"}) {
    makeDirectories(options_.directory / name);
    fs::permissions(options_.directory / name, fs::perms::owner_all);
  }
  if (!options_.workerUser.empty()) workerUser_.emplace(options_.workerUser, options_.directory);
  // Better found out now than by each worker.
  zmq::socket_t probe = network_.socket(zmq::socket_type::pull);
  network_.listen(probe, {options_.bindHost, 0});
  packages_.evict();
  logging::info("slave {} on {} calls the master at {}", identity_.id, options_.host, toString(options_.masters));
}

Slave::~Slave() {
  for (auto& [key, worker] : workers_) *worker.abandoned = true;
}

void Slave::run(const StopSignals& signals) {
  constexpr Duration kLongestDrain = 60s;
  std::optional<Time> leaveAt;
  while (!leaveAt || (signals.count() < 2 && master_.isConnected() && !core_.isDrained() && Clock::now() < *leaveAt)) {
    wait(signals.fd());
    if (signals.count() > 0 && !leaveAt) {
      logging::info("draining; a second signal stops at once");
      leaveAt = Clock::now() + kLongestDrain;
      core_.drain();
    }
    disk_.runCompletions();
    const Time now = Clock::now();
    watchWorkers(now);
    watchMemory(now);
    talkToMaster(now);
  }
}

void Slave::wait(int stopFd) {
  std::vector<zmq::pollitem_t> items{readable(stopFd), readable(disk_.fd())};
  master_.addPollItems(items, false);
  std::vector<pollfd> descriptors;
  for (const auto& [key, worker] : workers_) {
    if (worker.process) worker.process->addPollDescriptors(descriptors, core_.wantsOutput(key));
  }
  for (const pollfd& descriptor : descriptors) {
    items.push_back(readable(descriptor.fd));
    if ((descriptor.events & POLLOUT) != 0) items.back().events |= ZMQ_POLLOUT;
  }
  const bool watchesMemory = options_.workerMemoryBytes > 0 && !workers_.empty();
  waitForSockets(items, std::min(core_.nextDeadline(), watchesMemory ? nextMemoryWatch_ : Time::max()) - Clock::now());
}

void Slave::talkToMaster(Time now) {
  if (master_.update()) {
    logging::info("{}", master_.isConnected() ? "connected to the master at " + master_.address()
                                              : "lost the master; the workers carry on");
    core_.onConnected();
  }
  // A slave with work outlasts whatever else may answer at the master's address for a while.
  if (workers_.empty()) master_.checkAccepted();
  while (const std::optional<pb::Reply> reply = master_.receive()) {
    if (reply->has_assignment()) core_.onAssignment(reply->assignment(), now);
    if (!reply->error().empty() && std::exchange(lastRefusal_, reply->error()) != reply->error()) {
      logging::warn("the master says: {}", lastRefusal_);
    }
  }
  for (const SlaveCore::Action& action : core_.advance(now)) carryOut(action);
  if (!core_.isHeartbeatDue(now)) return;
  pb::Request request;
  *request.mutable_heartbeat() = core_.makeHeartbeat(now);
  master_.send(request);
}

void Slave::watchWorkers(Time now) {
  std::vector<std::pair<WorkerKey, pb::Failure>> ended;
  for (auto& [key, worker] : workers_) {
    if (!worker.process) continue;
    if (core_.wantsOutput(key)) worker.process->readOutput();
    while (std::optional<pb::WorkerReport> report = worker.process->nextReport()) {
      const std::uint64_t checkpoint = report->checkpoint().id();
      if (std::exchange(worker.lastCheckpoint, checkpoint) != checkpoint) worker.process->readOutput();
      core_.onReport(key, std::move(*report), now);
    }
    if (std::optional<pb::Failure> failure = worker.process->reap(identity_.id))
      ended.emplace_back(key, std::move(*failure));
  }
  for (auto& [key, failure] : ended) retire(key, std::move(failure));
}

void Slave::watchMemory(Time now) {
  if (options_.workerMemoryBytes == 0 || now < nextMemoryWatch_) return;
  nextMemoryWatch_ = now + MemoryWatch::kPeriod;
  for (const auto& [key, worker] : workers_) {
    const std::uint64_t bytes = worker.process ? memory_.bytesOf(worker.process->pid(), now) : 0;
    if (bytes <= options_.workerMemoryBytes) continue;
    core_.onExcess(key,
                   makeFailure(pb::Failure::FAULT,
                               fmt::format("the worker on slave {} used {} MiB, and was killed: its --worker-memory-mb "
                                           "is {}. Raise that, or spread the topology over more slaves",
                                           identity_.id, bytes >> 20, options_.workerMemoryBytes >> 20)));
  }
}

void Slave::carryOut(const SlaveCore::Action& action) {
  using Kind = SlaveCore::Action::Kind;
  if (action.kind == Kind::Launch) return launch(action.order);
  const auto entry = workers_.find(WorkerKey(action.order.id()));
  if (entry == workers_.end()) return;
  Worker& worker = entry->second;
  if (!worker.process) {
    *worker.abandoned = true;
  } else if (action.kind == Kind::Direct) {
    worker.process->direct(action.order.directive());
  } else if (action.kind == Kind::Stop) {
    worker.process->stop();
  } else {
    worker.process->kill();
  }
}

void Slave::launch(const pb::WorkerOrder& order) {
  const WorkerKey key(order.id());
  Worker& worker = workers_[key];
  worker.directory = options_.directory / "workers" / nameOf(key);
  disk_.post([this, order, directory = worker.directory, abandoned = worker.abandoned] {
    std::optional<pb::Failure> failure;
    try {
      install(order, directory,
              {.limit = 30s, .isCancelled = [abandoned] { return abandoned->load(); }, .tell = logging::writeWarning});
    } catch (const StorageOutage& outage) {
      failure = cannotStart(pb::Failure::LOSS, outage);
      failure->set_unreachable_worker(order.id().index());
      failure->set_is_storage_outage(true);
    } catch (const std::exception& error) {
      failure = cannotStart(pb::Failure::SETUP, error);
    }
    return [this, order, failure] { failure ? retire(WorkerKey(order.id()), *failure) : spawnWorker(order); };
  });
}

void Slave::install(const pb::WorkerOrder& order, const fs::path& directory, const Patience& patience) {
  const pb::Launch& launch = order.launch();
  PackageCache::Fetch fetch;
  if (launch.has_storage()) {
    const std::shared_ptr<ObjectStore> storage = openStorage(launch.storage(), patience);
    // At the first attempt a missing directory is more likely a mistake than an outage.
    if (!isS3(launch.storage()) && order.id().attempt() == 1 && !storage->exists())
      fail("it cannot see the cluster's storage '{}', which must be mounted on every slave",
           launch.storage().location());
    fetch = std::bind_front(&ObjectStore::get, storage);
  } else {
    if (!fetcher_) fetcher_.emplace(options_.masters, options_.key);
    fetcher_->setPatience(MasterClient::kForever);
    fetcher_->abandonWhen(patience.isCancelled);
    fetch = std::bind_front(download, asking(*fetcher_));
  }
  makePrivateDirectory(directory);
  packages_.install(launch.submission().package(), directory, fetch);
  if (workerUser_) workerUser_->handOver(directory);
}

void Slave::spawnWorker(const pb::WorkerOrder& order) {
  const WorkerKey key(order.id());
  const std::string& topology = order.launch().submission().plan().name();
  Worker& worker = workers_.at(key);
  try {
    if (*worker.abandoned) throw Abandoned();
    pb::WorkerSetup setup;
    setup.set_protocol_version(kProtocolVersion);
    *setup.mutable_id() = order.id();
    *setup.mutable_launch() = order.launch();
    setup.set_cluster_key(options_.key.secret());
    setup.set_masters(toString(options_.masters));
    setup.set_bind_host(options_.bindHost);
    setup.set_first_port(options_.ports.first);
    setup.set_last_port(options_.ports.last);
    setup.set_host(options_.host);
    setup.set_directory(worker.directory);
    setup.set_use_ipc(options_.useIpc);
    worker.process = std::make_unique<WorkerProcess>(
        setup, workerUser_, options_.directory / "logs" / fmt::format("{}-{}.log", topology, nameOf(key)),
        [this, key](bool isStderr, std::string_view text, std::string_view unit) {
          core_.onOutput(key, isStderr, text, unit);
        });
    core_.onSpawned(key, worker.process->pid(), Clock::now());
    logging::info("started worker {} of {} as pid {}", nameOf(key), topology, worker.process->pid());
  } catch (const std::exception& error) {
    retire(key, cannotStart(pb::Failure::SETUP, error));
  }
}

pb::Failure Slave::cannotStart(pb::Failure::Kind kind, const std::exception& cause) const {
  pb::Failure failure =
      makeFailure(kind, fmt::format("slave {} cannot start the worker: {}", identity_.id, cause.what()));
  logging::warn("{}", failure.message());
  return failure;
}

void Slave::retire(const WorkerKey& key, pb::Failure failure) {
  logging::info("worker {} has ended", nameOf(key));
  const fs::path directory = workers_.at(key).directory;
  const fs::path kept = options_.directory / "left" / nameOf(key);
  if (const std::string files = keepOwnFiles(directory, kept); !files.empty()) {
    core_.onOutput(key, true,
                   fmt::format("millrace: a worker wrote to relative paths ({}); slave {} keeps them for now in {}\n",
                               printable(files), identity_.id, kept.string()));
  }
  core_.onExit(key, std::move(failure));
  disk_.post([this, directory] {
    discard(directory);
    packages_.evict();
    keepNewest(options_.directory / "logs", kKeptLogs);
    keepNewest(options_.directory / "left", kKeptLeftovers);
    return nullptr;
  });
  workers_.erase(key);
}

}  // namespace millrace
