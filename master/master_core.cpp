#include "master/master_core.h"

#include <algorithm>
#include <ranges>

#include "base/fail.h"
#include "base/text.h"
#include "client/package.h"
#include "control/failure.h"
#include "control/view.h"

#include "topology/settings.h"

namespace millrace {
namespace {

bool isActive(const Run& run) { return !run.lifecycle().isOver(); }

}  // namespace

void MasterCore::checkSubmission(const pb::Submission& submission) {
  const std::string& name = submission.plan().name();
  if (!isHex(submission.run_id(), kRunIdDigits)) fail("the submission is damaged: its run id is invalid");
  std::vector<std::string> problems = checkLimits(submission.plan());
  if (problems.empty()) problems = settings::check(submission.plan());
  if (const auto problem = checkTopologyName(name)) problems.push_back(*problem);
  if (!problems.empty()) fail("topology '{}' is invalid: {}", name, join(problems, "; "));
  checkPackage(submission.package());
}

MasterCore::MasterCore(std::uint64_t term, Duration slaveTimeout, const std::vector<StoredRun>& stored, Time now)
    : term_(term), registry_(slaveTimeout) {
  for (const StoredRun& entry : stored) {
    Run& run = runs_.emplace_back(entry.openSubmission(), entry.open(), now);
    runById_[run.id()] = &run;
    if (!isActive(run) && !run.lifecycle().record().keeps_savepoint()) endedRuns_.push_back(run.id());
    if (isActive(run)) placeFrom_ = now + 500ms;
    for (const std::uint32_t worker : run.liveWorkers()) {
      registry_.expect(run.placeOf(worker).slave_id(), run.placeOf(worker).incarnation(), now);
    }
    noteWorkers(run);
  }
}

bool MasterCore::onHeartbeat(pb::Heartbeat& heartbeat, Time now) {
  const std::string& slave = heartbeat.slave_id();
  const SlaveRegistry::Heard heard = registry_.hear(heartbeat, now);
  if (heard == SlaveRegistry::Heard::Stale) return false;
  if (heard == SlaveRegistry::Heard::Restarted) loseWorkersOf(slave, "it was started again", now);
  if (heard != SlaveRegistry::Heard::Again) {
    actions_.log.push_back(fmt::format("slave {} on {} joined", slave, heartbeat.host()));
    nextRound_ = now;
  }
  if (const auto order = drainOrders_.find(slave);
      order != drainOrders_.end() &&
      (order->second == heartbeat.draining() || heard == SlaveRegistry::Heard::Restarted))
    drainOrders_.erase(order);
  for (pb::WorkerStatus& status : *heartbeat.mutable_workers()) {
    if (Run* run = findById(status.id().run_id())) run->onStatus(heartbeat, status, now);
    // Its receipt travels with an assignment.
    if (!status.output().empty()) address(slave);
  }
  // This makes up for any partial one that was lost.
  if (!heartbeat.is_partial() || heard != SlaveRegistry::Heard::Again) toAssign_[slave] = true;
  return true;
}

void MasterCore::onDisconnect(const std::string& slave, Time now) {
  registry_.onDisconnect(slave, now);
  address(slave);
}

void MasterCore::loseWorkersOf(const std::string& slave, const std::string& reason, Time now) {
  const std::string message = fmt::format("slave {} was lost: {}", slave, reason);
  actions_.log.push_back(message);
  for (const Worker& worker : workersOn(slave))
    worker.run->lifecycle().onGone(worker.index, makeFailure(pb::Failure::LOSS, message), now);
  workers_.erase(slave);
}

void MasterCore::submit(const pb::Submission& submission, const std::function<RunStart()>& findStart, Time now) {
  if (runById_.contains(submission.run_id())) return;
  checkSubmission(submission);
  const std::string& name = submission.plan().name();
  if (std::ranges::any_of(runs_, [&](const Run& run) { return isActive(run) && run.name() == name; })) {
    fail("a topology named '{0}' is already running; stop it with 'millrace kill {0}', or choose another with --name",
         name);
  }
  if (runs_.size() - endedRuns_.size() >= kMostActiveRuns) {
    fail("the master is at its limit of {} active topologies", kMostActiveRuns);
  }
  Run& run = runs_.emplace_back(submission, findStart(), now);
  actions_.store.push_back(run.toStore(true, true));
  touched_.push_back(runById_[run.id()] = &run);
  actions_.log.push_back(fmt::format("{} was submitted as run {}", name, submission.run_id()));
}

Run* MasterCore::findById(const std::string& id) {
  const auto found = runById_.find(id);
  return found == runById_.end() ? nullptr : touched_.emplace_back(found->second);
}

Run& MasterCore::find(const std::string& topology) {
  if (Run* run = findById(topology)) return *run;
  for (Run& run : std::views::reverse(runs_)) {
    if (run.name() == topology) return *touched_.emplace_back(&run);
  }
  fail("there is no topology named '{}'; 'millrace list' shows those there are", topology);
}

MasterCore::Actions MasterCore::advance(Time now, std::int64_t unixMillis) {
  constexpr Duration kRoundPeriod = 50ms;
  std::vector<Run*> due = std::exchange(touched_, {});
  if (now >= nextRound_ || now >= nextDeadline_.value_or(Time::max())) {
    nextRound_ = now + kRoundPeriod;
    nextDeadline_.reset();
    for (const SlaveRegistry::Loss& loss : registry_.expire(now)) loseWorkersOf(loss.id, loss.reason, now);
    moveOffDrainingSlaves();
    for (Run& run : runs_) advance(run, now, unixMillis);
  } else {
    const auto idOf = [](const Run* run) -> const std::string& { return run->id(); };
    std::ranges::sort(due, {}, idOf);
    due.erase(std::unique(due.begin(), due.end()), due.end());
    for (Run* run : due) advance(*run, now, unixMillis);
  }
  makeAssignments(now);
  forgetOldRuns();
  return std::exchange(actions_, {});
}

void MasterCore::advance(Run& run, Time now, std::int64_t unixMillis) {
  run.lifecycle().tick(now);
  if (run.lifecycle().isChangeDue()) {
    run.change();
    actions_.store.push_back(run.toStore(true, true));
  }
  run.monitor().observe(run.lifecycle(), now, unixMillis);
  if (now >= placeFrom_ && run.lifecycle().wantsPlacement(now)) tryToPlace(run, now);
  collectChanges(run);
  // One that has passed is waiting for something else, such as a slave.
  if (const auto deadline = run.lifecycle().nextDeadline(); deadline > now)
    nextDeadline_ = earlier(nextDeadline_, deadline);
}

Duration MasterCore::timeToNextDeadline(Time now, Duration atMost) const {
  return nextDeadline_ ? std::min(atMost, *nextDeadline_ - now) : atMost;
}

void MasterCore::collectChanges(Run& run) {
  Lifecycle& lifecycle = run.lifecycle();
  const Lifecycle::Changes changes = lifecycle.takeChanges();
  const pb::RunRecord& record = lifecycle.record();
  if (changes.record) actions_.store.push_back(run.toStore(false, changes.discoveries));
  if (changes.record && lifecycle.isOver() && !record.keeps_savepoint() &&
      std::ranges::count(endedRuns_, run.id()) == 0) {
    actions_.log.push_back(fmt::format("{} {}. {}", run.name(), stateOf(record), record.error()));
    endedRuns_.push_back(run.id());
  }
  if (changes.directives) redirected_.push_back(&run);
}

void MasterCore::forgetOldRuns() {
  for (; endedRuns_.size() > kKeptEndedRuns; endedRuns_.pop_front()) {
    const std::string& id = endedRuns_.front();
    for (auto& [slave, workers] : workers_)
      std::erase_if(workers, [&](const Worker& worker) { return worker.run->id() == id; });
    runById_.erase(id);
    std::erase_if(runs_, [&](const Run& run) { return run.id() == id; });
    actions_.forget.push_back(id);
  }
}

}  // namespace millrace
