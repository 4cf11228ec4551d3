// The master's decisions about rescales, upgrades, savepoints and slaves that drain.
#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "master/master_core.h"
#include "topology/adaptation.h"

namespace millrace {
namespace {

void requireSteady(const Run& run, bool dropsState = false) {
  const pb::Change& change = run.lifecycle().record().change();
  // The first checkpoint after a savepoint clears the list of units to drop.
  if (run.lifecycle().isSteady() && !(dropsState && run.lifecycle().record().adapting())) return;
  fail("{} {}", run.name(),
       run.lifecycle().isOver()              ? "has ended"
       : change.stage() != pb::Change::DONE  ? "is still " + change.description()
       : run.lifecycle().record().adapting() ? "has yet to take its first checkpoint; try again in a moment"
                                             : "is being stopped");
}

std::string obstacleOf(const Run& run) {
  return obstacleToAdapting(run.lifecycle().layout(), run.lifecycle().layout(), {}).text;
}

pb::Change describeChange(const Run& run, const pb::ChangeRequest& request, std::size_t slaves) {
  pb::Change change;
  change.set_id(request.id());
  change.set_is_upgrade(request.has_upgrade());
  *change.mutable_dropped() = request.dropped();
  pb::Submission& next = *change.mutable_other() = run.submission();
  pb::Plan& plan = *next.mutable_plan();
  if (request.has_upgrade()) {
    const pb::Submission& given = request.upgrade();
    plan = given.plan();
    plan.set_name(run.name());
    plan.set_state_dir(run.submission().plan().state_dir());
    *next.mutable_package() = given.package();
    *next.mutable_arguments() = given.arguments();
    next.set_directory(given.directory());
    if (const std::vector<std::string> problems = checkLimits(plan); !problems.empty())
      fail("{}", join(problems, "; "));
    keepRescales(run.submission().plan(), plan);
  }
  std::vector<std::string> counts;
  for (const pb::ChangeRequest::Tasks& tasks : request.tasks()) {
    rescaleUnit(plan, tasks.unit(), tasks.count());
    counts.push_back(fmt::format("'{}' to {}", tasks.unit(), counted(tasks.count(), "task")));
  }
  const bool spreads = !request.has_upgrade() && counts.empty();
  if (spreads) plan.set_slaves(static_cast<std::uint32_t>(std::min(slaves, Layout(plan).chains().size())));
  if (request.slaves() > 0) plan.set_slaves(request.slaves());
  change.set_description(request.has_upgrade() ? "upgrading"
                         : spreads             ? "spreading over " + counted(plan.slaves(), "slave")
                                               : "rescaling " + join(counts));
  return change;
}

}  // namespace

void MasterCore::change(const pb::ChangeRequest& request) {
  Run& run = find(request.topology());
  if (request.id().empty()) fail("the request is damaged: it has no id");
  if (run.lifecycle().record().change().id() == request.id()) return;
  requireSteady(run, !request.dropped().empty());
  std::vector<SlaveRoom> free = rooms(&run);
  pb::Change change = describeChange(run, request, free.size());
  checkSubmission(change.other());
  const Layout layout(change.other().plan());
  checkAdaptable(run.lifecycle().layout(), layout, {request.dropped().begin(), request.dropped().end()});
  if (const Schedule trial = schedule(layout, std::move(free)); trial.placement.workers().empty())
    fail("nothing was changed, since it could not start again: {}", trial.remark);
  actions_.log.push_back(fmt::format("{} is {}", run.name(), change.description()));
  run.lifecycle().beginChange(std::move(change));
}

void MasterCore::stopWithSavepoint(Run& run) {
  const pb::RunRecord& record = run.lifecycle().record();
  if (record.keeps_savepoint() || (record.suspending() && record.change().stage() == pb::Change::DONE)) return;
  requireSteady(run);
  if (const std::string obstacle = obstacleOf(run); !obstacle.empty())
    fail("{}\n'millrace kill' stops it without a savepoint", obstacle);
  actions_.log.push_back(fmt::format("{} is stopping with a savepoint", run.name()));
  run.lifecycle().stopWithSavepoint();
}

bool MasterCore::isDraining(const std::string& slave) const {
  const auto order = drainOrders_.find(slave);
  return order != drainOrders_.end() ? order->second : registry_.slaves().at(slave).draining;
}

std::vector<Run*> MasterCore::runsOn(const std::string& slave) {
  std::vector<Run*> found;
  for (const Worker& worker : workersOn(slave)) found.push_back(worker.run);
  return found;
}

bool MasterCore::canMove(const Run* run) { return obstacleOf(*run).empty(); }

void MasterCore::drain(const pb::DrainRequest& request) {
  const std::string& slave = request.slave();
  if (!registry_.slaves().contains(slave)) fail("there is no slave '{}'; 'millrace slaves' shows their ids", slave);
  for (const Run* run : request.undo() ? std::vector<Run*>() : runsOn(slave)) {
    if (const std::string obstacle = obstacleOf(*run); !obstacle.empty())
      fail("{} cannot move off that slave: {}", run->name(), obstacle);
    std::vector<SlaveRoom> others = rooms(run);
    std::erase_if(others, [&](const SlaveRoom& room) { return room.id == slave; });
    const bool isLast = others.empty();
    if (const Schedule trial = schedule(run->lifecycle().layout(), std::move(others));
        trial.placement.workers().empty())
      fail("{} has nowhere to go: {}", run->name(), isLast ? "there is no other slave" : trial.remark);
  }
  drainOrders_[slave] = !request.undo();
  address(slave);
  nextRound_ = Time::min();
}

void MasterCore::moveOffDrainingSlaves() {
  std::erase_if(drainOrders_, [this](const auto& order) { return !registry_.slaves().contains(order.first); });
  for (const auto& [id, slave] : registry_.slaves()) {
    if (!isDraining(id)) continue;
    for (Run* run : runsOn(id)) {
      if (!run->lifecycle().isSteady() || run->lifecycle().record().phase() == pb::RunRecord::STOPPING || !canMove(run))
        continue;
      pb::Change change;
      change.set_id(fmt::format("drain {} in attempt {}", id, run->lifecycle().record().attempt()));
      change.set_description("moving off slave " + id);
      *change.mutable_other() = run->submission();
      run->lifecycle().beginChange(std::move(change));
    }
  }
}

}  // namespace millrace
