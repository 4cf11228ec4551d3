#include "master/run.h"

#include <ranges>

#include "control/failure.h"
#include "control/view.h"

namespace millrace {

Run::Run(pb::Submission submission, RunStart start, Time now)
    : submission_(std::move(submission)), lifecycle_(std::make_shared<Layout>(submission_.plan()), std::move(start)) {
  resetWorkers();
  if (submission_.attached()) renewAttachment(now);
}

void Run::resetWorkers() {
  const pb::Placement& placement = lifecycle_.record().placement();
  workers_.assign(static_cast<std::size_t>(placement.workers_size()), {});
  for (const std::uint32_t worker : placement.worker_of_task()) ++workers_.at(worker).tasks;
}

void Run::change() {
  pb::Submission next = lifecycle_.record().change().other();
  Lifecycle changed = lifecycle_.changeTo(std::exchange(submission_, std::move(next)));
  monitor_.forgetUnits(lifecycle_.layout(), changed.layout());
  lifecycle_ = std::move(changed);
  if (!lifecycle_.record().change().is_upgrade()) cuts_.clear();
  resetWorkers();
}

void Run::place(pb::Placement placement) {
  lifecycle_.place(std::move(placement));
  resetWorkers();
  waitingFor_.clear();
}

void Run::waitFor(std::string reason) {
  waitingFor_ = std::move(reason);
  lifecycle_.onNoRoom();
}

std::vector<std::uint32_t> Run::liveWorkers() const {
  std::vector<std::uint32_t> live;
  for (std::uint32_t worker = 0; worker < workers_.size(); ++worker) {
    if (!lifecycle_.isGone(worker)) live.push_back(worker);
  }
  return live;
}

const pb::WorkerPlace& Run::placeOf(std::uint32_t worker) const {
  return lifecycle_.record().placement().workers(static_cast<int>(worker));
}

void Run::onStatus(const pb::Heartbeat& from, pb::WorkerStatus& status, Time now) {
  const std::uint32_t worker = status.id().index();
  if (status.id().attempt() != lifecycle_.record().attempt() || worker >= workers_.size() ||
      placeOf(worker).slave_id() != from.slave_id() || placeOf(worker).incarnation() != from.incarnation()) {
    return;
  }
  workers_[worker].knownToSlave = true;
  workers_[worker].pid = status.pid();
  if (const pb::Failure& failure = status.report().failure(); failure.has_unreachable_worker() &&
                                                              failure.unreachable_worker() < workers_.size() &&
                                                              lifecycle_.record().phase() != pb::RunRecord::STOPPING)
    cuts_.emplace_back(Cut{from.slave_id(), placeOf(failure.unreachable_worker()).slave_id()}, now);
  lifecycle_.onReport(worker, std::move(*status.mutable_report()), now, status.is_brief());
  if (status.gone())
    lifecycle_.onGone(worker, makeFailure(pb::Failure::LOSS, "a worker was stopped by its slave"), now);
}

std::vector<Cut> Run::cuts(Time now) {
  std::erase_if(cuts_, [now](const auto& cut) { return now - cut.second > 10min; });
  const auto cuts = std::views::keys(cuts_);
  return {cuts.begin(), cuts.end()};
}

pb::WorkerOrder Run::orderFor(std::uint32_t worker, Time now) const {
  const pb::RunRecord& record = lifecycle_.record();
  pb::WorkerOrder order;
  order.mutable_id()->set_run_id(id());
  order.mutable_id()->set_attempt(record.attempt());
  order.mutable_id()->set_index(worker);
  order.set_lossless_output(isAttached(now));
  order.set_stop(record.phase() == pb::RunRecord::STOPPING);
  *order.mutable_directive() = lifecycle_.directiveFor(worker);
  if (record.phase() == pb::RunRecord::STARTING && !workers_[worker].knownToSlave) {
    pb::Launch& launch = *order.mutable_launch();
    *launch.mutable_submission() = submission_;
    *launch.mutable_worker_of_task() = record.placement().worker_of_task();
    *launch.mutable_briefing() = lifecycle_.briefingFor(worker);
  }
  return order;
}

StoredRun Run::toStore(bool withSubmission, bool withDiscoveries) const {
  const std::optional<pb::Discoveries>& discoveries = lifecycle_.discoveries();
  return StoredRun::of(id(), withSubmission ? &submission_ : nullptr, lifecycle_.record(),
                       withDiscoveries && discoveries ? &*discoveries : nullptr);
}

pb::TopologyView Run::view(bool withDetails) const {
  pb::TopologyView view = describeRun(lifecycle_);
  monitor_.describe(lifecycle_, view);
  if (withDetails) monitor_.inspect(lifecycle_, view);
  view.set_run_id(id());
  view.set_submitted_unix_ms(submission_.submitted_unix_ms());
  if (lifecycle_.record().phase() == pb::RunRecord::WAITING) view.set_waiting_for(waitingFor_);
  const auto& workerOfTask = lifecycle_.record().placement().worker_of_task();
  std::vector<pb::WorkerView> workers(workers_.size());
  for (int task = 0; task < workerOfTask.size(); ++task) {
    workers[workerOfTask[task]].add_tasks(lifecycle_.layout().taskName(static_cast<TaskId>(task)));
  }
  for (const std::uint32_t worker : liveWorkers()) {
    // A pid of 0 would mean the caller's own process group to `kill`.
    if (workers_[worker].pid == 0) continue;
    workers[worker].set_slave(placeOf(worker).slave_id());
    workers[worker].set_pid(workers_[worker].pid);
    *view.add_workers() = std::move(workers[worker]);
  }
  return view;
}

}  // namespace millrace
