// What the master knows of each slave's workers: where it puts new ones, and what it tells the slave.
#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "master/master_core.h"

namespace millrace {

void MasterCore::noteWorkers(Run& run) {
  for (const std::uint32_t worker : run.liveWorkers())
    workers_[run.placeOf(worker).slave_id()].push_back({&run, run.lifecycle().record().attempt(), worker});
}

const std::vector<MasterCore::Worker>& MasterCore::workersOn(const std::string& slave) {
  std::vector<Worker>& workers = workers_[slave];
  std::erase_if(workers, [](const Worker& worker) { return !worker.run->isLive(worker.attempt, worker.index); });
  return workers;
}

std::uint32_t MasterCore::tasksOn(const std::string& slave, const Run* leaving) {
  std::uint32_t tasks = 0;
  for (const Worker& worker : workersOn(slave)) tasks += worker.run == leaving ? 0 : worker.run->tasksOf(worker.index);
  return tasks;
}

std::vector<SlaveRoom> MasterCore::rooms(const Run* leaving) {
  std::vector<SlaveRoom> rooms;
  for (const auto& [id, slave] : registry_.slaves()) {
    if (slave.reachable && !isDraining(id))
      rooms.push_back(
          {id, slave.incarnation, slave.capacity - std::min(slave.capacity, tasksOn(id, leaving)), slave.labels});
  }
  return rooms;
}

void MasterCore::tryToPlace(Run& run, Time now) {
  Schedule result = scheduleAround(run.cuts(now), run.lifecycle().layout(), rooms(nullptr));
  if (result.placement.workers().empty()) return run.waitFor(std::move(result.remark));
  const auto& notices = run.lifecycle().record().notices();
  if (!notices.empty()) actions_.log.push_back(fmt::format("{}: {}", run.name(), notices.rbegin()->text()));
  actions_.log.push_back(fmt::format("{} starts on {}", run.name(), counted(result.placement.workers_size(), "slave")));
  run.place(std::move(result.placement));
  noteWorkers(run);
  if (!result.remark.empty()) run.lifecycle().addNotice(std::move(result.remark));
}

pb::Assignment* MasterCore::assignmentFor(const std::string& slave) {
  const auto known = registry_.slaves().find(slave);
  if (known == registry_.slaves().end()) return nullptr;
  const auto [entry, isNew] = actions_.assignments.try_emplace(slave);
  pb::Assignment& assignment = entry->second;
  if (!isNew) return &assignment;
  assignment.set_is_partial(true);
  assignment.set_term(term_);
  assignment.set_sequence(++sequence_);
  assignment.set_incarnation(known->second.incarnation);
  assignment.set_answer_now(!known->second.reachable);
  if (drainOrders_.contains(slave)) assignment.set_drain(drainOrders_[slave]);
  if (known->second.draining) assignment.set_is_drained(std::ranges::none_of(runsOn(slave), canMove));
  return &assignment;
}

void MasterCore::makeAssignments(Time now) {
  for (const auto& [slave, isWhole] : std::exchange(toAssign_, {})) {
    pb::Assignment* const assignment = assignmentFor(slave);
    if (assignment == nullptr || !isWhole) continue;
    assignment->set_is_partial(false);
    for (const Worker& worker : workersOn(slave)) *assignment->add_workers() = worker.run->orderFor(worker.index, now);
  }
  for (const Run* run : std::exchange(redirected_, {})) {
    for (const std::uint32_t worker : run->liveWorkers()) {
      pb::Assignment* const assignment = assignmentFor(run->placeOf(worker).slave_id());
      if (assignment != nullptr && assignment->is_partial()) *assignment->add_workers() = run->orderFor(worker, now);
    }
  }
}

std::vector<pb::SlaveView> MasterCore::slaves() {
  std::vector<pb::SlaveView> views;
  for (const auto& [id, slave] : registry_.slaves()) {
    if (!slave.reachable) continue;
    pb::SlaveView& view = views.emplace_back();
    view.set_id(id);
    view.set_host(slave.host);
    view.set_pid(slave.pid);
    view.set_capacity(slave.capacity);
    view.set_tasks(tasksOn(id));
    view.set_draining(isDraining(id));
    view.mutable_labels()->Assign(slave.labels.begin(), slave.labels.end());
  }
  return views;
}

}  // namespace millrace
