#include "slave/slave_core.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "launch/worker_contract.h"

namespace millrace {
namespace {

/// What the master acts on, and so should hear of before the next regular heartbeat.
auto essence(const pb::WorkerStatus& status) {
  const pb::WorkerReport& report = status.report();
  return std::tuple(report.stage(), report.checkpoint().id(), report.has_failure(), report.paused(), report.active(),
                    report.wanted_checkpoint(), status.gone());
}

}  // namespace

void SlaveCore::onAssignment(const pb::Assignment& assignment, Time now) {
  const std::pair order(assignment.term(), assignment.sequence());
  if (assignment.incarnation() != identity_.incarnation() || order <= newestAssignment_) return;
  if (assignment.answer_now() || order.first != newestAssignment_.first) sayAll();
  newestAssignment_ = order;
  if (assignment.has_drain() && !isLeaving_ && assignment.drain() != identity_.draining()) {
    identity_.set_draining(assignment.drain());
    sayAll();
  }
  isDrained_ = assignment.is_drained();
  for (const pb::OutputReceipt& receipt : assignment.receipts()) {
    const auto worker = workers_.find(WorkerKey(receipt.id()));
    if (worker != workers_.end()) worker->second.output.confirm(receipt.next_chunk());
  }
  std::set<WorkerKey> assigned;
  for (const pb::WorkerOrder& workerOrder : assignment.workers()) {
    assigned.emplace(workerOrder.id());
    follow(workerOrder, now);
  }
  const auto isDismissed = [&](const WorkerKey& key) { return !assignment.is_partial() && !assigned.contains(key); };
  for (auto& [key, worker] : workers_) {
    if (isDismissed(key)) stop(worker, now);
    release(worker);
  }
  std::erase_if(workers_, [&](const auto& entry) { return entry.second.status.gone() && isDismissed(entry.first); });
}

void SlaveCore::follow(const pb::WorkerOrder& order, Time now) {
  const auto [entry, isNew] = workers_.try_emplace(WorkerKey(order.id()));
  Worker& worker = entry->second;
  worker.lossless = order.lossless_output();
  worker.isCommitAwaited = order.directive().is_commit_awaited();
  if (isNew) {
    *worker.status.mutable_id() = order.id();
    worker.exited = order.stop() || !order.has_launch();
    if (!worker.exited) actions_.push_back({Action::Kind::Launch, order});
  }
  if (order.stop()) stop(worker, now);
  if (worker.stopping || worker.exited || worker.status.pid() == 0) return;
  std::string directive = order.directive().SerializeAsString();
  if (directive == worker.lastDirective) return;
  worker.lastDirective = std::move(directive);
  actions_.push_back({Action::Kind::Direct, order});
}

void SlaveCore::act(Action::Kind kind, const Worker& worker) {
  *actions_.emplace_back(Action{kind, {}}).order.mutable_id() = worker.status.id();
}

void SlaveCore::stop(Worker& worker, Time now) {
  if (std::exchange(worker.stopping, true) || worker.exited) return;
  // After an orderly end the program's static destructors may take their time.
  const bool isOrderly = worker.status.report().stage() == pb::WorkerReport::CLOSED;
  worker.deadline = now + (isOrderly ? 10s : worker_contract::kStopPatience + 200ms);
  act(Action::Kind::Stop, worker);
}

void SlaveCore::fail(Worker& worker, pb::Failure failure) {
  if (worker.stopping || worker.status.report().has_failure()) return;
  *worker.status.mutable_report()->mutable_failure() = std::move(failure);
  worker.hasNews = true;
}

void SlaveCore::kill(Worker& worker, pb::Failure failure) {
  fail(worker, std::move(failure));
  worker.deadline.reset();
  act(Action::Kind::Kill, worker);
}

void SlaveCore::release(Worker& worker) {
  const auto before = essence(worker.status);
  if (!worker.lossless) worker.output.dropExcess();
  if (worker.output.first() >= worker.heldUntilChunk)
    *worker.status.mutable_report()->mutable_checkpoint() = worker.heldCheckpoint;
  worker.status.set_gone(worker.exited && worker.output.first() == worker.output.end());
  worker.hasNews |= essence(worker.status) != before;
}

void SlaveCore::onSpawned(const WorkerKey& key, int pid, Time now) {
  Worker& worker = workers_.at(key);
  worker.status.set_pid(pid);
  if (!worker.stopping) worker.deadline = now + kLaunchPatience;
}

void SlaveCore::onOutput(const WorkerKey& key, bool isStderr, std::string_view text, std::string_view unit) {
  Worker& worker = workers_.at(key);
  worker.output.append(isStderr, text, unit);
  if (!worker.lossless) worker.output.dropExcess();
}

void SlaveCore::onReport(const WorkerKey& key, pb::WorkerReport report, Time now) {
  Worker& worker = workers_.at(key);
  if (worker.stopping || worker.status.report().has_failure()) return;
  worker.deadline = now + workerTimeout_;
  if (report.checkpoint().id() != worker.heldCheckpoint.id()) worker.heldUntilChunk = worker.output.end();
  worker.heldCheckpoint = report.checkpoint();
  const auto before = essence(worker.status);
  worker.hasNews |= worker.isCommitAwaited && report.committed() != worker.status.report().committed();
  *report.mutable_checkpoint() = worker.status.report().checkpoint();
  *worker.status.mutable_report() = std::move(report);
  if (worker.status.report().stage() < pb::WorkerReport::RUNNING) worker.promptUntil = now + kHeartbeatPeriod;
  worker.hasNews |= worker.status.report().stage() == pb::WorkerReport::RUNNING && now < worker.promptUntil;
  // A worker that has failed only waits to be stopped.
  if (worker.status.report().has_failure()) worker.deadline.reset();
  worker.hasNews |= essence(worker.status) != before;
  release(worker);
}

void SlaveCore::onExit(const WorkerKey& key, pb::Failure failure) {
  Worker& worker = workers_.at(key);
  fail(worker, std::move(failure));
  worker.exited = true;
  worker.deadline.reset();
  release(worker);
}

std::vector<SlaveCore::Action> SlaveCore::advance(Time now) {
  // If the slave itself was held up, the reports are waiting to be read.
  const bool wasPaused = now - std::exchange(lastAdvance_, now).value_or(now) > 2 * kHeartbeatPeriod;
  for (auto& [key, worker] : workers_) {
    if (worker.deadline && wasPaused && !worker.stopping)
      worker.deadline = std::max(*worker.deadline, now + workerTimeout_);
    if (!worker.deadline || now < *worker.deadline) continue;
    pb::Failure failure;
    failure.set_message(worker.status.report().counters().empty()
                            ? fmt::format("the worker on slave {} did not reach TopologySubmitter::submit within {} s; "
                                          "guard slow work in main with isWorker()",
                                          identity_.slave_id(), toSeconds(kLaunchPatience))
                            : fmt::format("the worker on slave {} was silent for {} s, and was killed",
                                          identity_.slave_id(), toSeconds(workerTimeout_)));
    failure.set_kind(worker.status.report().counters().empty() ? pb::Failure::SETUP : pb::Failure::LOSS);
    kill(worker, std::move(failure));
  }
  return std::exchange(actions_, {});
}

Time SlaveCore::nextDeadline() const {
  Time next = nextHeartbeat_;
  for (const auto& [key, worker] : workers_) next = std::min(next, worker.deadline.value_or(next));
  return next;
}

bool SlaveCore::isHeartbeatDue(Time now) const {
  return now >= nextHeartbeat_ || std::ranges::any_of(workers_, [](const auto& entry) {
           return entry.second.hasNews || entry.second.output.wantsToSend();
         });
}

pb::Heartbeat SlaveCore::makeHeartbeat(Time now) {
  const bool isWhole = now >= nextHeartbeat_;
  if (isWhole) nextHeartbeat_ = now + kHeartbeatPeriod;
  identity_.set_sequence(identity_.sequence() + 1);
  pb::Heartbeat heartbeat = identity_;
  heartbeat.set_is_partial(!isWhole);
  for (auto& [key, worker] : workers_) {
    if (!std::exchange(worker.hasNews, false) && !isWhole && !worker.output.wantsToSend()) continue;
    pb::WorkerStatus& status = *heartbeat.add_workers() = worker.status;
    worker.output.offer(status);
    pb::WorkerReport& report = *status.mutable_report();
    status.set_is_brief(!isWhole && report.stage() == pb::WorkerReport::RUNNING && !report.has_failure() &&
                        !report.paused() && now >= worker.promptUntil + kHeartbeatPeriod);
    if (!status.is_brief()) continue;
    report.clear_counters();
    report.clear_tasks();
    report.clear_samples();
  }
  return heartbeat;
}

bool SlaveCore::wantsOutput(const WorkerKey& key) const { return !workers_.at(key).output.isFull(); }

}  // namespace millrace
