#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "master/run.h"
#include "master/scheduler.h"
#include "master/slave_registry.h"
#include "master/stored_run.h"

namespace millrace {

/// The master's decisions, with no socket, thread or clock: events go in, and `advance` says what to do.
class MasterCore {
 public:
  static constexpr std::size_t kKeptEndedRuns = 100;
  static constexpr std::size_t kMostActiveRuns = 1000;

  /// Store first. Only then may the assignments, or anything else about the new state, be sent.
  struct Actions {
    std::vector<StoredRun> store;
    std::vector<std::string> forget;
    std::map<std::string, pb::Assignment> assignments;
    std::vector<std::string> log;
  };

  /// `stored` is in the order of submission.
  MasterCore(std::uint64_t term, Duration slaveTimeout, std::vector<StoredRun> stored, Time now);

  /// Returns false for one that a newer has overtaken.
  bool onHeartbeat(const pb::Heartbeat& heartbeat, Time now);
  void onDisconnect(const std::string& slave, Time now);

  /// These throw an `Error` for the client. `topology` is a run's id, or a name for its newest run.
  /// `findStart` is called once the submission has passed its checks.
  void submit(const pb::Submission& submission, const std::function<RunStart()>& findStart, Time now);
  Run& find(const std::string& topology);
  /// Each refuses what would lose state or find no room, before anything stops.
  void change(const pb::ChangeRequest& request);
  void stopWithSavepoint(Run& run);
  void drain(const pb::DrainRequest& request);

  /// Call after events, and several times a second.
  Actions advance(Time now, std::int64_t unixMillis = 0);
  Duration timeToNextDeadline(Time now, Duration atMost) const;

  const std::list<Run>& runs() const { return runs_; }
  Run* findById(const std::string& id);
  std::vector<pb::SlaveView> slaves() const;

 private:
  void loseWorkersOf(const std::string& slave, const std::string& reason, Time now);
  std::map<std::string, std::uint32_t> tasksBySlave() const;
  static void checkSubmission(const pb::Submission& submission);
  /// As if `leaving`, if given, were gone.
  std::vector<SlaveRoom> rooms(const Run* leaving) const;
  bool isDraining(const std::string& slave) const;
  /// The runs with a worker there.
  std::vector<Run*> runsOn(const std::string& slave);
  static bool canMove(const Run* run);
  void moveOffDrainingSlaves();
  void tryToPlace(Run& run);
  void collectChanges(Run& run);
  void forgetOldRuns();
  void makeAssignments(Time now);

  const std::uint64_t term_;
  std::uint64_t sequence_ = 0;
  SlaveRegistry registry_;
  /// After a restart, the slaves get a moment to call in before the first of them is given everything.
  Time placeFrom_ = Time::min();
  /// In the order of submission.
  std::list<Run> runs_;
  std::map<std::string, Run*> runById_;
  /// In the order in which they ended.
  std::deque<std::string> endedRuns_;
  std::set<std::string> toAssign_;
  /// Whether each slave is to drain, until its heartbeat says the same.
  std::map<std::string, bool> drainOrders_;
  Actions actions_;
};

}  // namespace millrace
