#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "proto/slave.pb.h"
#include "slave/output_buffer.h"

namespace millrace {

struct WorkerKey {
  explicit WorkerKey(const pb::WorkerId& id) : run(id.run_id()), attempt(id.attempt()), index(id.index()) {}
  auto operator<=>(const WorkerKey&) const = default;

  std::string run;
  std::uint32_t attempt;
  std::uint32_t index;
};

/// The slave's decisions, with no socket, process or clock: events go in, and `advance` says what to do. It brings its
/// workers into line with the newest assignment, and keeps them running while there is no master.
class SlaveCore {
 public:
  static constexpr Duration kHeartbeatPeriod = 500ms;
  /// How long a worker's `main` may take to reach `submit`.
  static constexpr Duration kLaunchPatience = 60s;

  struct Action {
    enum class Kind { Launch, Direct, Stop, Kill };
    Kind kind;
    pb::WorkerOrder order;
  };

  /// `identity` is a heartbeat without sequence or workers.
  SlaveCore(pb::Heartbeat identity, Duration workerTimeout)
      : identity_(std::move(identity)), workerTimeout_(workerTimeout) {}

  void onAssignment(const pb::Assignment& assignment, Time now);
  /// Asks the master to move the work elsewhere.
  void drain() {
    isLeaving_ = true;
    sayAll();
    identity_.set_draining(true);
  }
  bool isDrained() const { return isDrained_ || workers_.empty(); }
  void onConnected() { sayAll(); }

  // Each Launch is followed by exactly one `onExit`, and that by nothing more for the worker.
  void onSpawned(const WorkerKey& key, int pid, Time now);
  void onOutput(const WorkerKey& key, bool isStderr, std::string_view text, std::string_view unit = {});
  /// Pass what the worker printed before the report first.
  void onReport(const WorkerKey& key, pb::WorkerReport report, Time now);
  /// `failure` counts unless the worker was told to stop.
  void onExit(const WorkerKey& key, pb::Failure failure);

  /// The worker has broken a limit, and is to be killed for that.
  void onExcess(const WorkerKey& key, pb::Failure failure) { kill(workers_.at(key), std::move(failure)); }

  /// Call after events, and by `nextDeadline`.
  std::vector<Action> advance(Time now);
  Time nextDeadline() const;

  bool isHeartbeatDue(Time now) const;
  /// A whole one twice a second, and in between only the workers with news.
  pb::Heartbeat makeHeartbeat(Time now);

  /// False while the worker should be held back by its pipe.
  bool wantsOutput(const WorkerKey& key) const;

 private:
  struct Worker {
    pb::WorkerStatus status;
    bool hasNews = false;
    bool lossless = false;
    bool isCommitAwaited = false;
    bool stopping = false;
    bool exited = false;
    /// When to kill it.
    std::optional<Time> deadline;
    /// Its first reports after it has started are passed on at once.
    Time promptUntil;
    std::string lastDirective;
    OutputBuffer output;
    /// A checkpoint is reported only once the master has what was printed before it, since that is not printed again.
    pb::Checkpoint heldCheckpoint;
    std::uint64_t heldUntilChunk = 0;
  };

  void follow(const pb::WorkerOrder& order, Time now);
  void stop(Worker& worker, Time now);
  static void fail(Worker& worker, pb::Failure failure);
  static void release(Worker& worker);
  void kill(Worker& worker, pb::Failure failure);
  /// Makes a whole heartbeat due.
  void sayAll() { nextHeartbeat_ = {}; }
  void act(Action::Kind kind, const Worker& worker);

  pb::Heartbeat identity_;
  Duration workerTimeout_;
  std::pair<std::uint64_t, std::uint64_t> newestAssignment_;
  std::map<WorkerKey, Worker> workers_;
  std::vector<Action> actions_;

  bool isLeaving_ = false;
  bool isDrained_ = false;
  Time nextHeartbeat_;
  std::optional<Time> lastAdvance_;
};

}  // namespace millrace
