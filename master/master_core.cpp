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

MasterCore::MasterCore(std::uint64_t term, Duration slaveTimeout, std::vector<StoredRun> stored, Time now)
    : term_(term), registry_(slaveTimeout) {
  for (StoredRun& entry : stored) {
    Run& run = runs_.emplace_back(std::move(entry.submission).value(),
                                  RunStart{std::move(entry.record), std::move(entry.discoveries)}, now);
    runById_[run.id()] = &run;
    if (!isActive(run) && !run.lifecycle().record().keeps_savepoint()) endedRuns_.push_back(run.id());
    if (isActive(run)) placeFrom_ = now + 500ms;
    for (const std::uint32_t worker : run.liveWorkers()) {
      registry_.expect(run.placeOf(worker).slave_id(), run.placeOf(worker).incarnation(), now);
    }
  }
}

bool MasterCore::onHeartbeat(const pb::Heartbeat& heartbeat, Time now) {
  const std::string& slave = heartbeat.slave_id();
  const SlaveRegistry::Heard heard = registry_.hear(heartbeat, now);
  if (heard == SlaveRegistry::Heard::Stale) return false;
  if (heard == SlaveRegistry::Heard::Restarted) loseWorkersOf(slave, "it was started again", now);
  if (heard != SlaveRegistry::Heard::Again)
    actions_.log.push_back(fmt::format("slave {} on {} joined", slave, heartbeat.host()));
  if (const auto order = drainOrders_.find(slave);
      order != drainOrders_.end() &&
      (order->second == heartbeat.draining() || heard == SlaveRegistry::Heard::Restarted))
    drainOrders_.erase(order);
  for (const pb::WorkerStatus& status : heartbeat.workers()) {
    if (Run* run = findById(status.id().run_id())) run->onStatus(heartbeat, status, now);
  }
  toAssign_.insert(slave);
  return true;
}

void MasterCore::onDisconnect(const std::string& slave, Time now) {
  registry_.onDisconnect(slave, now);
  toAssign_.insert(slave);
}

void MasterCore::loseWorkersOf(const std::string& slave, const std::string& reason, Time now) {
  const std::string message = fmt::format("slave {} was lost: {}", slave, reason);
  actions_.log.push_back(message);
  for (Run& run : runs_ | std::views::filter(isActive)) {
    for (const std::uint32_t worker : run.liveWorkers()) {
      if (run.placeOf(worker).slave_id() == slave)
        run.lifecycle().onGone(worker, makeFailure(pb::Failure::LOSS, message), now);
    }
  }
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
  RunStart start = findStart();
  actions_.store.push_back({submission.run_id(), submission, start.record, start.discoveries});
  runById_[submission.run_id()] = &runs_.emplace_back(submission, std::move(start), now);
  actions_.log.push_back(fmt::format("{} was submitted as run {}", name, submission.run_id()));
}

Run* MasterCore::findById(const std::string& id) {
  const auto found = runById_.find(id);
  return found == runById_.end() ? nullptr : found->second;
}

Run& MasterCore::find(const std::string& topology) {
  if (Run* run = findById(topology)) return *run;
  for (Run& run : std::views::reverse(runs_)) {
    if (run.name() == topology) return run;
  }
  fail("there is no topology named '{}'; 'millrace list' shows those there are", topology);
}

MasterCore::Actions MasterCore::advance(Time now, std::int64_t unixMillis) {
  for (const SlaveRegistry::Loss& loss : registry_.expire(now)) loseWorkersOf(loss.id, loss.reason, now);
  moveOffDrainingSlaves();
  for (Run& run : runs_) {
    run.lifecycle().tick(now);
    if (run.lifecycle().isChangeDue()) {
      run.change();
      actions_.store.push_back({run.id(), run.submission(), run.lifecycle().record(), run.lifecycle().discoveries()});
    }
    run.monitor().observe(run.lifecycle(), now, unixMillis);
    if (now >= placeFrom_ && run.lifecycle().wantsPlacement(now)) tryToPlace(run);
    collectChanges(run);
  }
  forgetOldRuns();
  makeAssignments(now);
  return std::exchange(actions_, {});
}

Duration MasterCore::timeToNextDeadline(Time now, Duration atMost) const {
  for (const Run& run : runs_) {
    // One that has passed is waiting for something else, such as a slave.
    if (const auto deadline = run.lifecycle().nextDeadline(); deadline > now)
      atMost = std::min(atMost, *deadline - now);
  }
  return atMost;
}

std::map<std::string, std::uint32_t> MasterCore::tasksBySlave() const {
  std::map<std::string, std::uint32_t> tasks;
  for (const Run& run : runs_ | std::views::filter(isActive)) {
    for (const std::uint32_t worker : run.liveWorkers()) tasks[run.placeOf(worker).slave_id()] += run.tasksOf(worker);
  }
  return tasks;
}

std::vector<SlaveRoom> MasterCore::rooms(const Run* leaving) const {
  std::map<std::string, std::uint32_t> tasks = tasksBySlave();
  for (const std::uint32_t worker : leaving != nullptr ? leaving->liveWorkers() : std::vector<std::uint32_t>())
    tasks[leaving->placeOf(worker).slave_id()] -= leaving->tasksOf(worker);
  std::vector<SlaveRoom> rooms;
  for (const auto& [id, slave] : registry_.slaves()) {
    if (slave.reachable && !isDraining(id))
      rooms.push_back({id, slave.incarnation, slave.capacity - std::min(slave.capacity, tasks[id]), slave.labels});
  }
  return rooms;
}

void MasterCore::tryToPlace(Run& run) {
  Schedule result = schedule(run.lifecycle().layout(), rooms(nullptr));
  if (result.placement.workers().empty()) return run.waitFor(std::move(result.remark));
  const auto& notices = run.lifecycle().record().notices();
  if (!notices.empty()) actions_.log.push_back(fmt::format("{}: {}", run.name(), notices.rbegin()->text()));
  actions_.log.push_back(fmt::format("{} starts on {}", run.name(), counted(result.placement.workers_size(), "slave")));
  run.place(std::move(result.placement));
  if (!result.remark.empty()) run.lifecycle().addNotice(std::move(result.remark));
}

void MasterCore::collectChanges(Run& run) {
  Lifecycle& lifecycle = run.lifecycle();
  const Lifecycle::Changes changes = lifecycle.takeChanges();
  const pb::RunRecord& record = lifecycle.record();
  if (changes.record) {
    actions_.store.push_back(
        {run.id(), std::nullopt, record, changes.discoveries ? lifecycle.discoveries() : std::nullopt});
  }
  if (changes.record && lifecycle.isOver() && !record.keeps_savepoint() &&
      std::ranges::count(endedRuns_, run.id()) == 0) {
    actions_.log.push_back(fmt::format("{} {}. {}", run.name(), stateOf(record), record.error()));
    endedRuns_.push_back(run.id());
  }
  if (!changes.directives) return;
  for (const pb::WorkerPlace& place : record.placement().workers()) toAssign_.insert(place.slave_id());
}

void MasterCore::forgetOldRuns() {
  for (; endedRuns_.size() > kKeptEndedRuns; endedRuns_.pop_front()) {
    const std::string& id = endedRuns_.front();
    runById_.erase(id);
    std::erase_if(runs_, [&](const Run& run) { return run.id() == id; });
    actions_.forget.push_back(id);
  }
}

void MasterCore::makeAssignments(Time now) {
  for (const std::string& id : std::exchange(toAssign_, {})) {
    const auto slave = registry_.slaves().find(id);
    if (slave == registry_.slaves().end()) continue;
    pb::Assignment& assignment = actions_.assignments[id];
    assignment.set_term(term_);
    assignment.set_sequence(++sequence_);
    assignment.set_incarnation(slave->second.incarnation);
    assignment.set_answer_now(!slave->second.reachable);
    if (drainOrders_.contains(id)) assignment.set_drain(drainOrders_[id]);
    if (slave->second.draining) assignment.set_is_drained(std::ranges::none_of(runsOn(id), canMove));
  }
  if (actions_.assignments.empty()) return;
  for (const Run& run : runs_ | std::views::filter(isActive)) {
    for (const std::uint32_t worker : run.liveWorkers()) {
      const auto assignment = actions_.assignments.find(run.placeOf(worker).slave_id());
      if (assignment != actions_.assignments.end()) *assignment->second.add_workers() = run.orderFor(worker, now);
    }
  }
}

std::vector<pb::SlaveView> MasterCore::slaves() const {
  std::map<std::string, std::uint32_t> tasks = tasksBySlave();
  std::vector<pb::SlaveView> views;
  for (const auto& [id, slave] : registry_.slaves()) {
    if (!slave.reachable) continue;
    pb::SlaveView& view = views.emplace_back();
    view.set_id(id);
    view.set_host(slave.host);
    view.set_pid(slave.pid);
    view.set_capacity(slave.capacity);
    view.set_tasks(tasks[id]);
    view.set_draining(isDraining(id));
    view.mutable_labels()->Assign(slave.labels.begin(), slave.labels.end());
  }
  return views;
}

}  // namespace millrace
