#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>

#include "master/master_core.h"
#include "slave/slave_core.h"
#include "tests/simulation/model_worker.h"

namespace millrace::simulation {

/// The real master's and slaves' logic running one topology, on a simulated clock, network and disk. For a while
/// messages are lost, delayed and repeated, and processes pause and crash; then all is calm, and the run must end
/// right. The same seed gives the same history.
class World {
 public:
  /// `sendsBeforeSync` plants a bug in the simulated master's shell, to show that the checks can fail.
  explicit World(std::uint64_t seed, bool sendsBeforeSync = false);

  /// Throws if an invariant breaks.
  void run();

  /// Stands for the whole history.
  std::uint64_t fingerprint() const { return fingerprint_; }
  std::uint32_t restarts() const { return record_.restarts(); }

 private:
  struct Worker {
    ModelWorker model;
    Time pausedUntil{};
    Time nextReport{};
    std::string lastReport;
  };
  struct Slave {
    std::optional<SlaveCore> core;
    std::map<WorkerKey, Worker> workers;
    /// Launched, and still fetching their package.
    std::set<WorkerKey> fetching;
    std::uint64_t incarnation = 0;
    Time pausedUntil{};
    Time cutOffUntil{};
  };

  bool chance(int perThousand) { return random_() % 1000 < static_cast<unsigned>(perThousand); }
  Duration upTo(Duration longest) { return Duration(random_() % static_cast<std::uint64_t>(longest.count())); }
  bool isStormy() const { return now_ < calmFrom_; }
  void later(Duration delay, std::function<void()> event) { events_.emplace(now_ + delay, std::move(event)); }
  /// Calls `deliver` never, once or twice, soon or late.
  void transmit(std::size_t slave, const std::function<void()>& deliver);

  void startMaster();
  void crashMaster();
  void stepMaster();
  void hear(std::size_t slave, const pb::Heartbeat& heartbeat);
  void sync(const std::vector<StoredRun>& changes);

  void startSlave(std::size_t index);
  void crashSlave(std::size_t index);
  void stepSlave(std::size_t index);
  void carryOut(std::size_t index, const SlaveCore::Action& action);
  void spawn(Slave& slave, const pb::WorkerOrder& order);
  void endWorker(Slave& slave, const WorkerKey& key);
  void stepWorkers(Slave& slave);

  void misbehave();
  void checkResult() const;

  std::mt19937_64 random_;
  const bool sendsBeforeSync_;
  Time now_ = Time() + 1h;
  const Time calmFrom_;
  std::multimap<Time, std::function<void()>> events_;
  std::uint64_t fingerprint_ = 0;
  Outside outside_;
  std::set<WorkerKey> everLaunched_;
  std::optional<Time> killAt_;

  std::optional<MasterCore> master_;
  std::uint64_t term_ = 0;
  Time masterPausedUntil_{};
  StoredRun disk_;
  /// That of `disk_`.
  pb::RunRecord record_;
  /// What the master has stored of the workers' output, and its receipts for it.
  std::map<WorkerKey, std::pair<std::string, std::uint64_t>> relayed_;
  std::map<std::string, std::vector<pb::OutputReceipt>> receipts_;

  std::vector<Slave> slaves_{3};
};

}  // namespace millrace::simulation
