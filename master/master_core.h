#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <unordered_map>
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
  MasterCore(std::uint64_t term, Duration slaveTimeout, const std::vector<StoredRun>& stored, Time now);

  /// Takes the reports out of it. Returns false for one that a newer has overtaken.
  bool onHeartbeat(pb::Heartbeat& heartbeat, Time now);
  void onDisconnect(const std::string& slave, Time now);
  /// The slave gets an assignment, even if that has no news.
  void address(const std::string& slave) { toAssign_.try_emplace(slave, false); }

  /// These throw an `Error` for the client. `topology` is a run's id, or a name for its newest run.
  /// `findStart` is called once the submission has passed its checks.
  void submit(const pb::Submission& submission, const std::function<RunStart()>& findStart, Time now);
  Run& find(const std::string& topology);
  /// Each refuses what would lose state or find no room, before anything stops.
  void change(const pb::ChangeRequest& request);
  void stopWithSavepoint(Run& run);
  void drain(const pb::DrainRequest& request);

  /// Call after events, and several times a second. It looks at the runs that events or `find` have touched, and at the
  /// rest only now and then.
  Actions advance(Time now, std::int64_t unixMillis = 0);
  Duration timeToNextDeadline(Time now, Duration atMost) const;

  const std::list<Run>& runs() const { return runs_; }
  Run* findById(const std::string& id);
  std::vector<pb::SlaveView> slaves();

 private:
  struct Worker {
    Run* run;
    std::uint32_t attempt;
    std::uint32_t index;
  };

  void noteWorkers(Run& run);
  /// Those that are not gone.
  const std::vector<Worker>& workersOn(const std::string& slave);
  /// Without those of `leaving`.
  std::uint32_t tasksOn(const std::string& slave, const Run* leaving = nullptr);
  void advance(Run& run, Time now, std::int64_t unixMillis);
  void loseWorkersOf(const std::string& slave, const std::string& reason, Time now);
  static void checkSubmission(const pb::Submission& submission);
  /// As if `leaving`, if given, were gone.
  std::vector<SlaveRoom> rooms(const Run* leaving);
  bool isDraining(const std::string& slave) const;
  /// The runs with a worker there.
  std::vector<Run*> runsOn(const std::string& slave);
  static bool canMove(const Run* run);
  void moveOffDrainingSlaves();
  void tryToPlace(Run& run, Time now);
  void collectChanges(Run& run);
  void forgetOldRuns();
  /// Null for a slave that is not there.
  pb::Assignment* assignmentFor(const std::string& slave);
  void makeAssignments(Time now);

  const std::uint64_t term_;
  std::uint64_t sequence_ = 0;
  SlaveRegistry registry_;
  /// After a restart, the slaves get a moment to call in before the first of them is given everything.
  Time placeFrom_ = Time::min();
  /// In the order of submission.
  std::list<Run> runs_;
  std::unordered_map<std::string, Run*> runById_;
  /// By slave. Workers that have gone are removed when they are next looked at.
  std::unordered_map<std::string, std::vector<Worker>> workers_;
  std::vector<Run*> touched_;
  /// When to look at everything.
  Time nextRound_ = Time::min();
  std::optional<Time> nextDeadline_;
  /// Those whose workers have new directives.
  std::vector<Run*> redirected_;
  /// In the order in which they ended.
  std::deque<std::string> endedRuns_;
  /// Whether each is due a whole assignment.
  std::map<std::string, bool> toAssign_;
  /// Whether each slave is to drain, until its heartbeat says the same.
  std::map<std::string, bool> drainOrders_;
  Actions actions_;
};

}  // namespace millrace
